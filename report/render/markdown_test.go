package render

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

// withoutCode drops code spans and fenced blocks: each ends at the next run of
// as many backticks as opened it.
func withoutCode(markdown string) string {
	var content strings.Builder
	for open := 0; markdown != ""; {
		run := len(markdown) - len(strings.TrimLeft(markdown, "`"))
		switch {
		case run == 0 && open == 0:
			content.WriteByte(markdown[0])
		case open == 0:
			open = run
		case run == open:
			open = 0
		}
		markdown = markdown[max(run, 1):]
	}
	return content.String()
}

func TestTagsStayTextInMarkdown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		out := rendered(t, reporttest.WithTextEverywhere(tagValue().Draw(t, "tag")), Markdown, Options{})
		content := withoutCode(out)
		for markup, want := range map[string]int{"<b>": 0, "@": 0, "#1": 0, "](": 0, `\`: 0, "</details>": 3, "|": 32, "</sub>": 2} {
			if got := strings.Count(content, markup); got != want {
				t.Fatalf("%q stands outside code %d times, want %d:\n%s", markup, got, want, out)
			}
		}
	})
}

func TestMarkdownFitsInAComment(t *testing.T) {
	crowded := reporttest.ManyFindings(3000)
	for i := range 2000 {
		crowded.Gaps = append(crowded.Gaps, report.Gap{Operation: fmt.Sprint("ec2:Describe", i), Error: "denied", Denied: i < 50})
		crowded.Warnings = append(crowded.Warnings, fmt.Sprint("Warning ", i))
	}
	crowded.Finish()
	for _, r := range []*report.Report{crowded, reporttest.Scan(reporttest.CannotTerminate(10_000)), reporttest.WithTextEverywhere(strings.Repeat("` @", 30_000))} {
		out := rendered(t, r, Markdown, Options{})
		if len(out) > 65_536 || !strings.Contains(out, "### CRITICAL") {
			t.Errorf("%d bytes, with %d findings", len(out), strings.Count(out, "### CRITICAL"))
		}
	}
	out := rendered(t, crowded, Markdown, Options{})
	if left := fmt.Sprintf("_%d more did not fit", 3000-strings.Count(out, "### CRITICAL")); !strings.Contains(out, left) || !strings.Contains(out, "### Gaps") {
		t.Errorf("the comment lacks its gaps or %q", left)
	}
}

func TestTheMarkAgreesWithTheExitCode(t *testing.T) {
	marks := map[int]string{report.ExitClean: "## ✅", report.ExitFailed: "## ❌", report.ExitIncomplete: "## ⚠️"}
	for _, severity := range report.Severities() {
		for _, status := range []report.Status{report.Fail, report.Unknown} {
			scan := func() *report.Report {
				return reporttest.Scan(reporttest.Finding("cannot-tag", severity, status, "prod", "Denied."))
			}
			unchanged := scan()
			unchanged.CompareLive(scan())
			for _, r := range []*report.Report{scan(), unchanged, reporttest.WithClusterGap(scan(), "prod")} {
				for _, failOn := range report.Severities() {
					heading, _, _ := strings.Cut(rendered(t, r, Markdown, Options{FailOn: failOn}), "\n")
					if !strings.HasPrefix(heading, marks[r.ExitCode(failOn)]) {
						t.Errorf("%s %s with --fail-on %s exits %d, under %q", severity, status, failOn, r.ExitCode(failOn), heading)
					}
				}
			}
		}
	}
}
