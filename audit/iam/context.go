package iam

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	tagKeysKey      = "aws:tagkeys"
	createActionKey = "ec2:createaction"
	longestSession  = 12 * time.Hour
)

var (
	createAction    = parseKey(createActionKey)
	currentTime     = parseKey("aws:CurrentTime")
	resourceAccount = parseKey("aws:ResourceAccount")
	isTrue, isFalse = knownValue("true"), knownValue("false")
)

// evaluation is one request being decided.
type evaluation struct {
	Request
	principal *Principal
	// layers are the principal's own and then those of the path.
	layers []Layer
	// contexts hold the keys that the request has by meeting them.
	contexts []Context
	// hasResourcePolicy is set if one of the layers grants to principals that it names.
	hasResourcePolicy bool

	action         action
	role, resource ARN
	supportedKeys  supportedKeys
	// someResource is set when the question is "on some resource".
	someResource bool

	// assumed fixes keys that have a few possible values, by lower-cased name;
	// ambiguousKey is such a key that was looked up and is not yet fixed.
	assumed      map[string]keyValue
	ambiguousKey *key
}

func newEvaluation(p *Principal, r Request, path ...Layer) *evaluation {
	e := &evaluation{Request: r, principal: p, action: parseAction(r.Action), layers: append(slices.Clip(p.Layers), path...)}
	e.hasResourcePolicy = slices.ContainsFunc(path, func(layer Layer) bool { return layer.Kind.Traits().grantsToNamed() })
	e.someResource = r.Resource == "" && !e.hasResourcePolicy
	if p.Type == AWSCaller {
		e.role, _ = ParseARN(p.ID)
	}
	e.resource, _ = ParseARN(r.Resource)
	e.supportedKeys = uncatalogued
	if !e.someResource {
		e.supportedKeys = keysSupported(e.action, e.resource)
	}
	if e.action.service == "iam" {
		e.Region = cmp.Or(EndpointRegion(e.role.Partition), e.Region)
	}
	for _, layer := range path {
		e.contexts = append(e.contexts, layer.Context)
	}
	if endpoint, ok := e.endpointInUse(); ok {
		e.contexts = append(e.contexts, endpoint.Context)
		if !r.AnyRoute {
			e.layers = append(e.layers, endpoint)
		}
	}
	return e
}

// EndpointRegion returns the aws:RequestedRegion of calls to IAM, which has one
// endpoint in each partition. It is empty for a partition that is not known.
func EndpointRegion(partition string) string { return endpointRegions[partition] }

