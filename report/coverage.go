package report

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
)

// clusterRule is one rule on one cluster.
type clusterRule struct {
	ClusterKey
	rule string
}

// coverage is what a scan was able to judge.
type coverage struct {
	report   *Report
	clusters map[ClusterKey]*Cluster
	// partlyUnknown holds checks with an unknown part, which Cluster.Checks hides
	// when another part fails.
	partlyUnknown map[clusterRule]bool
}

func (r *Report) coverage() coverage {
	c := coverage{report: r, clusters: r.clustersByKey(), partlyUnknown: map[clusterRule]bool{}}
	for _, f := range r.Findings {
		if f.StatusBeforeWaiver() == Unknown {
			c.partlyUnknown[clusterRule{f.ClusterKey(), f.Rule}] = true
			c.partlyUnknown[clusterRule{f.ClusterKey(), f.Alias.Rule}] = true
		}
	}
	return c
}

// provesResolved reports whether the absence of f from the scan proves it cured.
func (c coverage) provesResolved(f *Finding) bool {
	if !c.report.Scope.covers(f.ClusterKey()) || c.partlyUnknown[clusterRule{f.ClusterKey(), f.Rule}] {
		return false
	}
	cluster := c.clusters[f.ClusterKey()]
	if cluster == nil || !cluster.runs(f) {
		ran := slices.ContainsFunc(c.report.Rules, func(r Rule) bool { return r.ID == f.Rule })
		if f.Cluster == "" || f.Version.IsAutoMode() {
			return ran && !c.report.HasGap(f.ClusterKey())
		}
		return !c.report.gapMayAffect(f.ClusterKey(), gap.Clusters)
	}
	// The wrong role may have been audited. A finding that names no role can rest
	// on the controller's policy too, as one about its queue does.
	aboutNodeRole := f.Role != cluster.Controller && slices.Contains(cluster.NodeRoles, f.Role)
	if !aboutNodeRole && c.report.gapMayAffect(f.ClusterKey(), gap.Controller) {
		return false
	}
	// With a read missing, another role may have been taken for the one at fault.
	roleIsGone := f.Role != "" && f.Role != cluster.Controller && !aboutNodeRole
	if roleIsGone && c.report.HasGap(f.ClusterKey()) {
		return false
	}
	// A failure to read Kubernetes is no gap, and yet may hide what only its objects show.
	if hasNewItem(f.KubernetesRead, cluster.KubernetesRead) {
		return false
	}
	status := cluster.Checks[f.Rule]
	return (status == Pass || status == Fail) && !cluster.Version.mayUnderstate(f.Version) && !c.skippedItsSCP(f)
}

// skippedItsSCP reports whether an SCP or RCP decided f, and the scan left those out.
func (c coverage) skippedItsSCP(f *Finding) bool {
	return c.report.Scope.SkipsSCPs && slices.ContainsFunc(f.Evidence.Statements, func(s Citation) bool { return s.Layer == iam.SCP || s.Layer == iam.RCP })
}

func (s Scope) covers(key ClusterKey) bool {
	return s.includes(key.Cluster) && slices.ContainsFunc(s.Accounts, func(a Account) bool {
		return a.ID == key.Account && (key.Region == "" || slices.Contains(a.Regions, key.Region))
	})
}

func (s Scope) includes(cluster string) bool {
	return len(s.Clusters) == 0 || slices.Contains(s.Clusters, cluster)
}

// HasGap reports whether a gap bears on a cluster. An empty field stands for any.
func (r *Report) HasGap(key ClusterKey) bool {
	return slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Covers(key.Account, key.Region, key.Cluster) })
}

func (r *Report) gapMayAffect(key ClusterKey, part gap.Part) bool {
	return slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Covers(key.Account, key.Region, key.Cluster) && g.MayAffect(part) })
}
