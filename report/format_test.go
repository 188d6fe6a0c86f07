package report

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestGoldenReports(t *testing.T) {
	empty := &Report{ScannedAt: testTime, Scope: scan().Scope}
	empty.Finish()
	reports := map[string]*Report{"mixed": mixed(t), "planned": planned(), "clean": scan(), "empty": empty}
	for file, format := range map[string]Format{
		"mixed.txt": Table, "planned.txt": Table, "clean.txt": Table, "empty.txt": Table,
		"mixed.md": Markdown, "planned.md": Markdown,
		"mixed.json": JSON, "mixed.html": HTML, "planned.ocsf.json": OCSF, "planned.asff.json": ASFF,
	} {
		t.Run(file, func(t *testing.T) {
			name, _, _ := strings.Cut(file, ".")
			golden(t, "testdata/"+file, render(t, reports[name], format, WriteOptions{}))
		})
	}
}

func TestGoldenExplanation(t *testing.T) {
	e := Explanation{
		Subject: "i-0a1b2c3d4e5f60000 of prod (111122223333, us-east-1)", Role: testRole, Verdict: "denied",
		Action: "ec2:TerminateInstances", Resource: "arn:aws:ec2:us-east-1:111122223333:instance/i-0a1b2c3d4e5f60000",
		Context: []ContextKey{{"aws:RequestedRegion", []string{testRegion}}, {"ec2:ResourceTag/Name", []string{"ip-10-0-1-17.ec2.internal"}}},
		Layers: []ExplainedLayer{
			{Kind: "identity", Verdict: "denied", Statements: []ExplainedStatement{{
				Policy: "karpenter-irsa", Statement: 7, Sid: "Terminate", Effect: "Allow", Outcome: "fails",
				Tests: append([]Test{{Operator: "Resource", Wanted: []string{"*"}, Found: []string{"arn:aws:ec2:us-east-1:111122223333:instance/i-0a1b2c3d4e5f60000"}, Outcome: "holds"}},
					stranded(1).Evidence.Statements[0].Tests...),
			}}},
			{Kind: "boundary", Verdict: "denied"},
			{Kind: "scp", Target: "r-ab12", Verdict: "unknown", Unread: []string{"guardrails"}, Statements: []ExplainedStatement{
				{Policy: "FullAWSAccess", Statement: 1, Effect: "Allow", Outcome: "holds"},
				{Policy: "perimeter", Statement: 1, Effect: "Deny", Outcome: "undecided", Tests: []Test{
					{Operator: "StringNotEquals", Key: "aws:SourceVpc", Wanted: []string{"vpc-0abc"}, Outcome: "undecided"},
				}},
			}},
		},
		Notes: []string{"Termination protection is off."},
	}
	var out strings.Builder
	must(t, e.Write(&out, WriteOptions{}))
	golden(t, "testdata/explanation.txt", out.String())
}

func TestALockedAccountIsNoReasonToAssumeEveryRole(t *testing.T) {
	r := scan()
	r.Gaps = []Gap{{Account: "444455556666", Operation: "sts:AssumeRole", Error: "AccessDenied", Denied: true}}
	for _, f := range []Format{Table, Markdown, HTML} {
		if out := render(t, r, f, WriteOptions{}); strings.Contains(out, "Effect") || !strings.Contains(out, "To enter an account") {
			t.Errorf("%s:\n%s", f, out)
		}
	}
}

func TestOneClustersGapLeavesItsNeighbourComplete(t *testing.T) {
	r := withClusterGap(scan(), "dev")
	addCluster(r, "dev", 1, "irsa", Version{"1.7", "tags"})
	r.Finish()
	out := render(t, r, Markdown, WriteOptions{})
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
	if s, err := ParseSeverity("High"); s != High || err != nil {
		t.Errorf("ParseSeverity(High) = %q, %v", s, err)
	}
	_, err := ParseFormat("yaml")
	wantError(t, err, "use table, json, markdown, html, ocsf or asff")
	_, err = ParseSeverity("")
	wantError(t, err, "use critical, high, medium or low")
	wantError(t, scan().Write(io.Discard, "yaml", WriteOptions{}), `unknown format "yaml"`)
}

func TestEveryFormatReportsAFailedWrite(t *testing.T) {
	reader, closed := io.Pipe()
	must(t, reader.Close())
	for _, f := range Formats() {
		if err := mixed(t).Write(closed, f, WriteOptions{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", f, err)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %q, want one line with %q", err, text)
	}
}

func BenchmarkWrite(b *testing.B) {
	for name, r := range map[string]*Report{"100000-nodes": scan(stranded(100_000)), "10000-findings": sprawling(10_000)} {
		for _, f := range Formats() {
			b.Run(name+"/"+string(f), func(b *testing.B) {
				for b.Loop() {
					must(b, r.Write(io.Discard, f, WriteOptions{}))
				}
			})
		}
	}
}

func BenchmarkCompareBaseline(b *testing.B) {
	r, data := sprawling(10_000), []byte(render(b, sprawling(10_000), JSON, WriteOptions{}))
	for b.Loop() {
		old, err := Read(data)
		must(b, err)
		r.CompareBaseline(old)
	}
}
