package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/describe"
)

// How much a person is shown. The JSON report has it all.
const (
	shownCitations = 4
	shownResources = 3
	shownActions   = 6
	shownRefusals  = 2
	shownErrors    = 3
	shownPlaces    = 20
)

func writeTerminal(w io.Writer, r *report.Report, opts Options) error {
	term := newTerminal(opts)
	term.joinSpans(0, 2, span{bold, "karpaudit"}, span{dim, " " + scopeLine(r)})
	term.paragraph(0, plain, qualifiers(r))
	if err := term.clusterTable(clusterRows(r), len(r.Scope.Accounts) > 1); err != nil {
		return err
	}

	all, titles := sectionsOf(r), titlesOf(r)
	for _, e := range mergeClusters(append(all.failed, all.unknown...)) {
		term.finding(e)
	}
	term.shortList(titles.unchanged, all.unchanged)
	term.shortList("Waived", all.waived)
	term.shortList(titles.carried, all.carried)
	term.shortList(titles.resolved, resolvedEntries(r))

	term.notices("Not checked", noteNotices(r))
	term.notices("Warnings", warningNotices(r))
	term.notices("Gaps: what could not be read or run", gapNotices(r))
	if statement := missingPermissions(r); statement != "" {
		term.blank()
		term.paragraph(2, plain, "To allow the reads that were denied, add this to the scanner's policy:")
		term.blank()
		term.code(4, statement)
	}

	verdict, status := Conclusion(r, opts.FailOn)
	term.blank()
	term.paragraph(0, styles[string(status)].bold(), verdict)
	term.paragraph(0, plain, totals(r))
	_, err := io.WriteString(w, term.String())
	return err
}

func (term *terminal) finding(e entry) {
	term.blank()
	term.headline(0, e)
	term.paragraph(2, plain, e.message())
	term.evidence(2, e.Finding)
	if e.Fix.Summary != "" || len(e.Fix.Statements) > 0 {
		term.blank()
		term.labeled(2, span{green.bold(), "Fix: "}, span{plain, cmp.Or(text.JoinLines(e.Fix.Summary), "Add to the role's policy.")})
		term.paragraph(7, plain, fixCommandHint(e.Fix))
	}
	if e.Fix.Snippet != "" {
		term.blank()
		term.code(7, e.Fix.Snippet)
	}
	term.blank()
	if len(e.sameCause) == 0 {
		term.labeled(2, span{dim, "actions    "}, span{dim, text.FirstFew(e.Evidence.Actions, shownActions)})
		term.labeled(2, span{dim, "resources  "}, span{dim, text.FirstFew(e.Resources, shownResources)})
	}
	term.labeled(2, span{dim, "id         "}, span{dim, text.JoinNonEmpty("  ", e.ID, e.footnote())})
	term.otherClusters(2, e)
}

// otherClusters gives each one's ID, which a waiver or `karpaudit explain` needs.
func (term *terminal) otherClusters(indent int, e entry) {
	if len(e.otherClusters) > 0 {
		term.paragraph(indent, plain, "The same finding, with each cluster's own names and counts:")
	}
	for _, f := range e.otherClusters {
		term.joinSpans(indent+2, indent+4, span{dim, f.ID}, span{plain, f.ClusterKey().String()}, span{dim, resourceCount(f)})
	}
}

func fixCommandHint(x report.Fix) string {
	switch len(x.Statements) {
	case 0:
		return ""
	case 1:
		return "Run `karpaudit fix` for the statement to add."
	}
	return fmt.Sprintf("Run `karpaudit fix` for the %d statements to add.", len(x.Statements))
}

func (term *terminal) headline(indent int, e entry) {
	term.joinSpans(indent, indent+2, span{styles[kindOf(e.Finding)].bold(), e.label()}, span{bold, e.name()}, span{yellow, strings.ToUpper(e.changeLabel())},
		span{plain, " " + e.ClusterKey().String()}, span{plain, e.otherClustersLabel()})
}

// evidence writes the statements that decided, then hints and refusals.
func (term *terminal) evidence(indent int, f *report.Finding) {
	citations := f.Evidence.Statements
	for _, c := range citations[:min(len(citations), shownCitations)] {
		term.blank()
		term.joinSpans(indent, indent, span{cyan, describe.Path(c, f.Role)}, span{plain, describe.Effect(c, f.Evidence.Actions)})
		term.tests(indent+2, c.Tests, false)
		if len(c.Tests) > 0 {
			term.labeled(indent+2, span{dim, "on "}, span{dim, describe.SampleResource(c)})
		}
	}
	if more := len(citations) - shownCitations; more > 0 {
		term.blank()
		term.paragraph(indent, dim, fmt.Sprintf("And %d more: see --format json or html.", more))
	}
	if len(f.Evidence.Hints)+len(f.Evidence.Refusals) > 0 {
		term.blank()
	}
	for _, hint := range f.Evidence.Hints[:min(len(f.Evidence.Hints), shownCitations)] {
		term.labeled(indent, span{yellow.bold(), "Hint: "}, span{plain, hint})
	}
	for _, refusal := range f.Evidence.Refusals[:min(len(f.Evidence.Refusals), shownRefusals)] {
		term.labeled(indent, span{bold, "CloudTrail: "}, span{plain, describe.Refusal(refusal)})
	}
}

// shortList lists findings that need no action now.
func (term *terminal) shortList(title string, entries []entry) {
	if len(entries) == 0 {
		return
	}
	term.heading(title)
	for _, e := range mergeClusters(entries) {
		term.headline(2, e)
		term.paragraph(4, plain, e.shortMessage())
		term.paragraph(4, dim, "id "+text.JoinNonEmpty("  ", e.ID, e.footnote()))
		term.otherClusters(4, e)
	}
}

func (term *terminal) notices(title string, notices []notice) {
	if len(notices) == 0 {
		return
	}
	term.heading(title)
	for _, r := range notices {
		term.labeled(2, span{dim, "• "}, span{plain, r.Text})
		term.paragraph(4, dim, r.where())
	}
}
