package iam

// Query asks which of a principal's Allows let it use an action on a kind of resource.
type Query struct {
	Action string `json:"action"`
	// Resource is an ARN. Its region may be *, and its last field may have wildcards.
	Resource string `json:"resource"`
	// Regions are tried first and in order. The first serves for an ARN that has none.
	Regions []string `json:"regions"`
	// Except are the resources that do not count.
	Except []ResourceSet `json:"except"`
	// Untagged counts only a resource that has no tags.
	Untagged bool `json:"untagged"`
	// RequestTags says whether the request carries tags.
	RequestTags TagUse `json:"request_tags"`
	// Context fixes condition keys. The search picks the service's other keys.
	Context Context `json:"context"`
	// Then is an action that the request's tags must open up: one of its Allows
	// does not let it through before they are written, and does afterwards.
	Then string `json:"then"`
	// Noun is what descriptions call the resource, such as "instance".
	Noun string `json:"noun"`
}

// TagUse says whether a request carries tags. The zero value means that it has none.
type TagUse string

// The uses of request tags.
const (
	MayTag  TagUse = "may"
	MustTag TagUse = "must"
)

// ResourceSet is the resources that have a trait from each of its lists.
type ResourceSet [][]Trait

// Trait is a pattern, as under StringLike, for a resource's tag, for one of its
// other condition keys or, with neither, for its ARN.
type Trait struct {
	// Tag is a pattern too, and ignores case. A resource that the request creates has the request's tags.
	Tag  string `json:"tag"`
	Key  string `json:"key"`
	Like string `json:"like"`
}

// Reach is what one Allow of the identity policies lets through.
type Reach struct {
	Allow AllowStatement
	// Witnesses have the same verdict, which is Allowed or Unknown. There is one for
	// the first of Known, and one that the search derived, if there are such.
	Witnesses []Witness
	// Description puts the derived witness's resource in words: "any instance with team=b".
	Description string
	// Known indexes the given resources that have that verdict.
	Known []int
}

// AllowStatement identifies an Allow. For an unread policy it has only Policy.
type AllowStatement struct {
	Policy string `json:"policy"`
	// Statement counts from 1.
	Statement int    `json:"statement"`
	Sid       string `json:"sid"`
	// Action is the entry of its Action element that covers the action, or "NotAction".
	Action string `json:"action"`
	// Scope is a digest of its resources and conditions, whatever their order.
	Scope string `json:"scope"`
}

// Witness is a request with the evaluator's decision on it.
type Witness struct {
	Request Request
	// Then is the request that follows, if the query has one.
	Then *Request
	// Decision covers both requests, and cites the Allow of the first.
	Decision Decision
}
