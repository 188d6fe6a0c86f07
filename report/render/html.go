package render

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

var (
	//go:embed assets/page.html
	pageSource string
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/page.js
	pageScript string

	pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageSource)) })
)

// expandedFindings is how many findings start expanded.
const expandedFindings = 10

type page struct {
	Policy                                string
	Style                                 template.CSS
	Script                                template.JS
	Tool                                  string
	Scope, Qualifiers, Conclusion, Totals string
	Status                                report.Status
	Clusters                              []pageCluster
	Kinds                                 []result
	Sections                              []pageSection
	Gaps, Warnings, Notes                 []notice
	Permissions                           string
	Rules                                 []report.Rule
}

type pageCluster struct {
	clusterRow
	Place string
}

func (c pageCluster) urgency() int {
	return slices.Index([]string{"low", "carried", "not checked", "incomplete", "unknown", "medium", "high", "critical"}, c.Results[0].Kind)
}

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
	Citations                      []pageCitation
	Refusals                       []string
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

func writeHTML(w io.Writer, r *report.Report) error {
	// The text is passed through text.EscapeLines below, and the hashes must match.
	style, script := text.EscapeLines(pageStyle), text.EscapeLines(pageScript)
	p := page{
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; " +
			"style-src " + hashSource(style) + "; script-src " + hashSource(script),
		Style:  template.CSS(style), //nolint:gosec // An embedded file.
		Script: template.JS(script), //nolint:gosec // An embedded file.
		Tool:   text.JoinNonEmpty(" ", "karpaudit", r.ToolVersion),
		Scope:  scopeLine(r), Qualifiers: qualifiers(r), Totals: totals(r),
		Gaps: gapNotices(r), Warnings: warningNotices(r), Notes: noteNotices(r),
		Permissions: missingPermissions(r),
		Rules:       r.Rules,
	}
	p.Conclusion, p.Status = conclusion(r)
	for _, row := range clusterRows(r) {
		p.Clusters = append(p.Clusters, pageCluster{row, row.ClusterKey().String()})
	}
	// The table scrolls, and must not hide a broken cluster below healthy ones.
	slices.SortStableFunc(p.Clusters, func(a, b pageCluster) int { return b.urgency() - a.urgency() })
	p.Sections, p.Kinds = pageSections(r)

	var out strings.Builder
	if err := pageTemplate().Execute(&out, p); err != nil {
		return err
	}
	_, err := io.WriteString(w, text.EscapeLines(out.String())+"\n")
	return err
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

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
			counts[f.Kind] += 1 + len(e.sameCause)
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
	}
	if len(e.sameCause) == 0 {
		f.Why = text.JoinLines(r.Rule(e.Rule).Description)
		f.Controls = r.Rule(e.Rule).ControlList()
	} else {
		f.SameCause = slices.Insert(slices.Clone(e.sameCause), 0, e.Finding)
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
