package render

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

func TestGoldenReports(t *testing.T) {
	empty := &report.Report{ScannedAt: reporttest.Time, Scope: reporttest.Scan().Scope}
	empty.Finish()
	reports := map[string]*report.Report{"mixed": reporttest.Mixed(t), "planned": reporttest.Planned(), "clean": reporttest.Scan(), "empty": empty}
	for file, format := range map[string]Format{
		"mixed.txt": Table, "planned.txt": Table, "clean.txt": Table, "empty.txt": Table,
		"mixed.md": Markdown, "planned.md": Markdown,
		"mixed.json": JSON, "mixed.html": HTML, "planned.ocsf.json": OCSF, "planned.asff.json": ASFF,
	} {
		t.Run(file, func(t *testing.T) {
			name, _, _ := strings.Cut(file, ".")
			reporttest.Golden(t, "testdata/"+file, rendered(t, reports[name], format, Options{}))
		})
	}
}

func TestGoldenExplanation(t *testing.T) {
	e := report.Explanation{
		Subject: "i-0a1b2c3d4e5f60000 of prod (111122223333, us-east-1)", Role: reporttest.Role, Verdict: "denied",
		Action: "ec2:TerminateInstances", Resource: "arn:aws:ec2:us-east-1:111122223333:instance/i-0a1b2c3d4e5f60000",
		Context: []report.ContextKey{{Key: "aws:RequestedRegion", Values: []string{reporttest.Region}}, {Key: "ec2:ResourceTag/Name", Values: []string{"ip-10-0-1-17.ec2.internal"}}},
		Layers: []report.ExplainedLayer{
			{Kind: "identity", Verdict: "denied", Statements: []report.ExplainedStatement{{
				Policy: "karpenter-irsa", Statement: 7, Sid: "Terminate", Effect: "Allow", Outcome: "fails",
				Tests: append([]report.Test{{Operator: "Resource", Wanted: []string{"*"}, Found: []string{"arn:aws:ec2:us-east-1:111122223333:instance/i-0a1b2c3d4e5f60000"}, Outcome: "holds"}},
					reporttest.CannotTerminate(1).Evidence.Statements[0].Tests...),
			}}},
			{Kind: "boundary", Verdict: "denied"},
			{Kind: "scp", Target: "r-ab12", Verdict: "unknown", Unread: []string{"guardrails"}, Statements: []report.ExplainedStatement{
				{Policy: "FullAWSAccess", Statement: 1, Effect: "Allow", Outcome: "holds"},
				{Policy: "perimeter", Statement: 1, Effect: "Deny", Outcome: "undecided", Tests: []report.Test{
					{Operator: "StringNotEquals", Key: "aws:SourceVpc", Wanted: []string{"vpc-0abc"}, Outcome: "undecided"},
				}},
			}},
		},
		Notes: []string{"Termination protection is off."},
	}
	var out strings.Builder
	reporttest.Must(t, WriteExplanation(&out, &e, Options{}))
	reporttest.Golden(t, "testdata/explanation.txt", out.String())
}

func TestALockedAccountIsNoReasonToAssumeEveryRole(t *testing.T) {
	r := reporttest.Scan()
	r.Gaps = []report.Gap{{Account: "444455556666", Operation: "sts:AssumeRole", Error: "AccessDenied", Denied: true}}
	for _, f := range []Format{Table, Markdown, HTML} {
		if out := rendered(t, r, f, Options{}); strings.Contains(out, "Effect") || !strings.Contains(out, "To enter an account") {
			t.Errorf("%s:\n%s", f, out)
		}
	}
}

func TestOneClustersGapLeavesItsNeighbourComplete(t *testing.T) {
	r := reporttest.WithClusterGap(reporttest.Scan(), "dev")
	reporttest.AddCluster(r, "dev", 1, "irsa", report.Version{Judged: "1.7", Source: "tags"})
	r.Finish()
	out := rendered(t, r, Markdown, Options{})
	for _, want := range []string{"`KarpenterController-dev` | incomplete |", "`KarpenterController-prod` | ok |", "dev (us-east-1)"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
}

func TestParseNames(t *testing.T) {
	if f, err := ParseFormat("HTML"); f != HTML || err != nil {
		t.Errorf("ParseFormat(HTML) = %q, %v", f, err)
	}
	if s, err := report.ParseSeverity("High"); s != report.High || err != nil {
		t.Errorf("ParseSeverity(High) = %q, %v", s, err)
	}
	_, err := ParseFormat("yaml")
	reporttest.WantError(t, err, "use table, json, markdown, html, ocsf or asff")
	_, err = report.ParseSeverity("")
	reporttest.WantError(t, err, "use critical, high, medium or low")
	reporttest.WantError(t, Write(io.Discard, reporttest.Scan(), "yaml", Options{}), `unknown format "yaml"`)
}

func TestEveryFormatReportsAFailedWrite(t *testing.T) {
	reader, closed := io.Pipe()
	reporttest.Must(t, reader.Close())
	for _, f := range Formats() {
		if err := Write(closed, reporttest.Mixed(t), f, Options{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", f, err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for name, r := range map[string]*report.Report{"100000-nodes": reporttest.Scan(reporttest.CannotTerminate(100_000)), "10000-findings": reporttest.ManyFindings(10_000)} {
		for _, f := range Formats() {
			b.Run(name+"/"+string(f), func(b *testing.B) {
				for b.Loop() {
					reporttest.Must(b, Write(io.Discard, r, f, Options{}))
				}
			})
		}
	}
}

func rendered(t reporttest.Fataler, r *report.Report, f Format, opts Options) string {
	var out bytes.Buffer
	if err := Write(&out, r, f, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMain(m *testing.M) { reporttest.Main(m) }
