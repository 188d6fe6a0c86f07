package iam

// Verdict is IAM's answer to a request.
type Verdict string

// A request is Unknown when something unread or unknowable could change the answer.
const (
	Allowed Verdict = "allowed"
	Denied  Verdict = "denied"
	Unknown Verdict = "unknown"
)

// Decision is a verdict with its reasons.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	// Reasons holds, if Denied, every certain cause, so that one repair does not
	// just expose the next; if Unknown, everything undecided; and if Allowed, the
	// statements that grant the request.
	Reasons []Reason `json:"reasons"`
}

// And returns the decision on making both requests. If both are allowed it is d.
func (d Decision) And(next Decision) Decision {
	if d.Verdict == Denied || next.Verdict == Allowed || d.Verdict == next.Verdict {
		return d
	}
	return next
}

// ReasonKind says how a Reason bears on the verdict.
type ReasonKind string

const (
	// Grant is an identity, trust or resource statement that allows the request.
	Grant ReasonKind = "grant"
	// ExplicitDeny is a Deny statement that applies.
	ExplicitDeny ReasonKind = "deny"
	// NoAllow is a layer in which nothing allows the request. The statement, if
	// any, is the Allow that came closest.
	NoAllow ReasonKind = "no-allow"
	// UnknownKey is a statement that applies or not by a key that is not known.
	UnknownKey ReasonKind = "unknown-key"
	// Unread is a policy that could not be read.
	Unread ReasonKind = "unread"
	// SimulatedDeny is a denial by AWS's simulator under SCPs that cannot be read. It
	// may rest on a key that a scan cannot know.
	SimulatedDeny ReasonKind = "simulated-deny"
	// Unsettled is an Allow for which a search neither found a request nor ruled one out.
	Unsettled ReasonKind = "unsettled"
)

// Reason is one statement's, or one layer's, part in a decision.
type Reason struct {
	Kind   ReasonKind `json:"kind"`
	Layer  LayerKind  `json:"layer"`
	Target string     `json:"target"`
	// Policy names the statement's policy. With no statement it names the
	// unread policy, or lists the layer's policies.
	Policy string `json:"policy"`
	// Statement counts from 1, and is 0 if there is none.
	Statement int    `json:"statement"`
	Sid       string `json:"sid"`
	// Tests are those that failed (NoAllow), those that could not be decided
	// (UnknownKey), or the conditions that held (Grant, ExplicitDeny). They are
	// ordered by lower-cased key.
	Tests []Test `json:"tests"`
}

// Outcome is the result of a Test.
type Outcome string

// The outcomes of a Test.
const (
	Holds     Outcome = "holds"
	Fails     Outcome = "fails"
	Undecided Outcome = "undecided"
)

// Test is one comparison that a statement makes. For the Resource, NotResource,
// Principal and NotPrincipal elements, Operator is the element and Key is empty.
type Test struct {
	Operator string `json:"operator"`
	Key      string `json:"key"`
	// Wanted has the policy's variables filled in, where they resolve.
	Wanted []string `json:"wanted"`
	// Found is empty if the key is absent or not known.
	Found   []string `json:"found"`
	Outcome Outcome  `json:"outcome"`
}
