package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// Waivers is the content of a waiver file.
type Waivers []Waiver

// Waiver accepts a rule's findings until a date. Account, Region, Cluster and
// ID narrow it where they are set.
type Waiver struct {
	Rule    string
	Account string
	Region  string
	// Cluster may hold the wildcards * and ?.
	Cluster string
	ID      string
	Reason  string
	Owner   string
	// Expires is the last day, in UTC, on which the waiver holds: YYYY-MM-DD.
	Expires string
	// Line is where the waiver starts in its file.
	Line int
}

// Check returns an error if a waiver names a rule that is not among rules.
func (ws Waivers) Check(rules []string) error {
	for _, w := range ws {
		if !slices.Contains(rules, w.Rule) {
			return fmt.Errorf("line %d: no rule is named %q: %s", w.Line, w.Rule,
				cmp.Or(text.DidYouMean(w.Rule, rules), "see `karpaudit rules list`"))
		}
	}
	return nil
}

// Waive marks the findings that a waiver in force covers, and warns of expired
// and unused waivers. Call it before a comparison.
func (r *Report) Waive(ws Waivers, now time.Time) error {
	if err := ws.Check(lists.Map(r.Rules, func(rule Rule) string { return rule.ID })); err != nil {
		return err
	}
	for _, w := range ws {
		name := fmt.Sprintf("The waiver of %s on line %d", w.Rule, w.Line)
		if w.Owner != "" {
			name += " (owner: " + text.JoinLines(w.Owner) + ")"
		}
		if expired(w.Expires, now) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s expired on %s: renew or remove it.", name, w.Expires))
			continue
		}
		r.Waivers = append(r.Waivers, w)
		used := slices.ContainsFunc(r.Findings, func(f Finding) bool { return w.covers(&f) })
		if !used && !w.mayCoverClustersOutside(r.Scope) {
			r.Warnings = append(r.Warnings, name+r.whyUnused(w))
		}
	}
	for i := range r.Findings {
		r.Waivers.apply(&r.Findings[i])
	}
	r.Finish()
	return nil
}

// mayCoverClustersOutside reports whether the waiver may be meant for a cluster that the scan's filter left out.
func (w Waiver) mayCoverClustersOutside(scope Scope) bool {
	return w.Cluster != "" && !scope.includes(w.Cluster)
}

// whyUnused must not invite deleting a waiver whose finding the scan could not see.
func (r *Report) whyUnused(w Waiver) string {
	inScope := slices.ContainsFunc(r.Scope.Accounts, func(a Account) bool {
		return matchesIfSet(w.Account, a.ID) && (w.Region == "" || slices.Contains(a.Regions, w.Region))
	})
	gapMayHideOne := slices.ContainsFunc(r.Gaps, func(g Gap) bool {
		return g.Covers(w.Account, w.Region, "") && (g.Cluster == "" || w.coversCluster(g.Cluster))
	})
	parts := lists.Filter(r.Findings, func(f Finding) bool { return w.ID != "" && f.SplitFrom == w.ID })
	switch {
	case len(parts) > 0:
		described := lists.Map(parts, func(f Finding) string { return fmt.Sprintf("%s (%s)", f.ID, strings.Join(f.Evidence.Actions, ", ")) })
		return " no longer matches: its id stood for several faults, and each now has its own. Waive those that you accept: " +
			text.List(described, "and") + "."
	case gapMayHideOne:
		return " matches no finding, but a gap could hide one."
	case !inScope:
		return " is unused here: this scan did not cover " + text.JoinNonEmpty("/", w.Account, w.Region) + "."
	}
	return " is unused: it matches no finding of this scan."
}

// apply gives f the longest-lasting waiver that covers it, in place of any that it had.
func (ws Waivers) apply(f *Finding) {
	f.Status, f.Waiver = f.StatusBeforeWaiver(), Exemption{}
	for _, w := range ws {
		if w.covers(f) && w.Expires > f.Waiver.Expires {
			f.Waiver = Exemption{Reason: w.Reason, Owner: w.Owner, Expires: w.Expires, Covers: f.StatusBeforeWaiver()}
			f.Status = Waived
		}
	}
}

func matchesIfSet(want, got string) bool { return want == "" || want == got }

func (w Waiver) covers(f *Finding) bool {
	return w.names(f) && matchesIfSet(w.Account, f.Account) && matchesIfSet(w.Region, f.Region) && w.coversCluster(f.Cluster)
}

// names reports whether the waiver's rule and ID are those of f or of its alias.
// Whoever waives a whole rule has not accepted another rule's critical findings.
func (w Waiver) names(f *Finding) bool {
	switch w.Rule {
	case f.Rule:
		return matchesIfSet(w.ID, f.ID)
	case f.Alias.Rule:
		return w.ID == f.Alias.ID || (w.ID == "" && f.Severity != Critical)
	}
	return false
}

func (w Waiver) coversCluster(name string) bool { return w.Cluster == "" || iam.Match(w.Cluster, name) }

// expired relies on ISO dates sorting as text.
func expired(lastDay string, now time.Time) bool { return now.UTC().Format(time.DateOnly) > lastDay }
