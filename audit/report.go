package audit

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

func (a *audit) report(s *snapshot.Snapshot, subjects []*subject) *report.Report {
	r := &report.Report{
		SchemaVersion: report.SchemaVersion,
		ToolVersion:   Version,
		ScannedAt:     s.TakenAt,
		Scope:         report.Scope{Clusters: s.Scope.Clusters, SkipsSCPs: s.Scope.SkipsSCPs, Proposed: s != a.live},
		Gaps:          slices.Concat(gapsOf(a.live), gapsOf(s)),
	}
	for _, account := range s.Accounts {
		r.Scope.Accounts = append(r.Scope.Accounts, report.Account{ID: account.ID, Name: account.Name, Partition: account.Partition, Regions: account.Regions})
	}
	if s.Scope.SkipsSCPs {
		r.NotChecked = append(r.NotChecked, report.Note{Message: "Service control policies were left out by --skip-scps."})
	}
	for _, note := range s.NotChecked {
		r.NotChecked = append(r.NotChecked, report.Note(note))
	}
	for _, rule := range a.engine.Rules() {
		r.Rules = append(r.Rules, rule.Rule)
	}
	for _, sub := range subjects {
		r.Clusters = append(r.Clusters, sub.Cluster)
		r.Gaps = append(r.Gaps, sub.Gaps...)
		r.NotChecked = append(r.NotChecked, sub.Notes...)
		r.Warnings = append(r.Warnings, sub.unexplainedRefusals()...)
		for _, finding := range sub.Findings {
			r.Findings = append(r.Findings, finding.Finding)
		}
	}
	a.checkNames(r)
	r.Finish()
	return r
}

func gapsOf(s *snapshot.Snapshot) []report.Gap {
	gaps := make([]report.Gap, len(s.Gaps))
	for i, gap := range s.Gaps {
		gaps[i] = report.Gap{Account: gap.Account, Region: gap.Region, Operation: gap.Operation, Error: gap.Error, Denied: gap.Denied}
	}
	return gaps
}

// unexplainedRefusals are the only sign of a denial that the scan cannot see.
func (sub *subject) unexplainedRefusals() []string {
	var warnings []string
	for _, refusal := range sub.cluster.Trail.Refusals {
		explains := func(f rego.Finding) bool { return slices.Contains(f.Evidence.Refusals, report.Refusal(refusal)) }
		if !slices.ContainsFunc(sub.Findings, explains) {
			warnings = append(warnings, fmt.Sprintf("CloudTrail shows %s being refused to the controller of %s at %s, and no finding explains it. "+
				"The policy may have changed since, the resource was gone, or something that karpaudit cannot read denied it.",
				refusal.Action, sub.place(), refusal.At.UTC().Format(time.RFC3339)))
		}
	}
	return warnings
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
				r.Gaps = append(r.Gaps, report.Gap{Operation: flag, Error: "no Karpenter was found in a cluster named " + name})
			}
		}
	}
}

// comparedVersions says that the live side of a comparison ignored --karpenter-version.
func comparedVersions(live *report.Report) []report.Note {
	notes := make([]report.Note, len(live.Clusters))
	for i, c := range live.Clusters {
		notes[i] = report.Note{Account: c.Account, Region: c.Region, Cluster: c.Name, Message: fmt.Sprintf(
			"The live account was judged at %s (%s), so whatever only the given version needs counts as new.", c.Version.Judged, c.Version.Source)}
	}
	return notes
}
