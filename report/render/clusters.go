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
	// worstFailure and worstUnknown are the highest severities among the findings
	// that are not waived, or empty. A carried finding counts as unknown.
	worstFailure, worstUnknown report.Severity
	hasGap                     bool
}

// Nodes is the number of nodes, or the least that there are.
func (r clusterRow) Nodes() string {
	if r.InstancesUnread {
		return fmt.Sprint(r.Instances, "+")
	}
	return fmt.Sprint(r.Instances)
}

// isFullyChecked reports whether every check ran and gave an answer.
func (r clusterRow) isFullyChecked() bool {
	return r.worstUnknown == "" && !r.hasGap && len(r.Checks) > 0
}

// urgency puts an unknown just below a failure of its severity. A gap could hide
// anything, and ranks as a medium unknown.
func (r clusterRow) urgency() int {
	unknown := r.worstUnknown.Rank()
	if r.hasGap || len(r.Checks) == 0 {
		unknown = max(unknown, report.Medium.Rank())
	}
	return max(2*r.worstFailure.Rank(), 2*unknown-1)
}

func sortWorstFirst(rows []clusterRow) {
	slices.SortStableFunc(rows, func(a, b clusterRow) int { return b.urgency() - a.urgency() })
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
		"flag": "by flag", "kubernetes": "Kubernetes", "pod-identity": "by Pod Identity", "irsa": "by IRSA",
		"launch-template": "by launch template", "grants": "by its grants", "eks": "cluster role",
	}
	versionSources = map[karpenter.Source]string{
		karpenter.FromFlag: "by flag", karpenter.FromKubernetes: "Kubernetes", karpenter.FromCloudTrail: "CloudTrail", karpenter.FromTags: "by tags",
		karpenter.FromAutoMode: "EKS",
	}
)

func versionLabel(v report.Version) string {
	if v.Judged != "" && v.IsLowerBound() {
		return v.Judged + "+"
	}
	if v.IsAutoMode() {
		return "Auto Mode"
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
	findings := findingsByCluster(r)
	rows := make([]clusterRow, len(r.Clusters))
	for i := range r.Clusters {
		c := &r.Clusters[i]
		rows[i] = clusterRow{
			Cluster:       c,
			Role:          cmp.Or(describe.ShortName(c.Controller), "not found"),
			RoleFrom:      cmp.Or(controllerSources[c.ControllerFoundBy], c.ControllerFoundBy),
			Karpenter:     versionLabel(c.Version),
			KarpenterFrom: cmp.Or(versionSources[c.Version.Source], string(c.Version.Source)),
			hasGap:        r.HasGap(c.ClusterKey()),
		}
		if c.AutoMode.ClusterRole != "" && !c.Version.IsAutoMode() {
			rows[i].Karpenter += " and Auto Mode"
		}
		rows[i].addResults(findings[c.ClusterKey()])
	}
	return rows
}

// findingsByCluster keeps the report's order, worst first.
func findingsByCluster(r *report.Report) map[report.ClusterKey][]*report.Finding {
	findings := map[report.ClusterKey][]*report.Finding{}
	for i := range r.Findings {
		f := &r.Findings[i]
		findings[f.ClusterKey()] = append(findings[f.ClusterKey()], f)
	}
	return findings
}

// addResults takes the cluster's findings, worst first. It says ok only of a
// cluster that was fully checked.
func (r *clusterRow) addResults(findings []*report.Finding) {
	counts := map[string]int{}
	for _, f := range findings {
		counts[kindOf(f)]++
		switch {
		case f.Status == report.Waived:
		case f.Status == report.Unknown || f.Change == report.Carried:
			r.worstUnknown = cmp.Or(r.worstUnknown, f.Severity)
		default:
			r.worstFailure = cmp.Or(r.worstFailure, f.Severity)
		}
	}
	r.Results = orderCounts(counts)
	unknownAt := slices.IndexFunc(r.Results, func(x result) bool { return x.Kind == "unknown" })
	switch {
	case unknownAt > 0 && r.worstUnknown.Rank() > r.worstFailure.Rank():
		unknown := r.Results[unknownAt]
		r.Results = slices.Insert(slices.Delete(r.Results, unknownAt, unknownAt+1), 0, unknown)
	case r.worstFailure != "" || r.worstUnknown != "":
	case r.hasGap:
		r.Results = slices.Insert(r.Results, 0, result{Kind: "incomplete"})
	case len(r.Checks) == 0:
		r.Results = slices.Insert(r.Results, 0, result{Kind: "not checked"})
	default:
		r.Results = slices.Insert(r.Results, 0, result{Kind: "ok"})
	}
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
