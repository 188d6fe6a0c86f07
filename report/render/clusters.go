package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// clusterRow is a cluster at a glance.
type clusterRow struct {
	*report.Cluster
	// Role is the controller's name, and Karpenter its version; the From fields
	// give the evidence for each.
	Role, RoleFrom           string
	Karpenter, KarpenterFrom string
	// Results is never empty, and is ordered worst first.
	Results []result
}

// Nodes is the number of nodes, or the least that there are.
func (r clusterRow) Nodes() string {
	if r.InstancesUnread {
		return fmt.Sprint(r.Instances, "+")
	}
	return fmt.Sprint(r.Instances)
}

// result is a count of findings of one kind: a severity, unknown, waived or
// carried. With no count, it is ok or incomplete.
type result struct {
	Kind  string
	Count int
}

func (r result) String() string {
	if r.Count == 0 {
		return r.Kind
	}
	return fmt.Sprintf("%d %s", r.Count, r.Kind)
}

var (
	controllerSources = map[string]string{
		"flag": "by flag", "pod-identity": "by Pod Identity", "irsa": "by IRSA",
		"launch-template": "by launch template", "grants": "by its grants",
	}
	versionSources = map[karpenter.Source]string{karpenter.FromFlag: "by flag", karpenter.FromCloudTrail: "CloudTrail", karpenter.FromTags: "by tags"}
)

func versionLabel(v report.Version) string {
	if v.Judged != "" && v.IsLowerBound() {
		return v.Judged + "+"
	}
	return cmp.Or(v.Judged, "-")
}

// kindOf is the heading under which a finding is counted.
func kindOf(f *report.Finding) string {
	switch {
	case f.Change == report.Carried || f.Change == report.Resolved:
		return string(f.Change)
	case f.Status != report.Fail:
		return string(f.Status)
	}
	return string(f.Severity)
}

func clusterRows(r *report.Report) []clusterRow {
	counts := map[report.ClusterKey]map[string]int{}
	for _, f := range r.Findings {
		if counts[f.ClusterKey()] == nil {
			counts[f.ClusterKey()] = map[string]int{}
		}
		counts[f.ClusterKey()][kindOf(&f)]++
	}
	rows := make([]clusterRow, len(r.Clusters))
	for i := range r.Clusters {
		c := &r.Clusters[i]
		rows[i] = clusterRow{
			Cluster:       c,
			Role:          cmp.Or(describe.ShortName(c.Controller), "not found"),
			RoleFrom:      cmp.Or(controllerSources[c.ControllerFoundBy], c.ControllerFoundBy),
			Karpenter:     versionLabel(c.Version),
			KarpenterFrom: cmp.Or(versionSources[c.Version.Source], string(c.Version.Source)),
			Results:       clusterResults(r, c, counts[c.ClusterKey()]),
		}
	}
	return rows
}

// orderCounts orders counts by kind, worst first.
func orderCounts(counts map[string]int) []result {
	var results []result
	for _, kind := range []string{"critical", "high", "medium", "low", "unknown", "waived", "carried", "resolved"} {
		if counts[kind] > 0 {
			results = append(results, result{kind, counts[kind]})
		}
	}
	return results
}

// clusterResults says ok only of a cluster that was wholly judged.
func clusterResults(r *report.Report, c *report.Cluster, counts map[string]int) []result {
	results := orderCounts(counts)
	switch {
	case len(results) > 0 && results[0].Kind != "waived":
		return results
	case r.HasGap(c.ClusterKey()):
		return slices.Insert(results, 0, result{Kind: "incomplete"})
	case len(c.Checks) == 0:
		return slices.Insert(results, 0, result{Kind: "not checked"})
	}
	return slices.Insert(results, 0, result{Kind: "ok"})
}
