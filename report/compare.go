package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
)

// CompareBaseline marks each finding against an earlier report. A finding of
// that report that is absent now is resolved if this scan shows it cured, and
// else carried, so that this report can be the next one's baseline. Nodes come
// and go between scans, so only a higher severity makes a finding wider.
func (r *Report) CompareBaseline(old *Report) {
	r.compare(Baseline, old, func(now, was *Finding) Change {
		now.FirstSeen = cmp.Or(was.FirstSeen, old.ScannedAt)
		if now.Status == Unknown && was.remembered() != Unknown {
			now.LastKnown, now.Version = was.remembered(), cmp.Or(was.Version, now.Version)
			now.Severity = worst(now.Severity, was.Severity)
		}
		wasWaived := was.Status == Waived || was.Change == Carried && was.LastKnown == Waived
		switch {
		case now.Status == Fail && was.remembered() != Fail, now.Status != Waived && wasWaived:
			return New
		case now.Status == Fail && now.Severity.Rank() > was.Severity.Rank():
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
		case now.outcome() != was.outcome():
			return New
		case now.Severity.Rank() > was.Severity.Rank(),
			adds(now.Resources, was.Resources), adds(now.Evidence.Actions, was.Evidence.Actions):
			return Wider
		}
		return Unchanged
	})
}

// compare replaces any earlier comparison. It leaves the findings that both
// reports have to judge.
func (r *Report) compare(with Reference, old *Report, judge func(now, was *Finding) Change) {
	r.Comparison = Comparison{With: with, ScannedAt: old.ScannedAt}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Change == Carried })
	r.Resolved = nil

	absent := make(map[string]*Finding, len(old.Findings))
	for i := range old.Findings {
		absent[old.Findings[i].ID] = &old.Findings[i]
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Change, f.LastKnown = New, ""
		if was := absent[f.ID]; was != nil {
			f.Change = judge(f, was)
		}
	}
	for _, f := range r.Findings {
		delete(absent, f.ID)
	}

	coverage, oldClusters := r.coverage(), old.clustersByPlace()
	for _, was := range absent {
		f := *was
		f.FirstSeen = cmp.Or(f.FirstSeen, old.ScannedAt)
		if c := oldClusters[f.place()]; c != nil {
			f.Version = cmp.Or(f.Version, c.Version)
		}
		if coverage.clears(&f) {
			f.Change = Resolved
			r.Resolved = append(r.Resolved, f)
			continue
		}
		f.Change, f.LastKnown = Carried, f.remembered()
		r.Waivers.apply(&f)
		r.Findings = append(r.Findings, f)
	}
	r.Finish()
}

// remembered is the status that users last saw judged.
func (f *Finding) remembered() Status { return cmp.Or(f.LastKnown, f.Status) }

func adds(now, was []string) bool {
	return len(set(slices.Concat(now, was))) > len(set(was))
}

// check is one rule on one cluster.
type check struct {
	place
	rule string
}

// coverage is what a scan was able to judge.
type coverage struct {
	report   *Report
	clusters map[place]*Cluster
	// doubted holds checks with an unknown part, which Cluster.Checks hides
	// when another part fails.
	doubted map[check]bool
}

func (r *Report) coverage() coverage {
	c := coverage{report: r, clusters: r.clustersByPlace(), doubted: map[check]bool{}}
	for _, f := range r.Findings {
		if f.outcome() == Unknown {
			c.doubted[check{f.place(), f.Rule}] = true
		}
	}
	return c
}

// clears reports whether the absence of f from the scan proves it cured.
func (c coverage) clears(f *Finding) bool {
	if !c.report.Scope.covers(f.place()) || c.doubted[check{f.place(), f.Rule}] {
		return false
	}
	cluster := c.clusters[f.place()]
	if cluster == nil {
		ran := slices.ContainsFunc(c.report.Rules, func(r Rule) bool { return r.ID == f.Rule })
		if f.Cluster == "" {
			return ran && !c.report.hasGap(f.place())
		}
		return !c.report.gapMayAffect(f.place(), gap.Clusters)
	}
	// The wrong role may have been audited. A finding that names no role can rest
	// on the controller's policy too, as one about its queue does.
	aboutNodeRole := f.Role != cluster.Controller && slices.Contains(cluster.NodeRoles, f.Role)
	if !aboutNodeRole && c.report.gapMayAffect(f.place(), gap.Controller) {
		return false
	}
	// With a read missing, another role may have been taken for the one at fault.
	roleIsGone := f.Role != "" && f.Role != cluster.Controller && !aboutNodeRole
	if roleIsGone && c.report.hasGap(f.place()) {
		return false
	}
	status := cluster.Checks[f.Rule]
	return (status == Pass || status == Fail) && !cluster.Version.mayUnderstate(f.Version) && !c.skippedItsSCP(f)
}

// skippedItsSCP reports whether an SCP decided f, and the scan left SCPs out.
func (c coverage) skippedItsSCP(f *Finding) bool {
	return c.report.Scope.SkipsSCPs && slices.ContainsFunc(f.Evidence.Statements, func(s Citation) bool { return s.Layer == iam.SCP })
}

func (s Scope) covers(p place) bool {
	return s.includes(p.cluster) && slices.ContainsFunc(s.Accounts, func(a Account) bool {
		return a.ID == p.account && (p.region == "" || slices.Contains(a.Regions, p.region))
	})
}

// HasGap reports whether a gap bears on a cluster. An empty region or cluster
// stands for any.
func (r *Report) HasGap(account, region, cluster string) bool {
	return slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Covers(account, region, cluster) })
}

func (r *Report) hasGap(p place) bool { return r.HasGap(p.account, p.region, p.cluster) }

func (r *Report) gapMayAffect(p place, part gap.Part) bool {
	return slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Covers(p.account, p.region, p.cluster) && g.MayAffect(part) })
}

func (v Version) lowerBound() bool {
	return v.Source == karpenter.FromTags || v.Source == karpenter.Assumed
}

// mayUnderstate reports whether v is below an earlier version without being
// proof of a rollback.
func (v Version) mayUnderstate(earlier Version) bool {
	inferred := v.lowerBound() || (v.Source != karpenter.FromFlag && earlier.Source == karpenter.FromFlag)
	return inferred && slices.Compare(v.release(), earlier.release()) < 0
}

// release is the major and minor version, or zeros.
func (v Version) release() []int {
	var major, minor int
	_, _ = fmt.Sscanf(v.Judged, "%d.%d", &major, &minor)
	return []int{major, minor}
}
