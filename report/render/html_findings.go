package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// expandedFindings is how many findings start expanded.
const expandedFindings = 10

type pageSection struct {
	Title    string
	Findings []pageFinding
}

type pageFinding struct {
	*report.Finding
	Open                           bool
	Kind, Label, Name, Place       string
	ChangeLabel, Footnote, Summary string
	Why, Controls, Waiver, Policy  string
	// Since is the day on which it was first seen.
	Since string
	// Count is how many findings the entry stands for.
	Count     int
	Citations []pageCitation
	Refusals  []string
	// SameCause holds the findings that share this one's cause of being unknown.
	SameCause []*report.Finding
	// ResourceList is one text, since 10,000 elements would slow the page.
	ResourceList string
}

type pageCitation struct {
	Path, Effect, Sample string
	Tests                []pageTest
}

type pageTest struct{ Operator, Key, Wants, Found, Outcome string }

// pageSections returns the findings, and the count of each kind for the filter.
func pageSections(r *report.Report) ([]pageSection, []result) {
	var sections []pageSection
	counts := map[string]int{}
	add := func(title string, open int, entries []entry) {
		section := pageSection{Title: title}
		for i, e := range entries {
			f := newPageFinding(r, e)
			f.Open = i < open
			section.Findings = append(section.Findings, f)
			counts[f.Kind] += f.Count
		}
		if len(entries) > 0 {
			sections = append(sections, section)
		}
	}
	all, titles := sectionsOf(r), titlesOf(r)
	add("Findings", expandedFindings, slices.Concat(all.failed, all.unknown))
	add(titles.unchanged, 0, all.unchanged)
	add("Waived", 0, all.waived)
	add(titles.carried, 0, all.carried)
	add(titles.resolved, 0, resolvedEntries(r))
	return sections, orderCounts(counts)
}

func newPageFinding(r *report.Report, e entry) pageFinding {
	f := pageFinding{
		Finding: e.Finding, SameCause: e.sameCause,
		Kind: kindOf(e.Finding), Label: e.label(), Name: e.name(), Place: e.ClusterKey().String(),
		ChangeLabel: e.changeLabel(), Footnote: e.footnote(), Summary: e.message(),
		Policy: fixPolicy(e.Fix), ResourceList: strings.Join(e.Resources, "\n"),
		Since: cmp.Or(e.FirstSeen, r.ScannedAt).UTC().Format(time.DateOnly), Count: 1 + len(e.sameCause),
	}
	switch f.Kind {
	case string(report.Resolved):
		f.Summary = e.shortMessage()
	case string(report.Waived), string(report.Carried):
		f.ChangeLabel = f.Kind
	case string(report.Unknown):
		f.Label += ", " + string(e.Severity) + " if it fails"
	}
	if len(e.sameCause) == 0 {
		f.Why = text.JoinLines(r.Rule(e.Rule).Description)
		f.Controls = r.Rule(e.Rule).ControlList()
	} else {
		f.SameCause = slices.Concat([]*report.Finding{e.Finding}, e.sameCause)
	}
	if e.Status == report.Waived {
		f.Waiver = describe.Waiver(e.Waiver)
	}
	for _, c := range e.Evidence.Statements {
		citation := pageCitation{Path: describe.Path(c, e.Role), Effect: describe.Effect(c, e.Evidence.Actions), Sample: describe.SampleResource(c)}
		for _, t := range c.Tests {
			citation.Tests = append(citation.Tests, pageTest{t.Operator, t.Key, describe.Wanted(t), describe.Found(t), string(t.Outcome)})
		}
		f.Citations = append(f.Citations, citation)
	}
	for _, refusal := range e.Evidence.Refusals {
		f.Refusals = append(f.Refusals, describe.Refusal(refusal))
	}
	return f
}
