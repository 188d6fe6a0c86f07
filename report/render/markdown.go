package render

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// GitHub refuses a comment of over 65,536 characters. The findings get what the
// other sections leave, and the margin is for text that a CI job adds.
const (
	commentLimit = 64_000
	sectionLimit = 4_000
	blockLimit   = 8_000
	textLimit    = 1_500
)

func writeMarkdown(w io.Writer, r *report.Report, failOn report.Severity) error {
	verdict, status := Conclusion(r, failOn)
	icon := map[report.Status]string{report.Pass: "✅", report.Fail: "❌", report.Unknown: "⚠️"}[status]
	head := text.JoinNonEmpty("\n\n",
		"## "+icon+" karpaudit: "+verdict,
		text.JoinNonEmpty(" ", totals(r)+".", escapeInline(qualifiers(r))),
		markdownClusters(clusterRows(r)))

	all, titles := sectionsOf(r), titlesOf(r)
	tail := text.JoinNonEmpty("\n\n",
		titled("### "+titles.resolved, renderWithinLimit(sectionLimit, "\n", mergeClusters(resolvedEntries(r)), markdownListItem)),
		titled("### Gaps: what could not be read or run", renderWithinLimit(sectionLimit, "\n", gapNotices(r), markdownNotice)),
		titled("To allow the reads that were denied, add this to the scanner's policy:", fenced("json", missingPermissions(r))),
		titled("### Warnings", renderWithinLimit(sectionLimit, "\n", warningNotices(r), markdownNotice)),
		collapsed(titles.unchanged, renderWithinLimit(sectionLimit, "\n", mergeClusters(all.unchanged), markdownListItem)),
		collapsed("Waived", renderWithinLimit(sectionLimit, "\n", mergeClusters(all.waived), markdownListItem)),
		collapsed(titles.carried, renderWithinLimit(sectionLimit, "\n", mergeClusters(all.carried), markdownListItem)),
		collapsed("Not checked", renderWithinLimit(sectionLimit, "\n", noteNotices(r), markdownNotice)),
		"<sub>"+escapeInline(scopeLine(r))+"</sub>")

	findings := renderWithinLimit(commentLimit-len(head)-len(tail), "\n\n", mergeClusters(append(all.failed, all.unknown...)), markdownFinding)
	_, err := io.WriteString(w, text.JoinNonEmpty("\n\n", head, findings, tail)+"\n")
	return err
}

// renderWithinLimit renders as many items as fit in limit bytes, and counts the rest.
func renderWithinLimit[T any](limit int, separator string, items []T, render func(T) string) string {
	const overflow = "\n\n_%d more did not fit: see the JSON or HTML report._"
	var blocks []string
	for i, item := range items {
		block := render(item)
		if limit -= len(block) + len(separator); limit < 2*len(overflow) {
			return strings.TrimSpace(strings.Join(blocks, separator) + fmt.Sprintf(overflow, len(items)-i))
		}
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, separator)
}

func markdownClusters(rows []clusterRow) string {
	if len(rows) == 0 {
		return ""
	}
	// If some must be left out, let it be the healthy ones.
	sortWorstFirst(rows)
	return "| Cluster | Account | Region | Nodes | Karpenter | Controller | Result |\n|---|---|---|--:|---|---|---|\n" +
		renderWithinLimit(sectionLimit, "\n", rows, func(row clusterRow) string {
			role := row.Role
			if row.Controller != "" {
				role = codeSpan(role)
			}
			results := lists.Map(row.Results, result.String)
			cells := []string{
				codeSpan(row.Name), escapeInline(row.Account), escapeInline(row.Region), row.Nodes(),
				escapeInline(row.Karpenter), role, strings.Join(results, ", "),
			}
			for i, cell := range cells {
				cells[i] = tableEscapes.Replace(cell)
			}
			return "| " + strings.Join(cells, " | ") + " |"
		})
}

