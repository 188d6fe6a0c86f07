package report

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Finish puts everything in a fixed order, drops duplicates and computes the
// totals. It may be called again after any change.
func (r *Report) Finish() {
	r.SchemaVersion = SchemaVersion
	r.sort()
	r.Complete = len(r.Gaps) == 0

	clusters := r.clustersByKey()
	for i := range r.Findings {
		f := &r.Findings[i]
		if c := clusters[f.ClusterKey()]; c != nil {
			f.Version = cmp.Or(f.Version, c.Version)
		}
	}
	r.count()
}

// Rule describes the rule with the given ID. That of a carried finding may not
// have run, and then has its ID for a title.
func (r *Report) Rule(id string) Rule {
	rule, _ := lists.Find(r.Rules, func(rule Rule) bool { return rule.ID == id })
	rule.Title = cmp.Or(rule.Title, id)
	return rule
}

func (r *Report) count() {
	s := Summary{Clusters: len(r.Clusters), Resolved: len(r.Resolved)}
	passed := map[string]int{}
	for _, c := range r.Clusters {
		s.Instances += c.Instances
		for rule, status := range c.Checks {
			if status == Pass {
				passed[rule]++
				s.Passed++
			}
		}
	}
	for i := range r.Rules {
		r.Rules[i].Passed = passed[r.Rules[i].ID]
	}
	for _, f := range r.Findings {
		switch {
		case f.Change == Carried:
			s.Carried++
		case f.Status == Waived:
			s.Waived++
		case f.Status == Unknown:
			s.Unknown++
		default:
			s.Failed++
			if f.Change == New || f.Change == Wider {
				s.New++
			}
		}
	}
	r.Summary = s
}

func (r *Report) sort() {
	r.Scope.Clusters = lists.Set(r.Scope.Clusters)
	slices.SortFunc(r.Scope.Accounts, func(a, b Account) int { return cmp.Compare(a.ID, b.ID) })
	for i := range r.Scope.Accounts {
		r.Scope.Accounts[i].Regions = lists.Set(r.Scope.Accounts[i].Regions)
	}
	slices.SortFunc(r.Clusters, func(a, b Cluster) int { return a.ClusterKey().compare(b.ClusterKey()) })
	for i := range r.Clusters {
		r.Clusters[i].NodeRoles = lists.Set(r.Clusters[i].NodeRoles)
	}
	sortFindings(r.Findings)
	sortFindings(r.Resolved)
	r.Gaps = gap.Merge(r.Gaps)
	r.NotChecked = sortedUnique(r.NotChecked, func(a, b Note) int {
		return cmp.Or(a.ClusterKey().compare(b.ClusterKey()), cmp.Compare(a.Message, b.Message))
	})
	r.Warnings = lists.Set(r.Warnings)
	slices.SortFunc(r.Rules, func(a, b Rule) int { return cmp.Compare(a.ID, b.ID) })
}

func sortFindings(findings []Finding) {
	for i := range findings {
		findings[i].Resources = lists.Set(findings[i].Resources)
		findings[i].Evidence.sort()
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
			cmp.Compare(statusOrder(a.Status), statusOrder(b.Status)),
			a.ClusterKey().compare(b.ClusterKey()),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.ID, b.ID))
	})
}

func (e *Evidence) sort() {
	e.Actions = lists.Set(e.Actions)
	e.Hints = lists.Set(e.Hints)
	e.Refusals = sortedUnique(e.Refusals, func(a, b Refusal) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Object, b.Object))
	})
	e.Statements = slices.SortedStableFunc(slices.Values(e.Statements), func(a, b Citation) int {
		return cmp.Or(cmp.Compare(a.Layer, b.Layer), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Policy, b.Policy),
			cmp.Compare(a.Statement, b.Statement), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Resource, b.Resource))
	})
}

func statusOrder(s Status) int { return slices.Index([]Status{Fail, Unknown, Waived}, s) }

// sortedUnique returns the distinct items in order. It copies, since findings may share
// a list with each other or with the snapshot.
func sortedUnique[T comparable](items []T, compare func(a, b T) int) []T {
	items = slices.Clone(items)
	slices.SortFunc(items, compare)
	return slices.Compact(items)
}
