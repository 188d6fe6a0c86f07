package report

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
)

// Finish puts everything in a fixed order, drops duplicates and computes the
// totals. It may be called again after any change.
func (r *Report) Finish() {
	r.SchemaVersion = SchemaVersion
	r.sort()
	r.Complete = len(r.Gaps) == 0

	clusters := r.clustersByPlace()
	for i := range r.Findings {
		f := &r.Findings[i]
		if c := clusters[f.place()]; c != nil {
			f.Version = cmp.Or(f.Version, c.Version)
		}
	}
	r.count()
}

func (r *Report) clustersByPlace() map[place]*Cluster {
	clusters := make(map[place]*Cluster, len(r.Clusters))
	for i := range r.Clusters {
		clusters[r.Clusters[i].place()] = &r.Clusters[i]
	}
	return clusters
}

// rule describes the rule with the given ID. That of a carried finding may not
// have run, and then has its ID for a title.
func (r *Report) rule(id string) Rule {
	var rule Rule
	if i := slices.IndexFunc(r.Rules, func(rule Rule) bool { return rule.ID == id }); i >= 0 {
		rule = r.Rules[i]
	}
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
	r.Scope.Clusters = set(r.Scope.Clusters)
	slices.SortFunc(r.Scope.Accounts, func(a, b Account) int { return cmp.Compare(a.ID, b.ID) })
	for i := range r.Scope.Accounts {
		r.Scope.Accounts[i].Regions = set(r.Scope.Accounts[i].Regions)
	}
	slices.SortFunc(r.Clusters, func(a, b Cluster) int { return a.place().compare(b.place()) })
	for i := range r.Clusters {
		r.Clusters[i].NodeRoles = set(r.Clusters[i].NodeRoles)
	}
	sortFindings(r.Findings)
	sortFindings(r.Resolved)
	r.Gaps = gap.Merge(r.Gaps)
	r.NotChecked = setFunc(r.NotChecked, func(a, b Note) int {
		return cmp.Or(a.place().compare(b.place()), cmp.Compare(a.Message, b.Message))
	})
	r.Warnings = set(r.Warnings)
	slices.SortFunc(r.Rules, func(a, b Rule) int { return cmp.Compare(a.ID, b.ID) })
}

func sortFindings(findings []Finding) {
	for i := range findings {
		findings[i].Resources = set(findings[i].Resources)
		findings[i].Evidence.sort()
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
			cmp.Compare(statusOrder(a.Status), statusOrder(b.Status)),
			a.place().compare(b.place()),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.ID, b.ID))
	})
}

func (e *Evidence) sort() {
	e.Actions = set(e.Actions)
	e.Hints = set(e.Hints)
	e.Refusals = setFunc(e.Refusals, func(a, b Refusal) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Code, b.Code))
	})
	e.Statements = slices.SortedStableFunc(slices.Values(e.Statements), func(a, b Citation) int {
		return cmp.Or(cmp.Compare(a.Layer, b.Layer), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Policy, b.Policy),
			cmp.Compare(a.Statement, b.Statement), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Resource, b.Resource))
	})
}

func statusOrder(s Status) int { return slices.Index([]Status{Fail, Unknown, Waived}, s) }

// set returns the distinct items in order. It copies, since findings may share
// a list with each other or with the snapshot.
func set[T cmp.Ordered](items []T) []T { return setFunc(items, cmp.Compare[T]) }

func setFunc[T comparable](items []T, compare func(a, b T) int) []T {
	items = slices.Clone(items)
	slices.SortFunc(items, compare)
	return slices.Compact(items)
}
