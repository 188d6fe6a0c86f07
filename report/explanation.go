package report

import (
	"github.com/karpaudit/karpaudit/audit/iam"
)

// Explanation is one request as IAM sees it, and how each policy answers.
type Explanation struct {
	// Subject is what was asked about, such as a node and its cluster.
	Subject string `json:"subject"`
	// Role is the ARN of the role that makes the request.
	Role string `json:"role"`
	// Action is empty if no request lies behind the subject.
	Action   string `json:"action"`
	Resource string `json:"resource"`
	// Context is ordered by key.
	Context []ContextKey     `json:"context"`
	Layers  []ExplainedLayer `json:"layers"`
	// Verdict is allowed, denied or unknown.
	Verdict iam.Verdict `json:"verdict"`
	Notes   []string    `json:"notes"`
}

// ContextKey is a condition key that a request carries.
type ContextKey struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// ExplainedLayer is a set of policies of which one must allow the request.
type ExplainedLayer struct {
	// Kind is identity, boundary, session, scp, trust or resource.
	Kind iam.LayerKind `json:"kind"`
	// Target is the root, unit or account that a level of SCPs is attached to.
	Target  string      `json:"target"`
	Verdict iam.Verdict `json:"verdict"`
	// Unread names the policies that could not be read.
	Unread []string `json:"unread"`
	// Statements are those that cover the action.
	Statements []ExplainedStatement `json:"statements"`
}

// ExplainedStatement is every test of one statement.
type ExplainedStatement struct {
	Policy string `json:"policy"`
	// Statement counts from 1.
	Statement int    `json:"statement"`
	Sid       string `json:"sid"`
	// Effect is Allow or Deny.
	Effect string `json:"effect"`
	// Outcome is holds, fails or undecided.
	Outcome iam.Outcome `json:"outcome"`
	Tests   []Test      `json:"tests"`
}
