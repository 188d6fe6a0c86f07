package iam

import "strings"

// Caller identifies who makes a request, as an entry of a Principal element does.
type Caller struct {
	// Type is AWS, Service or Federated.
	Type string `json:"type"`
	// ID is a role's ARN with its path, a service principal or an identity provider's ARN.
	ID string `json:"id"`
}

// The values of Caller.Type.
const (
	AWSCaller       = "AWS"
	ServiceCaller   = "Service"
	FederatedCaller = "Federated"
)

// Role returns the caller that a session of the role is.
func Role(arn string) Caller { return Caller{Type: AWSCaller, ID: arn} }

// anyone is "Principal": "*".
var anyone = Caller{Type: AWSCaller, ID: "*"}

// anyIAMPrincipal is "Principal": {"AWS": "*"}, in the layers where that is narrower.
var anyIAMPrincipal = Caller{Type: AWSCaller, ID: "any IAM principal"}

// Principal is a caller with what is known of it. A service or a web identity has
// only its Caller. It is safe for concurrent use.
type Principal struct {
	Caller
	// Tags are the role's tags, overridden by the session's.
	Tags map[string]string
	// UnknownTags are principal tag keys whose presence or value is not known.
	UnknownTags []string
	// TagsUnread makes every principal tag that is not in Tags unknown.
	TagsUnread bool
	// OnInstance is set for a node's role, whose requests carry the keys that
	// describe the instance. They are absent otherwise.
	OnInstance bool
	// Context holds further keys of every request: organization, time, network.
	Context Context
	// Layers are those on every request that it makes: its identity policies and
	// their limits. A layer that is left out is not consulted.
	Layers []Layer
	// Endpoints are the VPC endpoints through which it reaches some services.
	Endpoints []Endpoint
}

// principalMatch is how a Principal element matches a caller. The later the
// value, the fewer of the caller's own layers must also allow the request.
type principalMatch uint8

const (
	notMatched principalMatch = iota
	// byAccount delegates the decision to the caller's account.
	byAccount
	byName
	byWildcard
)

// matchPrincipal says how the statement's Principal or NotPrincipal matches caller.
func (s *statement) matchPrincipal(caller Caller) principalMatch {
	match := notMatched
	for _, entry := range s.callers {
		match = max(match, caller.matchEntry(entry))
	}
	switch {
	case !s.notPrincipal:
		return match
	case match == notMatched:
		return byWildcard
	}
	return notMatched
}

// excludes reports whether the statement is about other callers.
func (s *statement) excludes(caller Caller) bool {
	return s.namesPrincipals && s.matchPrincipal(caller) == notMatched
}

func (c Caller) matchEntry(entry Caller) principalMatch {
	switch entry {
	case anyone:
		return byWildcard
	case anyIAMPrincipal:
		if c.Type == AWSCaller {
			return byWildcard
		}
	case c:
		return byName
	}
	arn, ok := ParseARN(c.ID)
	if !ok || c.Type != AWSCaller || entry.Type != AWSCaller {
		return notMatched
	}
	root := ARN{Partition: arn.Partition, Service: "iam", Account: arn.Account, Resource: "root"}
	if entry.ID == arn.Account || entry.ID == root.String() {
		return byAccount
	}
	return notMatched
}

// hasClaim reports whether k is a claim of the caller's own identity provider.
func (c Caller) hasClaim(k *key) bool {
	_, issuer, ok := strings.Cut(c.ID, ":oidc-provider/")
	return ok && strings.HasPrefix(k.lower, strings.ToLower(issuer)+":")
}

// globalKey answers for the keys in which the caller differs from a role's session.
func (c Caller) globalKey(name string) (keyValue, bool) {
	if c.Type == AWSCaller {
		return keyValue{}, false
	}
	isService := c.Type == ServiceCaller
	switch name {
	case "aws:principaltype":
		return unknownOrAbsent, true
	case "aws:principalarn", "aws:principalaccount", "aws:principalorgid", "aws:principalorgpaths":
		return keyValue{}, true
	case "aws:principalisawsservice":
		if isService {
			return isTrue, true
		}
		return keyValue{}, true
	case "aws:principalservicename", "aws:principalservicenameslist":
		return knownValue(c.ID), isService
	case "aws:sourcearn", "aws:sourceaccount", "aws:sourceowner", "aws:sourceorgid", "aws:sourceorgpaths":
		return unknownOrAbsent, isService
	}
	return keyValue{}, false
}
