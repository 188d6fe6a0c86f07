package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/karpaudit/karpaudit/report"
)

// These keep a message within SNS's 256 KiB at four bytes a character.
const (
	maxEntries    = 30
	maxLineLength = 400
)

// news is what one notification says.
type news struct {
	// findings are ordered worst first.
	findings []report.Finding
	// gaps are those of the accounts whose scan turned incomplete.
	gaps []report.Gap
}

func (n *news) add(a *account, known told) {
	for _, f := range a.report.Findings {
		if known.lacks(&f, a.report) {
			n.findings = append(n.findings, f)
		}
	}
	slices.SortStableFunc(n.findings, func(a, b report.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	if known.Incomplete {
		return
	}
	n.gaps = append(n.gaps, a.report.Gaps...)
}

// worst is for subscriptions to filter on.
func (n *news) worst() string {
	if len(n.findings) == 0 {
		return "incomplete"
	}
	return string(n.findings[0].Severity)
}

// subject holds nothing from an account, since SNS refuses most characters there.
func (n *news) subject() string {
	var parts []string
	if count := len(n.findings); count == 1 {
		parts = append(parts, "1 new finding ("+n.worst()+")")
	} else if count > 1 {
		parts = append(parts, fmt.Sprintf("%d new findings (worst: %s)", count, n.worst()))
	}
	if len(n.gaps) > 0 {
		parts = append(parts, "the scan turned incomplete")
	}
	return "karpaudit: " + strings.Join(parts, "; ")
}

func (n *news) body(reports *Location) string {
	var b strings.Builder
	line := func(format string, args ...any) {
		fmt.Fprintf(&b, "%.*s\n", maxLineLength, strings.Map(printable, fmt.Sprintf(format, args...)))
	}
	for _, f := range n.findings[:min(len(n.findings), maxEntries)] {
		line("%s %s (%s)  %s", strings.ToUpper(string(f.Severity)), f.Rule, f.Status, words(f.Cluster, f.Account, f.Region))
		line("  %s", f.Message)
		if f.Fix.Summary != "" {
			line("  Fix: %s", f.Fix.Summary)
		}
		line("  ID: %s", f.ID)
		line("")
	}
	if more := len(n.findings) - maxEntries; more > 0 {
		line("And %d more.", more)
	}
	if len(n.gaps) > 0 {
		line("Could not read:")
	}
	for _, g := range n.gaps[:min(len(n.gaps), maxEntries)] {
		line("  %s: %s", words(cmp.Or(g.Account, "every account"), g.Region, g.Cluster, g.Operation), g.Error)
	}
	if more := len(n.gaps) - maxEntries; more > 0 {
		line("  and %d more", more)
	}
	if reports != nil {
		line("Full reports: %s/", reports.Join("latest"))
	}
	return b.String()
}

func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// printable keeps a tag from forging lines of the message.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}
