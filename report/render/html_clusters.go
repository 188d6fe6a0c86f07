package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

// figure is one of the numbers at the top of the page. Tone is its colour's class.
type figure struct{ Value, Caption, Tone string }

func figures(r *report.Report, rows []clusterRow, failOn report.Severity) []figure {
	broken := len(lists.Filter(rows, func(row clusterRow) bool { return row.worstFailure.Rank() >= failOn.Rank() }))
	checked := len(lists.Filter(rows, clusterRow.isFullyChecked))
	read, accounts := accountsRead(r)
	outOf := func(n, total int) string { return fmt.Sprintf("%d of %d", n, total) }
	toneIf := func(bad bool, tone string) string {
		if bad {
			return tone
		}
		return "neutral"
	}
	return []figure{
		{outOf(broken, len(rows)), "clusters broken (" + string(failOn) + " or worse)", toneIf(broken > 0, "fail")},
		{outOf(checked, len(rows)), "clusters fully checked", toneIf(checked < len(rows), "unknown")},
		{outOf(read, accounts), "accounts read", toneIf(read < accounts, "unknown")},
	}
}

// accountsRead counts those in which some region was listed, and all that the scan
// tried. One that could not be entered may be known only from its gap.
func accountsRead(r *report.Report) (read, total int) {
	ids := lists.Map(r.Gaps, func(g report.Gap) string { return g.Account })
	for _, account := range r.Scope.Accounts {
		ids = append(ids, account.ID)
		if len(account.Regions) > 0 {
			read++
		}
	}
	return read, len(lists.Names(ids))
}

// pageCluster is a row of the table, with what a click on it shows.
type pageCluster struct {
	clusterRow
	Place string
	// WorstUnknown is the highest severity that an unknown finding would have if it failed.
	WorstUnknown report.Severity
	Outcomes     []ruleOutcome
	// NotChecked holds the gaps and notes that bear on the cluster.
	NotChecked []notice
}

// ruleOutcome is the rules that had one outcome on a cluster.
type ruleOutcome struct {
	Label, Tone string
	Rules       []string
}

func pageClusters(r *report.Report, rows []clusterRow) []pageCluster {
	findings := findingsByCluster(r)
	notes := map[report.ClusterKey][]notice{}
	for _, n := range r.NotChecked {
		notes[n.ClusterKey()] = append(notes[n.ClusterKey()], notice{Text: n.Message})
	}
	return lists.Map(rows, func(row clusterRow) pageCluster {
		key := row.ClusterKey()
		gaps := lists.Filter(r.Gaps, func(g report.Gap) bool { return g.Covers(key.Account, key.Region, key.Cluster) })
		notChecked := noticesOfGaps(r, withFewErrors(gaps))
		for _, scope := range slices.Compact([]report.ClusterKey{key, {Account: key.Account, Region: key.Region}, {Account: key.Account}, {}}) {
			notChecked = append(notChecked, notes[scope]...)
		}
		return pageCluster{
			clusterRow: row, Place: key.String(), WorstUnknown: row.worstUnknown,
			Outcomes: ruleOutcomes(r, row.Cluster, findings[key]), NotChecked: notChecked,
		}
	})
}

func ruleOutcomes(r *report.Report, c *report.Cluster, findings []*report.Finding) []ruleOutcome {
	// Cluster.Checks knows nothing of waivers, so a rule's findings come first.
	ofFindings := map[string]report.Status{}
	for _, status := range []report.Status{report.Waived, report.Unknown, report.Fail} {
		for _, f := range findings {
			if f.Status == status && f.Change != report.Carried {
				ofFindings[f.Rule] = status
			}
		}
	}
	rules := map[report.Status][]string{}
	for _, rule := range r.Rules {
		status := cmp.Or(ofFindings[rule.ID], c.Checks[rule.ID])
		rules[status] = append(rules[status], rule.ID)
	}
	return lists.Filter([]ruleOutcome{
		{"Failed", "fail", rules[report.Fail]},
		{"Unknown", "unknown", rules[report.Unknown]},
		{"Waived", "waived", rules[report.Waived]},
		{"Passed", "pass", rules[report.Pass]},
		{"No result", "neutral", rules[""]},
	}, func(outcome ruleOutcome) bool { return len(outcome.Rules) > 0 })
}
