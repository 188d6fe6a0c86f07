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
	isTrue, isFalse = exactly("true"), exactly("false")
)

// evaluation is one request being decided.
type evaluation struct {
	Request
	principal *Principal
	// layers are the principal's own and then those of the path.
	layers []Layer
	// hasResourcePolicy is set if one of the layers grants to principals that it names.
	hasResourcePolicy bool

	action         action
	role, resource ARN
	carried        carried
	// someResource is set when the question is "on some resource".
	someResource bool

	// assumed fixes keys that have a few possible values, by lower-cased name;
	// ambiguousKey is such a key that was looked up and is not yet fixed.
	assumed      map[string]fact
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
	e.carried = uncatalogued
	if !e.someResource {
		e.carried = keysCarried(e.action, e.resource)
	}
	if e.action.service == "iam" {
		e.Region = cmp.Or(EndpointRegion(e.role.Partition), e.Region)
	}
	return e
}

// EndpointRegion returns the aws:RequestedRegion of calls to IAM, which has one
// endpoint in each partition. It is empty for a partition that is not known.
func EndpointRegion(partition string) string { return endpointRegions[partition] }

var endpointRegions = map[string]string{"aws": "us-east-1", "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}

// lookup returns what is known of a key.
func (e *evaluation) lookup(k *key) fact {
	if f, ok := e.Context.find(k); ok {
		return f
	}
	if f, ok := e.principal.Context.find(k); ok {
		return f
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

func (e *evaluation) derive(k *key) fact {
	var f fact
	switch {
	case k.family == principalTag:
		return e.principalTag(k.tag)
	case k.family == resourceTag:
		f = e.resourceTag(k)
	case e.AnyRequestTags && (k.family == requestTag || k.lower == tagKeysKey):
		return callerChoice
	case k.family == requestTag:
		f = e.requestTag(k.tag)
	case k.lower == tagKeysKey:
		f = e.tagKeys()
	case k.service == "aws":
		return e.globalKey(k.lower)
	case k.lower == "ec2:region" && e.action.service == "ec2":
		return ifGiven(e.Region)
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

func (e *evaluation) principalTag(tag string) fact {
	if containsFold(e.principal.UnknownTags, tag) {
		return anything
	}
	f := tagFact(e.principal.Tags, tag)
	if f.state == absent && e.principal.TagsUnread {
		return anything
	}
	return f
}

func (e *evaluation) resourceTag(k *key) fact {
	switch {
	case k.service != "aws" && (k.service != e.action.service || !e.carried.serviceTags):
		return fact{}
	case e.ResourceTagsUnread:
		return anything
	case e.action.name == "iam:passrole":
		// AWS's reference lists tags for PassRole, and its guide says not to rely on them.
		return e.objectTag(e.ResourceTags, k.tag).orAbsent()
	case k.service == "aws" && len(e.ResourceTags) == 0 && e.isCreating():
		// AWS's guide gives a new resource its request's tags; its reference for EC2 does not.
		return e.requestTag(k.tag).orAbsent()
	}
	return e.objectTag(e.ResourceTags, k.tag)
}

// isCreating reports whether the resource is one that EC2 is about to make.
func (e *evaluation) isCreating() bool {
	return e.carried.creates || e.lookup(&createAction).state == known
}

func (e *evaluation) requestTag(tag string) fact {
	if !e.hasRequestTags() {
		return fact{}
	}
	return e.objectTag(e.RequestTags, tag)
}

func (e *evaluation) hasRequestTags() bool { return e.carried.requestTags && len(e.RequestTags) > 0 }

func (e *evaluation) objectTag(tags map[string]string, tag string) fact {
	f := tagFact(tags, tag)
	if f.state == absent && len(tags) > 0 && containsFold(e.UnknownTags, tag) {
		return anything
	}
	return f
}

func (e *evaluation) tagKeys() fact {
	if !e.hasRequestTags() {
		return fact{}
	}
	return fact{state: known, isSet: true, values: slices.Sorted(maps.Keys(e.RequestTags)), optional: e.UnknownTags}
}

func (e *evaluation) serviceKey(k *key) fact {
	switch {
	case k.lower == createActionKey, k.lower == "sts:externalid":
		// Whoever builds the request knows whether it has these.
		return fact{}
	case k.service == e.action.service && e.carried.hasServiceKey(k):
		return anything
	case e.principal.hasClaim(k):
		return anything
	}
	return fact{}
}

func (e *evaluation) instanceKey() fact {
	if e.principal.OnInstance {
		return someValue
	}
	return fact{}
}

func (e *evaluation) globalKey(name string) fact {
	if f, ok := e.principal.globalKey(name); ok {
		return f
	}
	switch name {
	case "aws:principalarn":
		return ifGiven(e.principal.ID)
	case "aws:principalaccount":
		return ifGiven(e.role.Account)
	case "aws:principaltype":
		return exactly("AssumedRole")
	case "aws:requestedregion":
		return ifGiven(e.Region)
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
		return someValue
	case "aws:ec2instancesourcevpc", "aws:ec2instancesourceprivateipv4":
		return e.instanceKey()
	case "aws:username", "aws:multifactorauthage", "aws:referer", "aws:assumedroot", "aws:chatbotsourcearn",
		"aws:sourcearn", "aws:sourceaccount", "aws:sourceowner", "aws:sourceorgid", "aws:sourceorgpaths",
		"aws:principalservicename", "aws:principalservicenameslist",
		"aws:calledvia", "aws:calledviafirst", "aws:calledvialast", "aws:calledviaawsmcp":
		return fact{}
	}
	return anything
}

// issueTime is the oldest and the newest that the session can be, which settles
// the Deny that revoking a role's sessions leaves behind for good.
func (e *evaluation) issueTime() fact {
	clock := e.lookup(&currentTime)
	if clock.state != known {
		return someValue
	}
	now, err := time.Parse(time.RFC3339, clock.values[0])
	if err != nil {
		return someValue
	}
	return fact{state: oneOf, values: []string{now.Add(-longestSession).Format(time.RFC3339), clock.values[0]}}
}

// ownerKey answers for the keys that say whose the resource is.
func (e *evaluation) ownerKey(name string) fact {
	switch {
	case e.someResource:
		return callerChoice
	case name != resourceAccount.lower:
		// Only for the role's own account is the organization known.
		if owner := e.lookup(&resourceAccount); owner.state == known && slices.Equal(owner.values, []string{e.role.Account}) {
			principalKey := parseKey(strings.Replace(name, "resource", "principal", 1))
			return e.lookup(&principalKey)
		}
		return anything
	case e.Resource == "*":
		return ifGiven(e.role.Account)
	}
	// An image's ARN does not name its owner.
	return ifGiven(e.resource.Account)
}

// Knows reports whether a key of the request has a known value, or is known to be absent.
func (p *Principal) Knows(r Request, name string) bool {
	k := parseKey(name)
	state := newEvaluation(p, r).lookup(&k).state
	return state == known || state == absent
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
