package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

const (
	statusRead = "ec2:DescribeInstanceStatus"
	priceRead  = "ec2:DescribeSpotPriceHistory"
	imageRead  = "ec2:DescribeImages"
)

func stagingWithout(actions ...string) *accounttest.Cluster {
	c := newStaging()
	c.AddStatements(`{"Effect":"Deny","Resource":"*","Action":["` + strings.Join(actions, `","`) + `"]}`)
	return c
}

// unsplitReport returns a report with the one finding that the first release gave these reads.
func unsplitReport(t *testing.T, actions ...string) *report.Report {
	t.Helper()
	c := stagingWithout(actions...)
	r := scan(t, offline(c))
	f := r.Findings[0]
	f.ID = report.FindingID("cannot-read", c.ID, c.RegionName, c.Name, c.Controller, "identity:deny:")
	f.SplitFrom, f.Evidence.Actions = "", actions
	r.Findings = []report.Finding{f}
	return r
}

func wantChanges(t *testing.T, r *report.Report, want ...string) {
	t.Helper()
	got := lists.Set(lists.Map(slices.Concat(r.Findings, r.Resolved), func(f report.Finding) string {
		return string(f.Change) + " " + strings.Join(f.Evidence.Actions, ",")
	}))
	if !slices.Equal(got, want) {
		t.Errorf("changes are %q, want %q", got, want)
	}
}

func waive(t *testing.T, r *report.Report, rule, id string) {
	t.Helper()
	if err := r.Waive(report.Waivers{{Rule: rule, ID: id, Expires: "2099-01-01"}}, accounttest.Now); err != nil {
		t.Fatal(err)
	}
}

func TestAcceptingOneActionAcceptsNoOther(t *testing.T) {
	t.Parallel()
	for rule, actions := range map[string][]string{
		"cannot-read":                    {statusRead, imageRead},
		"cannot-manage-instance-profile": {"iam:ListInstanceProfiles", "iam:CreateInstanceProfile"},
	} {
		first, later := scan(t, offline(stagingWithout(actions[0]))), scan(t, offline(stagingWithout(actions...)))
		later.CompareBaseline(first)
		wantChanges(t, later, "new "+actions[1], "unchanged "+actions[0])
		waive(t, later, rule, first.Findings[0].ID)
		wantVerdicts(t, later, "fail "+rule, "waived "+rule)
	}
}

func TestUnsplitBaselineMatchesTheReadsThatItNamed(t *testing.T) {
	t.Parallel()
	old := unsplitReport(t, statusRead, priceRead)

	r := scan(t, offline(stagingWithout(statusRead, priceRead, imageRead)))
	r.CompareBaseline(old)
	wantChanges(t, r, "new "+imageRead, "unchanged "+statusRead, "unchanged "+priceRead)
	if len(r.Superseded) != 1 || r.Superseded[0].ID != old.Findings[0].ID {
		t.Errorf("superseded are %v, want the unsplit finding", r.Superseded)
	}

	r = scan(t, offline(stagingWithout(priceRead)))
	r.CompareBaseline(old)
	wantChanges(t, r, "resolved "+statusRead, "unchanged "+priceRead)
}

func TestUnsplitBaselineCarriesAReadThatCannotBeJudged(t *testing.T) {
	t.Parallel()
	c := stagingWithout(statusRead, priceRead)
	c.Region.Events.Value = nil // the tags alone do not show a version that makes statusRead
	blind := scan(t, offline(c))
	blind.CompareBaseline(unsplitReport(t, statusRead, priceRead))

	r := scan(t, offline(stagingWithout(statusRead, priceRead)))
	r.CompareBaseline(blind)
	if code := r.ExitCode(report.Medium); code != report.ExitClean {
		t.Errorf("exit %d with the findings %v", code, r.Findings)
	}
}

func TestWaiverOfAnUnsplitFindingCoversNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	r := scan(t, offline(stagingWithout(statusRead)))
	waive(t, r, "cannot-read", unsplitReport(t, statusRead).Findings[0].ID)
	wantVerdicts(t, r, "fail cannot-read")
	if want := r.Findings[0].ID + " (" + statusRead + ")"; len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], want) {
		t.Errorf("warnings are %q, want one that names %s", r.Warnings, want)
	}
}

func TestStuckCauseOutlivesItsNodes(t *testing.T) {
	t.Parallel()
	const terminate = "ec2:TerminateInstances"
	stuck := func() *report.Report { return scan(t, offline(stagingWithout(terminate))) }
	empty := func() *report.Report { return scan(t, offline(stagingWithout(terminate).RemoveNodes())) }
	for _, pair := range [][2]*report.Report{{stuck(), empty()}, {empty(), stuck()}} {
		before, after := pair[0], pair[1]
		after.CompareBaseline(before)
		wantChanges(t, after, "unchanged "+terminate)
		waive(t, after, before.Findings[0].Rule, before.Findings[0].ID)
		wantVerdicts(t, after, "waived "+before.Findings[0].Alias.Rule)
	}

	r := empty()
	r.CompareLive(stuck())
	wantChanges(t, r, "unchanged "+terminate)
	r = stuck()
	r.CompareLive(empty())
	wantChanges(t, r, "wider "+terminate)

	r = empty()
	waive(t, r, "cannot-terminate", "")
	wantVerdicts(t, r, "waived cannot-terminate-new-node")
	r = stuck()
	waive(t, r, "cannot-terminate-new-node", "")
	wantVerdicts(t, r, "fail cannot-terminate")
}
