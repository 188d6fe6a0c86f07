// Package gap describes what a scan needed and could not read or run. A gap
// says where it is and what it affects, so nothing has to parse its text.
package gap

import (
	"cmp"
	"slices"
)

// Gap is something that a check depends on and that could not be read or run.
type Gap struct {
	// Kind is read, setting, policy, rule or confirmation. It is empty in a report
	// written before gaps had one.
	Kind Kind `json:"kind,omitempty"`
	// Account, Region and Cluster say where it is. An empty one means all of them.
	Account string `json:"account"`
	Region  string `json:"region"`
	Cluster string `json:"cluster,omitempty"`
	// Affects lists what is not known as a result, such as clusters, controller,
	// nodes or scps. An empty list means anything.
	Affects []Part `json:"affects,omitempty"`
	// Operation is an IAM action, or what else failed. It is for people to read.
	Operation string `json:"operation"`
	Error     string `json:"error"`
	// Denied says that granting Operation to the scanner would close the gap.
	Denied bool `json:"denied"`
}

// Kind says what failed.
type Kind string

const (
	// Read is a call to AWS that failed, or whose answer a snapshot lacks.
	Read Kind = "read"
	// Setting is a value that the user has to give, or gave and that fits nothing.
	Setting Kind = "setting"
	// Policy is a policy document that could not be parsed.
	Policy Kind = "policy"
	// Rule is a rule that raised an error or exceeded its limits.
	Rule Kind = "rule"
	// Confirmation is a verdict on which AWS's simulator disagrees.
	Confirmation Kind = "confirmation"
)

// Part is a part of an account or install that can be unread. A rule's METADATA
// lists the parts that it needs by these names.
type Part string

// The parts of an account and of an install.
const (
	// Clusters means that an install may be missing from the scan altogether.
	Clusters        Part = "clusters"
	CloudTrail      Part = "cloudtrail"
	CNIRole         Part = "cni_role"
	Controller      Part = "controller"
	EKS             Part = "eks"
	Images          Part = "images"
	Kubernetes      Part = "kubernetes"
	Keys            Part = "keys"
	LaunchTemplates Part = "launch_templates"
	NodeGroups      Part = "node_groups"
	NodeRoles       Part = "node_roles"
	Nodes           Part = "nodes"
	Policies        Part = "policies"
	Profiles        Part = "profiles"
	Queue           Part = "queue"
	SCPs            Part = "scps"
	SecurityGroups  Part = "security_groups"
	SpotRole        Part = "spot_role"
	Subnets         Part = "subnets"
	// Verdicts means that all was read, and something else left a check open.
	Verdicts Part = "verdicts"
)

// MayAffect reports whether the gap can leave part unknown.
func (g Gap) MayAffect(part Part) bool {
	return len(g.Affects) == 0 || slices.Contains(g.Affects, part)
}

// Covers reports whether the gap bears on a cluster. An empty region or cluster
// stands for any.
func (g Gap) Covers(account, region, cluster string) bool {
	fits := func(own, other string) bool { return own == "" || other == "" || own == other }
	return fits(g.Account, account) && fits(g.Region, region) && fits(g.Cluster, cluster)
}

// Merge returns the gaps in a fixed order. Those that differ only in what they
// affect become one.
func Merge(gaps []Gap) []Gap {
	var merged []Gap
	for _, g := range slices.SortedFunc(slices.Values(gaps), compare) {
		if len(merged) == 0 || compare(merged[len(merged)-1], g) != 0 {
			merged = append(merged, g)
			continue
		}
		same := &merged[len(merged)-1]
		if len(same.Affects) == 0 || len(g.Affects) == 0 {
			same.Affects = nil
			continue
		}
		same.Affects = slices.Compact(slices.Sorted(slices.Values(slices.Concat(same.Affects, g.Affects))))
	}
	return merged
}

func compare(a, b Gap) int {
	return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Operation, b.Operation),
		cmp.Compare(a.Error, b.Error), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Kind, b.Kind))
}
