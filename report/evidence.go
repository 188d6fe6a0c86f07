package report

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Evidence is why a finding holds.
type Evidence struct {
	// Actions are the IAM actions concerned.
	Actions []string `json:"actions"`
	// Statements are those that decided.
	Statements []Citation `json:"statements"`
	// Hints name near misses, such as a key that differs only in punctuation.
	Hints []string `json:"hints"`
	// Refusals are the signs, in CloudTrail or Kubernetes, of AWS denying one of Actions.
	Refusals []Refusal `json:"refusals"`
}

// Citation points at a statement, or at a layer that lacks one.
type Citation struct {
	// Kind is grant, deny, no-allow, unknown-key, unread or simulated-deny.
	Kind iam.ReasonKind `json:"kind"`
	// Layer is identity, boundary, session, scp, trust, resource, key-policy,
	// key-grant, rcp, endpoint-policy or tag-policy.
	Layer iam.LayerKind `json:"layer"`
	// Target is the root, unit or account that an SCP or RCP is attached to, or a key.
	Target string `json:"target"`
	Policy string `json:"policy"`
	// Statement counts from 1, and is 0 if no statement comes close.
	Statement int    `json:"statement"`
	Sid       string `json:"sid"`
	// Tests failed (no-allow), were undecided (unknown-key) or held (grant, deny).
	Tests []Test `json:"tests"`
	// Resource is the one whose values the tests show.
	Resource string `json:"resource"`
	// Alike counts the other live resources that fare the same.
	Alike int `json:"alike"`
}

// Test is one comparison. For a statement's Resource or Principal element,
// Operator is the element and Key is empty.
type Test struct {
	Operator string   `json:"operator"`
	Key      string   `json:"key"`
	Wanted   []string `json:"wanted"`
	// Found is empty if the key is absent or, when undecided, not known.
	Found []string `json:"found"`
	// Outcome is holds, fails or undecided.
	Outcome iam.Outcome `json:"outcome"`
}

// Refusal is a call that AWS denied to the controller.
type Refusal struct {
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	Code   string    `json:"code"`
	// Object is the Kubernetes object whose status shows it, or empty if CloudTrail does.
	Object string `json:"object,omitempty"`
}
