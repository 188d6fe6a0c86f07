package report

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// CompareBaseline marks each finding against an earlier report. A finding of
// that report that is absent now is resolved if this scan shows it cured, and
// else carried, so that this report can be the next one's baseline. Nodes come
// and go between scans, so only a higher severity under the same rule makes a
// finding wider.
func (r *Report) CompareBaseline(old *Report) {
	r.addClosedRegionGaps(old)
	r.compare(Baseline, old, func(now, was *Finding) Change {
		now.FirstSeen = cmp.Or(was.FirstSeen, old.ScannedAt)
		if now.Status == Unknown && was.lastReportedStatus() != Unknown {
			now.LastKnown, now.Version = was.lastReportedStatus(), cmp.Or(was.Version, now.Version)
			now.Severity = higherSeverity(now.Severity, was.Severity)
		}
		wasWaived := was.Status == Waived || (was.Change == Carried && was.LastKnown == Waived)
		switch {
		case now.Status == Fail && was.lastReportedStatus() != Fail, now.Status != Waived && wasWaived:
			return New
		case now.Status == Fail && now.Rule == was.Rule && now.Severity.Rank() > was.Severity.Rank():
			return Wider
		}
		return Unchanged
	})
}

// CompareLive marks each finding of a proposed change as new, wider or
// unchanged against the report on the live account, and lists as resolved those
// that the change cures.
func (r *Report) CompareLive(live *Report) {
	r.compare(Live, live, func(now, was *Finding) Change {
		switch {
		case now.StatusBeforeWaiver() != was.StatusBeforeWaiver():
			return New
		case now.Severity.Rank() > was.Severity.Rank(),
			hasNewItem(now.Resources, was.Resources), hasNewItem(now.Evidence.Actions, was.Evidence.Actions):
			return Wider
		}
		return Unchanged
	})
}

// compare replaces any earlier comparison. It calls changeOf for each finding
// that both reports have.
func (r *Report) compare(with Reference, old *Report, changeOf func(now, was *Finding) Change) {
	r.Comparison = Comparison{With: with, ScannedAt: old.ScannedAt}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Change == Carried })
	r.Resolved = nil

	earlier := indexFindings(old.Findings)
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Change, f.LastKnown = New, ""
		if was := earlier.match(f); was != nil {
			f.Change = changeOf(f, was)
		}
	}

	var absent []Finding
	absent, r.Superseded = earlier.missingFrom(r.Findings)
	coverage, oldClusters := r.coverage(), old.clustersByKey()
	for _, f := range absent {
		f.FirstSeen = cmp.Or(f.FirstSeen, old.ScannedAt)
		if c := oldClusters[f.ClusterKey()]; c != nil {
			f.Version = cmp.Or(f.Version, c.Version)
			f.KubernetesRead = lists.Set(slices.Concat(f.KubernetesRead, c.KubernetesRead))
		}
		if coverage.provesResolved(&f) {
			f.Change = Resolved
			r.Resolved = append(r.Resolved, f)
			continue
		}
		f.Change, f.LastKnown = Carried, f.lastReportedStatus()
		r.Waivers.apply(&f)
		r.Findings = append(r.Findings, f)
	}
	r.Finish()
}

func hasNewItem(now, was []string) bool {
	return len(lists.Set(slices.Concat(now, was))) > len(lists.Set(was))
}
