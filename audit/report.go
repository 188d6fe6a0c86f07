package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

func (a *audit) report(s *state, clusters []*judgedCluster) *report.Report {
	scope := s.snapshot.Scope
	r := &report.Report{
		SchemaVersion: report.SchemaVersion,
		ToolVersion:   Version(),
		ScannedAt:     s.snapshot.TakenAt,
		Scope:         report.Scope{Clusters: scope.Clusters, SkipsSCPs: scope.SkipsSCPs, Proposed: s.proposed},
		// A change is compared with the live side, so what is unread there counts too.
		Gaps:       slices.Concat(a.gapsOf(a.live), a.gapsOf(s)),
		NotChecked: a.notesOf(s),
	}
	if len(a.options.Clusters) > 0 {
		r.Scope.Clusters = a.options.Clusters
	}
	for _, resolved := range s.accounts {
		account := resolved.Observed
		inScope := func(region string) bool { return a.options.inScope(region, "") }
		r.Scope.Accounts = append(r.Scope.Accounts, report.Account{
			ID: account.ID, Name: account.Name, Partition: account.Partition,
			Regions: lists.Filter(resolved.ListedRegions, inScope), ClosedRegions: lists.Filter(resolved.ClosedRegions, inScope),
		})
	}
	if scope.SkipsSCPs {
		r.NotChecked = append(r.NotChecked, report.Note{Message: "Service control policies were left out by --skip-scps."})
	}
	for _, rule := range a.engine().Rules() {
		r.Rules = append(r.Rules, rule.Rule)
	}
	for _, c := range clusters {
		addResults(r, c)
		r.Gaps = append(r.Gaps, c.Gaps...)
		r.NotChecked = append(r.NotChecked, slices.Concat(c.Notes, c.upgradeNotes())...)
	}
	a.checkNames(r)
	r.Finish()
	return r
}

// addResults gives a cluster that runs both Karpenter and EKS Auto Mode one entry, and one
// finding for a cause that they share, such as a fault of a common node role.
func addResults(r *report.Report, c *judgedCluster) {
	last := len(r.Clusters) - 1
	runsBoth := last >= 0 && r.Clusters[last].ClusterKey() == c.Cluster.ClusterKey()
	if runsBoth {
		r.Clusters[last].AddAutoMode(c.Cluster)
	} else {
		r.Clusters = append(r.Clusters, c.Cluster)
	}
	for _, finding := range c.Findings {
		at := -1
		if runsBoth {
			at = slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.ID == finding.ID })
		}
		switch {
		case at < 0:
			r.Findings = append(r.Findings, finding.Finding)
		case r.Findings[at].Status == finding.Status:
			r.Findings[at].Resources = slices.Concat(r.Findings[at].Resources, finding.Resources)
		case finding.Status == report.Fail:
			r.Findings[at] = finding.Finding
		}
	}
}

func (a *audit) gapsOf(s *state) []gap.Gap {
	gaps := slices.Concat(s.snapshot.Gaps, s.gaps)
	for _, account := range s.accounts {
		gaps = append(gaps, account.Gaps...)
	}
	return lists.Filter(gaps, func(g gap.Gap) bool {
		// A snapshot of format 1 saved the tie that this flag settles.
		settled := g.Kind == gap.Setting && a.options.ControllerRoles[g.Cluster] != ""
		return a.options.inScope(g.Region, g.Cluster) && !settled
	})
}

func (a *audit) notesOf(s *state) []report.Note {
	notes := slices.Concat(s.snapshot.NotChecked, s.notes)
	for _, account := range s.accounts {
		notes = append(notes, account.Notes...)
	}
	notes = lists.Filter(notes, func(note snapshot.Note) bool { return a.options.inScope(note.Region, note.Cluster) })
	return lists.Map(notes, func(note snapshot.Note) report.Note { return report.Note(note) })
}

// checkNames makes a gap of a misspelt cluster, which could otherwise pass a scan
// that never judged what it was asked to.
func (a *audit) checkNames(r *report.Report) {
	for flag, names := range map[string][]string{
		"--cluster":           a.options.Clusters,
		"--controller-role":   slices.Collect(maps.Keys(a.options.ControllerRoles)),
		"--karpenter-version": slices.Collect(maps.Keys(a.options.Versions)),
	} {
		for _, name := range names {
			judged := slices.ContainsFunc(r.Clusters, func(c report.Cluster) bool { return c.Name == name })
			switch {
			case name == "" || judged:
			case a.options.SharedSettings:
				r.Warnings = append(r.Warnings, fmt.Sprintf("%s names %s, which is not among the clusters of this scan.", flag, name))
			default:
				r.Gaps = append(r.Gaps, gap.Gap{Kind: gap.Setting, Affects: []gap.Part{gap.Verdicts}, Operation: flag, Error: "no Karpenter was found in a cluster named " + name})
			}
		}
	}
}

// comparedVersions says that the live side of a comparison ignored --karpenter-version.
func comparedVersions(live *report.Report) []report.Note {
	versioned := lists.Filter(live.Clusters, func(c report.Cluster) bool { return !c.Version.IsAutoMode() })
	notes := make([]report.Note, len(versioned))
	for i, c := range versioned {
		notes[i] = report.Note{Account: c.Account, Region: c.Region, Cluster: c.Name, Message: fmt.Sprintf(
			"The live account was judged at %s (%s), so whatever only the given version needs counts as new.", c.Version.Judged, c.Version.Source)}
	}
	return notes
}
