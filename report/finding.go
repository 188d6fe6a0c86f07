package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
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
	// ID is a hash of the rule, place, role and cause.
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
	// KubernetesRead is that of the cluster when the finding was last seen. It is
	// left out if that is this scan.
	KubernetesRead []string `json:"kubernetesRead,omitempty"`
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
	// SplitFrom is the ID of the finding in which the first release reported this
	// one's actions together with others.
	SplitFrom string `json:"splitFrom,omitempty"`
	// Alias is what the same cause is reported as when nodes come or go.
	Alias Alias `json:"alias,omitzero"`
}

// Alias is a finding's rule and ID under the other of two rules that share causes.
type Alias struct {
	Rule string `json:"rule"`
	ID   string `json:"id"`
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
	// Owner is who answers for the waiver, if it says.
	Owner string `json:"owner,omitempty"`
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

// StatusBeforeWaiver is the finding's status before any waiver.
func (f *Finding) StatusBeforeWaiver() Status {
	if f.Status == Waived {
		return cmp.Or(f.Waiver.Covers, Fail)
	}
	return f.Status
}

// LastDecidedStatus is the finding's status or, if that is unknown, its status in
// the last scan that could decide it.
func (f *Finding) LastDecidedStatus() Status {
	if f.Status == Unknown {
		return cmp.Or(f.LastKnown, Unknown)
	}
	return f.Status
}

// FindingID identifies a cause across scans. The cause is the deciding layer
// and condition key, so the ID outlives nodes, policy names and statement order.
func FindingID(rule, account, region, cluster, role, cause string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{rule, account, region, cluster, role, cause}))
	return hex.EncodeToString(sum[:8])
}

// Fix is how to repair a finding.
type Fix struct {
	Summary string `json:"summary"`
	// Installer is the release or setting of the policy's installer that cures the
	// finding, if one is known. The summary then starts with it.
	Installer string `json:"installer,omitempty"`
	// Statements are to be added to the finding's role. They were judged against
	// the snapshot: they clear the finding and grant nothing on other resources.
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

// lastReportedStatus is LastKnown if the finding has one, and else its status.
// Unlike LastDecidedStatus, it ignores a waiver added to a carried finding.
func (f *Finding) lastReportedStatus() Status { return cmp.Or(f.LastKnown, f.Status) }
