package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
)

// clusterRow is a cluster at a glance.
type clusterRow struct {
	*Cluster
	// Role is the controller's name, and Release its version; the From fields
	// give the evidence for each.
	Role, RoleFrom       string
	Release, ReleaseFrom string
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

func (v Version) label() string {
	if v.Judged != "" && v.lowerBound() {
		return v.Judged + "+"
	}
	return cmp.Or(v.Judged, "-")
}

// kind is the heading under which a finding is counted.
func (f *Finding) kind() string {
	switch {
	case f.Change == Carried || f.Change == Resolved:
		return string(f.Change)
	case f.Status != Fail:
		return string(f.Status)
	}
	return string(f.Severity)
}

func (r *Report) overview() []clusterRow {
	counts := map[place]map[string]int{}
	for _, f := range r.Findings {
		if counts[f.place()] == nil {
			counts[f.place()] = map[string]int{}
		}
		counts[f.place()][f.kind()]++
	}
	rows := make([]clusterRow, len(r.Clusters))
	for i := range r.Clusters {
		c := &r.Clusters[i]
		rows[i] = clusterRow{
			Cluster:     c,
			Role:        cmp.Or(shortName(c.Controller), "not found"),
			RoleFrom:    cmp.Or(controllerSources[c.ControllerFoundBy], c.ControllerFoundBy),
			Release:     c.Version.label(),
			ReleaseFrom: cmp.Or(versionSources[c.Version.Source], string(c.Version.Source)),
			Results:     r.results(c, counts[c.place()]),
		}
	}
	return rows
}

// tally orders counts by kind, worst first.
func tally(counts map[string]int) []result {
	var results []result
	for _, kind := range []string{"critical", "high", "medium", "low", "unknown", "waived", "carried", "resolved"} {
		if counts[kind] > 0 {
			results = append(results, result{kind, counts[kind]})
		}
	}
	return results
}

// results says ok only of a cluster that was wholly judged.
func (r *Report) results(c *Cluster, counts map[string]int) []result {
	results := tally(counts)
	switch {
	case len(results) > 0 && results[0].Kind != "waived":
		return results
	case r.hasGap(c.place()):
		return slices.Insert(results, 0, result{Kind: "incomplete"})
	case len(c.Checks) == 0:
		return slices.Insert(results, 0, result{Kind: "not checked"})
	}
	return slices.Insert(results, 0, result{Kind: "ok"})
}
