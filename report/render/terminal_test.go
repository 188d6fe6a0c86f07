package render

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

// tagValue draws what a tag or name might hold, at up to ARN length.
func tagValue() *rapid.Generator[string] {
	pieces := []string{
		"\x1b[2J", "\r", "\n", "\t", "\x00", "\u009b", "\u202e", "\u2066", "\u2028", "\u200b", "\xff", " ", "é", "生产环境", "🚀",
		"<b>", "</details>", "@team", "#1", "`", "```", "|", `\`, "[a](b)", "*", "arn:aws:iam::111122223333:role/", strings.Repeat("x", 90),
	}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 10), func(parts []string) string { return strings.Join(parts, "") })
}

func TestNoFormatLetsAHiddenCharacterThrough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := reporttest.WithTextEverywhere(tagValue().Draw(t, "tag"))
		for _, f := range Formats() {
			out := rendered(t, r, f, Options{})
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.C, unicode.Zl) }) {
				t.Fatalf("%s: %q", f, out)
			}
		}
	})
}

func TestTableFitsTheTerminalInAndOutOfColor(t *testing.T) {
	escapes, padding := regexp.MustCompile("\x1b\\[[0-9;]+m"), regexp.MustCompile("(?m) +$")
	rapid.Check(t, func(t *rapid.T) {
		r, width := reporttest.WithTextEverywhere(tagValue().Draw(t, "tag")), rapid.SampledFrom([]int{60, 80, 120}).Draw(t, "width")
		out := rendered(t, r, Table, Options{Width: width})
		for line := range strings.SplitSeq(out, "\n") {
			if text.Width(line) > width {
				t.Fatalf("%d columns:\n%s", text.Width(line), line)
			}
		}
		colored := rendered(t, r, Table, Options{Width: width, Color: true})
		if colored == out || padding.ReplaceAllString(escapes.ReplaceAllString(colored, ""), "") != padding.ReplaceAllString(out, "") {
			t.Fatalf("colour does not keep the layout:\n%s\n%s", out, colored)
		}
	})
}

func TestOnlyUnknownsWithOneCauseAreGrouped(t *testing.T) {
	r := reporttest.Mixed(t)
	for i, f := range r.Findings {
		if f.Status == report.Unknown && f.Rule == "cannot-tag" {
			r.Findings[i].Evidence.Statements = []report.Citation{{Kind: "unread", Layer: "boundary", Policy: "limits"}}
		}
	}
	if got := strings.Count(rendered(t, r, Table, Options{}), "UNKNOWN"); got != 2 {
		t.Errorf("got %d entries, want 2", got)
	}
}

func TestOneMissingPermissionIsAFewLines(t *testing.T) {
	r := reporttest.Scan()
	for i := range 500 {
		r.Gaps = append(r.Gaps, report.Gap{Account: reporttest.Account, Operation: "iam:GetRole", Error: fmt.Sprint("denied on role ", i), Denied: true})
	}
	if got := strings.Count(rendered(t, r, Table, Options{}), "iam:GetRole"); got != shownErrors+2 {
		t.Errorf("the operation is named %d times", got)
	}
}

func TestExplanationWithoutARequestIsOnlyItsNotes(t *testing.T) {
	var out strings.Builder
	if err := WriteExplanation(&out, &report.Explanation{Subject: "Instance i-1", Notes: []string{"It is gone."}}, Options{}); err != nil {
		t.Fatal(err)
	}
	if want := "Instance i-1\n  • It is gone.\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestAnARNStaysWholeOrBreaksBetweenSegments(t *testing.T) {
	const (
		fits    = "arn:aws:ec2:ap-southeast-2:111122223333:launch-template/lt-0a1b2c3d4e5f60000"
		tooLong = "arn:aws:iam::111122223333:instance-profile/karpenter/ap-southeast-2/payments-production_1234567890"
	)
	f := reporttest.CannotTerminate(1)
	f.Resources, f.Message = []string{fits}, "See "+tooLong
	out := rendered(t, reporttest.Scan(f), Table, Options{})
	for _, want := range []string{fits + "\n", "/ap-southeast-2/\n  payments-production_1234567890\n"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
}

func TestNoSampleIsNamedWithoutALiveResource(t *testing.T) {
	f := reporttest.CannotTerminate(4)
	f.Evidence.Statements[0].Resource = ""
	if out := rendered(t, reporttest.Scan(f), Table, Options{}); strings.Contains(out, "    on ") {
		t.Error(out)
	}
}

func TestALowerBoundKeepsItsPlus(t *testing.T) {
	r := reporttest.Scan()
	r.Clusters[0].InstancesUnread = true
	for _, format := range []Format{Table, Markdown} {
		if out := rendered(t, r, format, Options{}); !strings.Contains(out, "14+ nodes") || !strings.Contains(out, "1.7+") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}
