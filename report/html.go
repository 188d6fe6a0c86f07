package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"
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

// openFindings is how many findings start unfolded.
const openFindings = 10

type page struct {
	Policy                        string
	Style                         template.CSS
	Script                        template.JS
	Tool                          string
	Scope, Basis, Verdict, Totals string
	Status                        Status
	Clusters                      []pageCluster
	Kinds                         []result
	Sections                      []pageSection
	Gaps, Warnings, Notes         []remark
	Permissions                   string
	Rules                         []Rule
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
	*Finding
	Open                      bool
	Kind, Label, Name, Place  string
	Novelty, Remark, Sentence string
	Why, Waiver, Policy       string
	Citations                 []pageCitation
	Refusals                  []string
	// Folded holds the findings that share this one's doubt.
	Folded []*Finding
	// ResourceList is one text, since 10,000 elements would slow the page.
	ResourceList string
}

type pageCitation struct {
	Path, Predicate, Sample string
	Tests                   []pageTest
}

type pageTest struct{ Operator, Key, Wants, Found, Outcome string }

func (r *Report) writeHTML(w io.Writer) error {
	// The text is passed through printableCode below, and the hashes must match.
	style, script := printableCode(pageStyle), printableCode(pageScript)
	p := page{
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; " +
			"style-src " + hashSource(style) + "; script-src " + hashSource(script),
		Style:  template.CSS(style), //nolint:gosec // An embedded file.
		Script: template.JS(script), //nolint:gosec // An embedded file.
		Tool:   join(" ", "karpaudit", r.ToolVersion),
		Scope:  r.scopeLine(), Basis: r.basis(), Totals: r.totals(),
		Gaps: r.gapRemarks(), Warnings: r.warningRemarks(), Notes: r.noteRemarks(),
		Permissions: r.missingPermissions(),
		Rules:       r.Rules,
	}
	p.Verdict, p.Status = r.verdict()
	for _, row := range r.overview() {
		p.Clusters = append(p.Clusters, pageCluster{row, row.place().String()})
	}
	// The table scrolls, and must not hide a broken cluster below healthy ones.
	slices.SortStableFunc(p.Clusters, func(a, b pageCluster) int { return b.urgency() - a.urgency() })
	p.Sections, p.Kinds = r.pageSections()

	var out strings.Builder
	if err := pageTemplate().Execute(&out, p); err != nil {
		return err
	}
	_, err := io.WriteString(w, printableCode(out.String())+"\n")
	return err
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// pageSections returns the findings, and the count of each kind for the filter.
func (r *Report) pageSections() ([]pageSection, []result) {
	var sections []pageSection
	counts := map[string]int{}
	add := func(title string, open int, entries []entry) {
		section := pageSection{Title: title}
		for i, e := range entries {
			f := r.pageFinding(e)
			f.Open = i < open
			section.Findings = append(section.Findings, f)
			counts[f.Kind] += 1 + len(e.folded)
		}
		if len(entries) > 0 {
			sections = append(sections, section)
		}
	}
	d, titles := r.digest(), r.headings()
	add("Findings", openFindings, slices.Concat(d.failed, d.unknown))
	add(titles.known, 0, d.known)
	add("Waived", 0, d.waived)
	add(titles.carried, 0, d.carried)
	add(titles.resolved, 0, r.resolvedEntries())
	return sections, tally(counts)
}

func (r *Report) pageFinding(e entry) pageFinding {
	f := pageFinding{
		Finding: e.Finding, Folded: e.folded,
		Kind: e.kind(), Label: e.label(), Name: e.name(), Place: e.place().String(),
		Novelty: e.novelty(), Remark: e.remark(), Sentence: e.message(),
		Policy: e.Fix.policy(), ResourceList: strings.Join(e.Resources, "\n"),
	}
	if len(e.folded) == 0 {
		f.Why = prose(r.rule(e.Rule).Description)
	} else {
		f.Folded = slices.Insert(slices.Clone(e.folded), 0, e.Finding)
	}
	if e.Status == Waived {
		f.Waiver = e.Waiver.sentence()
	}
	for _, c := range e.Evidence.Statements {
		citation := pageCitation{Path: c.path(e.Role), Predicate: c.predicate(e.Evidence.Actions), Sample: c.sample()}
		for _, t := range c.Tests {
			citation.Tests = append(citation.Tests, pageTest{t.Operator, t.Key, t.wants(), t.found(), string(t.Outcome)})
		}
		f.Citations = append(f.Citations, citation)
	}
	for _, refusal := range e.Evidence.Refusals {
		f.Refusals = append(f.Refusals, refusal.sentence())
	}
	return f
}
