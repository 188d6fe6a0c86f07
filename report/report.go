// Package report holds the result of a scan, applies waivers to it, compares it
// with another and gives the exit code. Its types are the JSON report's wire format.
package report

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
)

// SchemaVersion is the version of the JSON format that this release writes.
const SchemaVersion = 1

// Report is the result of one scan.
type Report struct {
	SchemaVersion int `json:"schemaVersion"`
	// ToolVersion is the release of karpaudit that wrote the report.
	ToolVersion string `json:"toolVersion"`
	// ScannedAt is when AWS was read.
	ScannedAt time.Time `json:"scannedAt"`
	// Complete is false if there is a gap.
	Complete bool    `json:"complete"`
	Summary  Summary `json:"summary"`
	Scope    Scope   `json:"scope"`
	// Comparison is present if the findings were compared with earlier ones.
	Comparison Comparison `json:"comparison,omitzero"`
	Clusters   []Cluster  `json:"clusters"`
	// Findings are ordered worst first.
	Findings []Finding `json:"findings"`
	// Resolved holds the findings of the baseline, or of the live account before
	// a plan, that no longer hold.
	Resolved   []Finding `json:"resolved"`
	Gaps       []Gap     `json:"gaps"`
	NotChecked []Note    `json:"notChecked"`
	// Warnings need attention but are no findings, such as an expired waiver.
	Warnings []string `json:"warnings"`
	Rules    []Rule   `json:"rules"`
	// Waivers are those in force, kept for the findings that a comparison carries.
	Waivers Waivers `json:"-"`
	// Superseded are the findings of a comparison's earlier report that go on under
	// other IDs. They are not resolved, but a store that is keyed by ID must close them.
	Superseded []Finding `json:"-"`
}

// Summary holds the report's totals.
type Summary struct {
	Clusters  int `json:"clusters"`
	Instances int `json:"instances"`
	// Passed counts checks: one rule on one cluster.
	Passed int `json:"passed"`
	// Failed, Unknown and Waived count the findings of this scan, not carried ones.
	Failed  int `json:"failed"`
	Unknown int `json:"unknown"`
	Waived  int `json:"waived"`
	// New counts the new and wider findings that fail. Like Carried and
	// Resolved, it is 0 without a comparison.
	New      int `json:"new"`
	Carried  int `json:"carried"`
	Resolved int `json:"resolved"`
}

// Comparison says what the findings were compared with.
type Comparison struct {
	With Reference `json:"with"`
	// ScannedAt is when the other side was read.
	ScannedAt time.Time `json:"scannedAt"`
}

// Reference is the other side of a comparison.
type Reference string

// A scan is compared with an earlier report, and a plan with the live account.
const (
	Baseline Reference = "baseline"
	Live     Reference = "live"
)

// Scope is what the scan covered.
type Scope struct {
	Accounts []Account `json:"accounts"`
	// Clusters is the filter on cluster names; empty means all.
	Clusters []string `json:"clusters"`
	// SkipsSCPs says that service control policies were left out on purpose.
	SkipsSCPs bool `json:"skipsScps,omitzero"`
	// Proposed says that a plan or policy file was judged, not the live policies.
	Proposed bool `json:"proposed"`
}

// Account is an account that was scanned.
type Account struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Partition string `json:"partition"`
	// Regions are those in which every cluster in scope was listed.
	Regions []string `json:"regions"`
	// ClosedRegions are those that an SCP closes to the scanner, and in which nothing
	// points to Karpenter.
	ClosedRegions []string `json:"closedRegions,omitempty"`
}

// NodeClass is a node class that was judged.
type NodeClass struct {
	Name string `json:"name"`
	// Source is kubernetes, proposed or inferred.
	Source string `json:"source"`
}

// Cluster is one cluster's Karpenter, its EKS Auto Mode, or both.
type Cluster struct {
	Account   string `json:"account"`
	Region    string `json:"region"`
	Name      string `json:"name"`
	Instances int    `json:"instances"`
	// InstancesUnread says that there may be more instances than were listed.
	InstancesUnread bool `json:"instancesUnread,omitzero"`
	// Controller is the controller role's ARN, or empty if none was found.
	Controller string `json:"controller"`
	// ControllerFoundBy is flag, kubernetes, pod-identity, irsa, launch-template or grants.
	ControllerFoundBy string      `json:"controllerFoundBy"`
	NodeRoles         []string    `json:"nodeRoles"`
	Version           Version     `json:"karpenterVersion"`
	NodeClasses       []NodeClass `json:"nodeClasses,omitempty"`
	// KubernetesRead names the kinds of Kubernetes object that could be read.
	KubernetesRead []string `json:"kubernetesRead,omitempty"`
	// AutoMode is present if EKS Auto Mode was judged. With no other Karpenter in the
	// cluster, the cluster role is also its Controller, found by eks.
	AutoMode AutoMode `json:"autoMode,omitzero"`
	// Checks holds each rule's outcome: fail if any of its checks failed, else
	// unknown if any was, else pass. A rule that gave no result is left out.
	Checks map[string]Status `json:"checks"`
}

// Rule describes a rule that ran.
type Rule struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Severity Severity `json:"severity"`
	// Description says why the rule matters.
	Description string `json:"description"`
	Remedy      string `json:"remedy"`
	// Controls are those that the rule tests. An ID such as AC-6 or AC-6(1) is of
	// NIST SP 800-53 rev. 5; a custom rule may name others.
	Controls []string `json:"controls,omitempty"`
	// Passed counts the clusters on which it passed.
	Passed int `json:"passed"`
}

// Gap is something that a check depends on and that could not be read or run.
type Gap = gap.Gap

// Note says what was not checked, and why.
type Note struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Cluster string `json:"cluster"`
	Message string `json:"message"`
}
