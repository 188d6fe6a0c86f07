// Package iam parses IAM policies and decides the requests of roles, services and
// web identities. It does no I/O and knows nothing about Karpenter.
package iam

// Context holds condition keys, whose names ignore case. A key with no values
// is known to be absent.
type Context map[string][]string

// Request is one action on one resource.
type Request struct {
	Action string `json:"action"`
	// Resource is an ARN, or "*" for an action that takes none. If it is empty
	// the question is whether the action is allowed on some resource or, given a
	// trust or resource policy, on the one that the policy is attached to.
	Resource string `json:"resource,omitempty"`
	// Region is the value of aws:RequestedRegion; empty means not known.
	Region       string            `json:"region,omitempty"`
	ResourceTags map[string]string `json:"resource_tags,omitempty"`
	RequestTags  map[string]string `json:"request_tags,omitempty"`
	// ResourceTagsUnread makes every resource tag unknown.
	ResourceTagsUnread bool `json:"resource_tags_unread,omitempty"`
	// AnyRequestTags asks whether some choice of request tags would be allowed.
	AnyRequestTags bool `json:"any_request_tags,omitempty"`
	// AnyRoute asks whether the request is allowed if the caller may go around the
	// policy of its VPC endpoint, as one who has taken its credentials can.
	AnyRoute bool `json:"any_route,omitempty"`
	// UnknownTags are tag keys that may be present, with any value, wherever the
	// request has tags at all: in a non-empty ResourceTags or RequestTags.
	UnknownTags []string `json:"unknown_tags,omitempty"`
	// Context holds further keys, and wins over every other source of them.
	Context Context `json:"context,omitempty"`
}