var endpointRegions = map[string]string{"aws": "us-east-1", "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}

// lookup returns what is known of a key. A value that was given wins over one
// that is derived.
func (e *evaluation) lookup(k *key) keyValue {
	if f, ok := e.Context.find(k); ok {
		return f
	}
	if f, ok := e.principal.Context.find(k); ok {
		return f
	}
	for _, context := range e.contexts {
		if f, ok := context.find(k); ok {
			return f
		}
	}
	f := e.derive(k)
	if f.state == oneOf {
		if assumed, ok := e.assumed[k.lower]; ok {
			return assumed
		}
		if e.ambiguousKey == nil || k.lower < e.ambiguousKey.lower {
			e.ambiguousKey = k
		}
	}
	return f
}

// derive works out a key from the request and the principal.
func (e *evaluation) derive(k *key) keyValue {
	var f keyValue
	switch {
	case k.kind == principalTag:
		return e.principalTag(k.tag)
	case k.kind == resourceTag:
		f = e.resourceTag(k)
	case e.AnyRequestTags && (k.kind == requestTag || k.lower == tagKeysKey):
		return callerChoice
	case k.kind == requestTag:
		f = e.requestTag(k.tag)
	case k.lower == tagKeysKey:
		f = e.tagKeys()
	case k.service == "aws":
		return e.globalKey(k.lower)
	case k.lower == "ec2:region" && e.action.service == "ec2":
		return knownUnlessEmpty(e.Region)
	case k.lower == "ec2:sourceinstancearn", k.lower == "ec2:roledelivery":
		return e.instanceKey()
	default:
		f = e.serviceKey(k)
	}
	if e.someResource && f.state != known {
		return callerChoice
	}
	return f
}

func (e *evaluation) principalTag(tag string) keyValue {
	if containsFold(e.principal.UnknownTags, tag) {
		return unknownOrAbsent
	}
	f := tagValue(e.principal.Tags, tag)
	if f.state == absent && e.principal.TagsUnread {
		return unknownOrAbsent
	}
	return f
}

func (e *evaluation) resourceTag(k *key) keyValue {
	switch {
	case !e.hasResourceTagKey(k):
		return keyValue{}
	case e.ResourceTagsUnread:
		return unknownOrAbsent
	case e.action.name == "iam:passrole":
		// AWS's reference lists tags for PassRole, and its guide says not to rely on them.
		return e.tagOf(e.ResourceTags, k.tag).orAbsent()
	case k.service == "aws" && len(e.ResourceTags) == 0 && e.isCreating():
		// AWS's guide gives a new resource its request's tags; its reference for EC2 does not.
		return e.requestTag(k.tag).orAbsent()
	}
	return e.tagOf(e.ResourceTags, k.tag)
}

// hasResourceTagKey reports whether the action has this spelling of a resource tag.
func (e *evaluation) hasResourceTagKey(k *key) bool {
	return k.service == "aws" || (k.service == e.action.service && e.supportedKeys.serviceTags)
}

// isCreating reports whether the resource is one that EC2 is about to make.
func (e *evaluation) isCreating() bool {
	return e.supportedKeys.creates || e.lookup(&createAction).state == known
}

func (e *evaluation) requestTag(tag string) keyValue {
	if !e.hasRequestTags() {
		return keyValue{}
	}
	return e.tagOf(e.RequestTags, tag)
}

func (e *evaluation) hasRequestTags() bool {
	return e.supportedKeys.requestTags && len(e.RequestTags) > 0
}

func (e *evaluation) tagOf(tags map[string]string, tag string) keyValue {
	f := tagValue(tags, tag)
	if f.state == absent && len(tags) > 0 && containsFold(e.UnknownTags, tag) {
		return unknownOrAbsent
	}
	return f
}

func (e *evaluation) tagKeys() keyValue {
	if !e.hasRequestTags() {
		return keyValue{}
	}
	return keyValue{state: known, isSet: true, values: slices.Sorted(maps.Keys(e.RequestTags)), optional: e.UnknownTags}
}

func (e *evaluation) serviceKey(k *key) keyValue {
	switch {
	case k.lower == createActionKey, k.lower == "sts:externalid":
		// Whoever builds the request knows whether it has these.
		return keyValue{}
	case k.service == e.action.service && e.supportedKeys.hasServiceKey(k):
		return unknownOrAbsent
	case e.principal.hasClaim(k):
		return unknownOrAbsent
	}
	return keyValue{}
}

func (e *evaluation) instanceKey() keyValue {
	if e.principal.OnInstance {
		return unknownButPresent
	}
	return keyValue{}
}

func (e *evaluation) globalKey(name string) keyValue {
	if f, ok := e.principal.globalKey(name); ok {
		return f
	}
	switch name {
	case "aws:principalarn":
		return knownUnlessEmpty(e.principal.ID)
	case "aws:principalaccount":
		return knownUnlessEmpty(e.role.Account)
	case "aws:principaltype":
		return knownValue("AssumedRole")
	case "aws:requestedregion":
		return knownUnlessEmpty(e.Region)
	case "aws:securetransport":
		return isTrue
	case "aws:principalisawsservice", "aws:viaawsservice":
		return isFalse
	case "aws:multifactorauthpresent", "aws:viaawsmcpservice":
		return isFalse.orAbsent()
	case "aws:resourceaccount", "aws:resourceorgid", "aws:resourceorgpaths":
		return e.ownerKey(name)
	case "aws:tokenissuetime":
		return e.issueTime()
	case "aws:currenttime", "aws:epochtime", "aws:useragent", "aws:userid":
		return unknownButPresent
	case "aws:ec2instancesourcevpc", "aws:ec2instancesourceprivateipv4":
		return e.instanceKey()
	case "aws:username", "aws:multifactorauthage", "aws:referer", "aws:assumedroot", "aws:chatbotsourcearn",
		"aws:sourcearn", "aws:sourceaccount", "aws:sourceowner", "aws:sourceorgid", "aws:sourceorgpaths",
		"aws:principalservicename", "aws:principalservicenameslist",
		"aws:calledvia", "aws:calledviafirst", "aws:calledvialast", "aws:calledviaawsmcp":
		return keyValue{}
	}
	return unknownOrAbsent
}

// issueTime is the oldest and the newest that the session can be, which is enough
// to decide the Deny that stays on a role after its sessions are revoked.
func (e *evaluation) issueTime() keyValue {
	clock := e.lookup(&currentTime)
	if clock.state != known {
		return unknownButPresent
	}
	now, err := time.Parse(time.RFC3339, clock.values[0])
	if err != nil {
		return unknownButPresent
	}
	return keyValue{state: oneOf, values: []string{now.Add(-longestSession).Format(time.RFC3339), clock.values[0]}}
}

// ownerKey answers for the keys that say whose the resource is.
func (e *evaluation) ownerKey(name string) keyValue {
	switch {
	case e.someResource:
		return callerChoice
	case name != resourceAccount.lower && e.belongsToAWS():
		return knownValue(organizationOfAWS).orAbsent()
	case name != resourceAccount.lower:
		// Only for the role's own account is the organization known.
		if owner := e.lookup(&resourceAccount); owner.state == known && slices.Equal(owner.values, []string{e.role.Account}) {
			principalKey := parseKey(strings.Replace(name, "resource", "principal", 1))
			return e.lookup(&principalKey)
		}
		return unknownOrAbsent
	case e.Resource == "*":
		return knownUnlessEmpty(e.role.Account)
	}
	// An image's ARN does not name its owner.
	return knownUnlessEmpty(e.resource.Account)
}

// organizationOfAWS stands for an organization of which it is only known that it is not the caller's.
const organizationOfAWS = "o-of-aws"

var imageOwner = parseKey("ec2:Owner")

// belongsToAWS reports whether the resource is one of Amazon's images or public parameters.
func (e *evaluation) belongsToAWS() bool {
	if e.resource.Service == "ssm" {
		return strings.HasPrefix(e.resource.Resource, "parameter/aws/service/")
	}
	owner := e.lookup(&imageOwner)
	return owner.state == known && slices.Equal(owner.values, []string{"amazon"})
}

// KnownContext returns every key of the request that has a known value, for AWS's
// simulator. It leaves out the clock, so that one question always reads the same.
func (p *Principal) KnownContext(r Request) Context {
	e := newEvaluation(p, r)
	names := slices.Concat(slices.Sorted(maps.Keys(r.Context)), slices.Sorted(maps.Keys(p.Context)), []string{
		"aws:PrincipalArn", "aws:PrincipalAccount", "aws:PrincipalType", "aws:PrincipalIsAWSService",
		"aws:ViaAWSService", "aws:SecureTransport", "aws:ResourceAccount", "aws:RequestedRegion",
		"aws:ResourceOrgID", "aws:ResourceOrgPaths", "aws:TagKeys", "ec2:Region",
	})
	for _, context := range e.contexts {
		names = append(names, slices.Sorted(maps.Keys(context))...)
	}
	for prefix, tags := range map[string]map[string]string{
		"aws:PrincipalTag/": p.Tags, "aws:RequestTag/": r.RequestTags,
		"aws:ResourceTag/": r.ResourceTags, e.action.service + ":ResourceTag/": r.ResourceTags,
	} {
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			names = append(names, prefix+tag)
		}
	}
	context := Context{}
	done := map[string]bool{"aws:currenttime": true, "aws:epochtime": true}
	for _, name := range names {
		k := parseKey(name)
		if f := e.lookup(&k); f.state == known && !done[k.lower] {
			context[name], done[k.lower] = slices.Clone(f.values), true
		}
	}
	return context
}
