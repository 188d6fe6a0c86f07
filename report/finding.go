package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Severity is how much a finding matters.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
)

// Status is the outcome of a check. A finding is never Pass.
type Status string

// The outcomes of a check.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Unknown Status = "unknown"
	Waived  Status = "waived"
)

// Finding is one cause, however many resources it covers.
type Finding struct {
	ID       string   `json:"id"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Status   Status   `json:"status"`
	Account  string   `json:"account"`
	Region   string   `json:"region"`
	Cluster  string   `json:"cluster"`
	// Role is the ARN of the role at fault, or empty.
	Role    string `json:"role"`
	Message string `json:"message"`
	// Resources holds every live resource concerned, by ID or ARN.
	Resources []string `json:"resources"`
	Evidence  Evidence `json:"evidence"`
	Fix       Fix      `json:"fix"`
	// Version is the one that the finding was last judged at.
	Version Version `json:"karpenterVersion,omitzero"`
	// FirstSeen is the time of the earliest scan, along a chain of baselines,
	// that had the finding. It is left out if that is this scan.
	FirstSeen time.Time `json:"firstSeen,omitzero"`
	// Change is present after a comparison.
	Change Change `json:"change,omitempty"`
	// LastKnown is, for a finding that is carried or has turned unknown, its
	// status in the last scan that could judge it.
	LastKnown Status `json:"lastKnown,omitempty"`
	// Waiver is present if the status is waived.
	Waiver Exemption `json:"waiver,omitzero"`
}

// Change is how a finding stands to a baseline or to the live account.
type Change string

// A Carried finding is an earlier one that this scan could not judge again.
const (
	New       Change = "new"
	Wider     Change = "wider"
	Unchanged Change = "unchanged"
	Carried   Change = "carried"
	Resolved  Change = "resolved"
)

// Exemption is a finding's record of the waiver that covers it.
type Exemption struct {
	Reason string `json:"reason"`
	// Expires is the last day, in UTC, on which the waiver holds.
	Expires string `json:"expires"`
	// Covers is the status that the finding would have without the waiver.
	Covers Status `json:"covers"`
}

// Counts reports whether the finding bears on the exit code: it is not waived
// and, if there was a comparison, it is new or wider.
func (f *Finding) Counts() bool {
	return f.Status != Waived && (f.Change == "" || f.Change == New || f.Change == Wider)
}

// outcome is the finding's status before any waiver.
func (f *Finding) outcome() Status {
	if f.Status == Waived {
		return cmp.Or(f.Waiver.Covers, Fail)
	}
	return f.Status
}

// standing is the finding's status in the last scan that could judge it.
func (f *Finding) standing() Status {
	if f.Status == Unknown {
		return cmp.Or(f.LastKnown, Unknown)
	}
	return f.Status
}

// place identifies a cluster.
type place struct{ account, region, cluster string }

func (f *Finding) place() place { return place{f.Account, f.Region, f.Cluster} }
func (c *Cluster) place() place { return place{c.Account, c.Region, c.Name} }
func (n *Note) place() place    { return place{n.Account, n.Region, n.Cluster} }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.account, q.account), cmp.Compare(p.region, q.region), cmp.Compare(p.cluster, q.cluster))
}

// FindingID identifies a cause across scans. The cause is the deciding layer
// and condition key, so the ID outlives nodes, policy names and statement order.
func FindingID(rule, account, region, cluster, role, cause string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{rule, account, region, cluster, role, cause}))
	return hex.EncodeToString(sum[:8])
}

// Evidence is why a finding holds.
type Evidence struct {
	// Actions are the IAM actions concerned.
	Actions []string `json:"actions"`
	// Statements are those that decided.
	Statements []Citation `json:"statements"`
	// Hints name near misses, such as a key that differs only in punctuation.
	Hints []string `json:"hints"`
	// Refusals are CloudTrail's records of AWS denying one of Actions.
	Refusals []Refusal `json:"refusals"`
}

// Citation points at a statement, or at a layer that lacks one.
type Citation struct {
	// Kind is grant, deny, no-allow, unknown-key or unread.
	Kind iam.ReasonKind `json:"kind"`
	// Layer is identity, boundary, session, scp, trust or resource.
	Layer iam.LayerKind `json:"layer"`
	// Target is the root, unit or account that an SCP is attached to.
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
}

// Fix is how to repair a finding.
type Fix struct {
	Summary string `json:"summary"`
	// Statements are to be added to the finding's role. They were judged against
	// the snapshot: they clear the finding and open no new reach.
	Statements []Statement `json:"statements"`
	// Snippet is code that the summary refers to, such as a moved block.
	Snippet string `json:"snippet"`
}

// Statement is an IAM policy statement.
type Statement struct {
	Effect   string   `json:"Effect"`
	Action   []string `json:"Action"`
	Resource []string `json:"Resource"`
	// Condition holds values by operator and key.
	Condition map[string]map[string][]string `json:"Condition,omitempty"`
}
