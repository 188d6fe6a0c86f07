package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// These keep a message within SNS's 256 KiB at four bytes a character.
const (
	maxEntries    = 30
	maxLineLength = 400
)

// notification is what one message says.
type notification struct {
	// findings are ordered worst first.
	findings []report.Finding
	// gaps are those of the accounts whose scan turned incomplete.
	gaps []report.Gap
}

func (n *notification) add(a *account, known announced) {
	for _, f := range a.report.Findings {
		if known.isNew(&f, a.report) {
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
func (n *notification) worst() string {
	if len(n.findings) == 0 {
		return "incomplete"
	}
	return string(n.findings[0].Severity)
}

// subject holds nothing from an account, since SNS refuses most characters there.
func (n *notification) subject() string {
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

func (n *notification) body(reports *Location) string {
	var b strings.Builder
	// Escaping keeps a tag from forging lines of the message.
	line := func(format string, args ...any) {
		fmt.Fprintf(&b, "%.*s\n", maxLineLength, text.Escape(fmt.Sprintf(format, args...)))
	}
	for _, f := range n.findings[:min(len(n.findings), maxEntries)] {
		line("%s %s (%s)  %s", strings.ToUpper(string(f.Severity)), f.Rule, f.Status, text.JoinNonEmpty(" ", f.Cluster, f.Account, f.Region))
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
		line("  %s: %s", text.JoinNonEmpty(" ", cmp.Or(g.Account, "every account"), g.Region, g.Cluster, g.Operation), g.Error)
	}
	if more := len(n.gaps) - maxEntries; more > 0 {
		line("  and %d more", more)
	}
	if reports != nil {
		line("Full reports: %s/", reports.Join("latest"))
	}
	return b.String()
}