// A table splits its rows before it reads code spans, and honours backslashes.
var tableEscapes = strings.NewReplacer(`\`, `\\`, "|", `\|`)

func markdownFinding(e entry) string {
	term := newTerminal(Options{Width: 100})
	term.evidence(0, e.Finding)
	var fix, resources string
	if e.Fix.Summary != "" {
		fix = "**Fix:** " + escapeInline(text.JoinLines(e.Fix.Summary))
	}
	if len(e.sameCause) == 0 && len(e.Resources) > 0 {
		resources = escapeInline(text.FirstFew(e.Resources, shownResources))
	}
	return text.JoinNonEmpty("\n\n",
		"### "+markdownHeadline(e),
		escapeInline(e.message()),
		fenced("text", strings.TrimLeft(term.String(), "\n")),
		fix,
		fenced("", e.Fix.Snippet),
		collapsed("Statements to add", fenced("json", fixPolicy(e.Fix))),
		collapsed("The same finding in other clusters", renderWithinLimit(sectionLimit, "\n", e.otherClusters, markdownOtherCluster)),
		"<sub>"+text.JoinNonEmpty(" · ", "id "+codeSpan(e.ID), e.footnote(), resources)+"</sub>")
}

func markdownOtherCluster(f *report.Finding) string {
	return "- " + text.JoinNonEmpty(" · ", markdownPlace(f), resourceCount(f), "id "+codeSpan(f.ID))
}

func markdownPlace(f *report.Finding) string {
	var where string
	if f.Cluster != "" {
		where = "in " + codeSpan(f.Cluster)
	}
	if account := text.JoinNonEmpty(", ", f.Account, f.Region); account != "" {
		where = text.JoinNonEmpty(" ", where, "("+escapeInline(account)+")")
	}
	return where
}

func markdownHeadline(e entry) string {
	return text.JoinNonEmpty(" · ", text.JoinNonEmpty(" ", e.label(), codeSpan(e.name()), markdownPlace(e.Finding), e.otherClustersLabel()), e.changeLabel())
}

func markdownListItem(e entry) string {
	others := lists.Map(e.otherClusters, markdownPlace)
	if len(others) == 0 {
		return "- " + markdownHeadline(e) + ". " + escapeInline(e.shortMessage())
	}
	return "- " + markdownHeadline(e) + ". " + escapeInline(e.shortMessage()) + " Also " + text.FirstFew(others, shownPlaces) + "."
}

func markdownNotice(r notice) string {
	return "- " + text.JoinNonEmpty(" · ", escapeInline(r.Text), escapeInline(r.where()))
}

func titled(title, body string) string {
	if body == "" {
		return ""
	}
	return title + "\n\n" + body
}

func collapsed(summary, body string) string {
	if body == "" {
		return ""
	}
	return "<details><summary>" + summary + "</summary>\n\n" + body + "\n\n</details>"
}

// plainWord matches the words that GitHub renders as typed.
var (
	plainWord   = regexp.MustCompile(`^([("']?([\pL\d]+([-'’][\pL\d]+)*|\d+(\.\d+)+\+?|\d\d:\d\d)[.,;:)"'?!]*|[·›…]|)$`)
	punctuation = regexp.MustCompile(`^(\(?)(.+?)([.,;:)]*)$`)
)

// escapeInline makes a sentence safe by setting each word that is not plain as code, which suits
// ARNs and keys. Backslashes would not do: GitHub still links \@name and \#1.
func escapeInline(content string) string {
	words := strings.Split(text.Escape(text.Truncate(strings.TrimSpace(content), textLimit)), " ")
	for i, word := range words {
		if !plainWord.MatchString(word) {
			parts := punctuation.FindStringSubmatch(word)
			words[i] = parts[1] + codeSpan(parts[2]) + parts[3]
		}
	}
	return strings.Join(words, " ")
}

func codeSpan(content string) string {
	content = text.Escape(text.Truncate(content, textLimit))
	if strings.Contains(content, "`") || content == "" {
		content = " " + content + " "
	}
	fence := fenceFor(content, 1)
	return fence + content + fence
}

// fenced sets code as a block. It never cuts code, which someone may copy.
func fenced(language, code string) string {
	if code == "" {
		return ""
	}
	code = text.EscapeLines(code)
	fence := fenceFor(code, 3)
	if block := fence + language + "\n" + code + "\n" + fence; len(block) <= blockLimit {
		return block
	}
	return "_Too long for a comment: see the JSON or HTML report._"
}

// fenceFor returns a run of backticks that text does not hold.
func fenceFor(content string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(content, fence) {
		fence += "`"
	}
	return fence
}
