package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

func cannotTerminateIn(cluster string, nodes int) report.Finding {
	f := reporttest.CannotTerminate(nodes)
	named := reporttest.Finding(f.Rule, f.Severity, f.Status, cluster, "")
	f.ID, f.Cluster, f.Role = named.ID, cluster, named.Role
	f.Message += fmt.Sprintf(" So do those of next-to-%d (eu-west-1).", nodes)
	f.Fix.Summary = strings.ReplaceAll(f.Fix.Summary, "prod", cluster)
	f.Evidence.Statements[0].Policy = fmt.Sprint("karpenter-2026", nodes)
	return f
}

func TestFindingsThatDifferOnlyInTheirClusterAreShownOnce(t *testing.T) {
	r := reporttest.Scan(cannotTerminateIn("a", 1))
	for i := range 39 {
		r.Findings = append(r.Findings, cannotTerminateIn(fmt.Sprint("team-", i), i+2))
	}
	r.Finish()
	for _, format := range []Format{Table, Markdown} {
		out := rendered(t, r, format, Options{})
		if strings.Count(out, "CRITICAL") != 1 || !strings.Contains(out, "and 39 other clusters") {
			t.Errorf("%s:\n%s", format, out)
		}
		for _, f := range r.Findings {
			if !strings.Contains(out, f.ID) {
				t.Errorf("%s lacks the ID of the finding in %s", format, f.Cluster)
			}
		}
	}
}

func TestFindingsThatDifferInMoreStayApart(t *testing.T) {
	for name, change := range map[string]func(*report.Finding){
		"severity":     func(f *report.Finding) { f.Severity = report.High },
		"change":       func(f *report.Finding) { f.Change = report.New },
		"message":      func(f *report.Finding) { f.Message += " On 1.7." },
		"condition":    func(f *report.Finding) { f.Evidence.Statements[0].Tests[0].Key = "aws:ResourceTag/team" },
		"layer":        func(f *report.Finding) { f.Evidence.Statements[0].Layer = "scp" },
		"fix":          func(f *report.Finding) { f.Fix.Summary = "Remove the Deny." },
		"same cluster": func(f *report.Finding) { *f = cannotTerminateIn("prod", 3) },
	} {
		other := cannotTerminateIn("dev", 3)
		change(&other)
		if got := mergeClusters(sectionsOf(reporttest.Scan(cannotTerminateIn("prod", 3), other)).failed); len(got) != 2 {
			t.Errorf("%s: got %d entries", name, len(got))
		}
	}
}
