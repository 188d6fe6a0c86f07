package report_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

const waiverFile = `waivers:
  - rule: cannot-terminate
    reason: Known
    expires: 2027-01-02
`

func TestParseWaivers(t *testing.T) {
	base := report.Waiver{Rule: "cannot-terminate", Reason: "Known", Expires: "2027-01-02", Line: 2}
	with := func(change func(*report.Waiver)) report.Waiver { w := base; change(&w); return w }
	for name, c := range map[string]struct {
		text string
		want report.Waivers
	}{
		"plain":         {waiverFile, report.Waivers{base}},
		"CRLF":          {strings.ReplaceAll(waiverFile, "\n", "\r\n"), report.Waivers{base}},
		"quoted date":   {strings.Replace(waiverFile, "2027-01-02", `"2027-01-02"`, 1), report.Waivers{base}},
		"octal account": {waiverFile + "    account: 001234567012\n", report.Waivers{with(func(w *report.Waiver) { w.Account = "001234567012" })}},
		"float ID":      {waiverFile + "    id: 12e4567890123456\n", report.Waivers{with(func(w *report.Waiver) { w.ID = "12e4567890123456" })}},
		"two documents": {waiverFile + "---\n" + waiverFile + "---\n", report.Waivers{base, with(func(w *report.Waiver) { w.Line = 7 })}},
		"anchors": {
			"waivers:\n  - &known {rule: cannot-terminate, reason: Known, expires: &end 2027-01-02}\n  - {<<: *known, cluster: no, expires: *end}\n",
			report.Waivers{base, with(func(w *report.Waiver) { w.Cluster, w.Line = "no", 3 })},
		},
		"empty":             {"", nil},
		"all commented out": {"waivers:\n  # - rule: cannot-tag\n", nil},
	} {
		got, err := report.ParseWaivers([]byte(c.text))
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestParseWaiversNamesTheLine(t *testing.T) {
	for content, want := range map[string]string{
		waiverFile + "    clustre: prod\n":               `line 5: a waiver has no field "clustre": did you mean "cluster"?`,
		waiverFile + "    ticket: 412\n":                 "it takes rule, account, region, cluster, id, reason, owner and expires",
		waiverFile + "    cluster:\n":                    "line 5: cluster is empty",
		waiverFile + "    cluster: [a, b]\n":             "line 5: cluster takes one value",
		waiverFile + "    account: 1234\n":               "line 5: account is \"1234\", not an ID of 12 digits",
		waiverFile + "    reason: Again\n":               `line 5: mapping key "reason" already defined`,
		waiverFile + "\tcluster: prod\n":                 "not valid YAML: line",
		waiverFile + "  - rule: cannot-tag\n":            `line 5: the waiver lacks "reason"`,
		waiverFile + "  - cannot-tag\n":                  `line 5: a waiver starts with "rule:"`,
		strings.Replace(waiverFile, "01-02", "02-30", 1): `line 4: expires is "2027-02-30"`,
		strings.Replace(waiverFile, "ers:", "er:", 1):    `did you mean "waivers"?`,
		"- rule: cannot-tag\n":                           `line 1: a waiver file starts with "waivers:"`,
		"waivers:\n  rule: cannot-tag\n":                 "line 2: waivers must be a list",
	} {
		_, err := report.ParseWaivers([]byte(content))
		reporttest.WantError(t, err, want)
	}
}

func TestWaive(t *testing.T) {
	lastSecond := time.Date(2027, 1, 2, 23, 59, 59, 0, time.UTC)
	for name, c := range map[string]struct {
		waiver  report.Waiver
		now     time.Time
		status  report.Status
		warning string
	}{
		"whole rule":    {report.Waiver{}, lastSecond, report.Waived, ""},
		"every field":   {report.Waiver{Account: reporttest.Account, Region: reporttest.Region, Cluster: "prod", ID: reporttest.CannotTerminate(1).ID}, reporttest.Time, report.Waived, ""},
		"expired":       {report.Waiver{}, lastSecond.Add(time.Second), report.Fail, "expired on 2027-01-02"},
		"other account": {report.Waiver{Account: "444455556666"}, reporttest.Time, report.Fail, "unused here: this scan did not cover 444455556666."},
		"other region":  {report.Waiver{Region: "sa-east-1"}, reporttest.Time, report.Fail, "did not cover sa-east-1."},
		"other ID":      {report.Waiver{ID: "0"}, reporttest.Time, report.Fail, "unused: it matches no finding"},
		"out of scope":  {report.Waiver{Cluster: "dev"}, reporttest.Time, report.Fail, ""},
	} {
		w, r := c.waiver, reporttest.Scan(reporttest.CannotTerminate(3))
		w.Rule, w.Reason, w.Expires = "cannot-terminate", "Known", "2027-01-02"
		r.Scope.Clusters = []string{"prod"}
		reporttest.Must(t, r.Waive(report.Waivers{w}, c.now))
		warning := strings.Join(r.Warnings, "")
		if r.Findings[0].Status != c.status || !strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
			t.Errorf("%s: got %s with warning %q", name, r.Findings[0].Status, warning)
		}
	}
}

func TestAGapKeepsAWaiverFromBeingCalledUnused(t *testing.T) {
	for w, want := range map[report.Waiver]string{
		{}: "a gap could hide", {Account: reporttest.Account}: "a gap could hide", {Region: reporttest.Region}: "is unused:",
	} {
		w.Rule, w.Expires = "cannot-terminate", "2027-01-02"
		r := reporttest.WithGap(reporttest.Scan(), "eu-west-1", "eks:ListClusters")
		reporttest.Must(t, r.Waive(report.Waivers{w}, reporttest.Time))
		if !strings.Contains(r.Warnings[0], want) {
			t.Errorf("%+v: got %q", w, r.Warnings)
		}
	}
}

func TestANeighboursGapDoesNotExcuseAnUnusedWaiver(t *testing.T) {
	r := reporttest.WithClusterGap(reporttest.Scan(), "dev")
	reporttest.Must(t, r.Waive(report.Waivers{{Rule: "cannot-terminate", Cluster: "prod", Expires: "2027-01-02"}}, reporttest.Time))
	if !strings.Contains(r.Warnings[0], "is unused:") {
		t.Errorf("got %q", r.Warnings)
	}
}

func TestTheLongestWaiverIsRecorded(t *testing.T) {
	r := reporttest.Scans["doubted"]()
	reporttest.Must(t, r.Waive(report.Waivers{
		{Rule: "cannot-terminate", Reason: "Short", Expires: "2027-02-01"},
		{Rule: "cannot-terminate", Reason: "Long", Expires: "2027-06-01"},
		{Rule: "cannot-terminate", Reason: "Middling", Expires: "2027-03-01"},
	}, reporttest.Time))
	if got, want := r.Findings[0].Waiver, (report.Exemption{Reason: "Long", Expires: "2027-06-01", Covers: report.Unknown}); got != want || len(r.Warnings) > 0 {
		t.Errorf("got %+v and warnings %q", got, r.Warnings)
	}
}

func TestWaiveRefusesAnUnknownRule(t *testing.T) {
	reporttest.WantError(t, reporttest.Scan().Waive(report.Waivers{{Rule: "cant-terminate", Line: 7}}, reporttest.Time),
		`line 7: no rule is named "cant-terminate": did you mean "cannot-terminate"?`)
	reporttest.WantError(t, reporttest.Scan().Waive(report.Waivers{{Rule: "*"}}, reporttest.Time), "karpaudit rules list")
}

// waivers-1.yaml is never edited: it stands for the waiver files that users keep.
func TestReadsTheFirstWaiverFormat(t *testing.T) {
	data, err := os.ReadFile("../testdata/formats/waivers-1.yaml")
	reporttest.Must(t, err)
	got, err := report.ParseWaivers(data)
	reporttest.Must(t, err)
	const shared = "Teams bring their own node roles."
	want := report.Waivers{
		{
			Rule: "cannot-terminate", Account: "001234567012", Region: "us-east-1", Cluster: "prod", ID: "12e4567890123456",
			Reason: "The cluster is being replaced.", Expires: "2027-03-31", Line: 3,
		},
		{Rule: "can-pass-any-role", Reason: shared, Expires: "2027-06-30", Line: 10},
		{Rule: "can-pass-any-role", Account: "111122223333", Reason: shared, Expires: "2027-06-30", Line: 16},
		{Rule: "cannot-tag", Reason: "Under review.", Expires: "2027-01-31", Line: 20},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWaiverWithAnOwnerAndAWildcard(t *testing.T) {
	waivers, err := report.ParseWaivers([]byte(waiverFile + "    cluster: dev-*\n    owner: platform team\n"))
	reporttest.Must(t, err)
	finding := func(cluster string) report.Finding {
		return reporttest.Finding("cannot-terminate", report.Critical, report.Fail, cluster, "Denied.")
	}
	r := reporttest.Scan(finding("dev-1"), finding("dev-2"), finding("prod-dev-1"))
	reporttest.Must(t, r.Waive(waivers, reporttest.Time))
	owners := map[string]string{}
	for _, f := range reporttest.Saved(t, r).Findings {
		if f.Status == report.Waived {
			owners[f.Cluster] = f.Waiver.Owner
		}
	}
	if diff := cmp.Diff(map[string]string{"dev-1": "platform team", "dev-2": "platform team"}, owners); diff != "" {
		t.Error(diff)
	}

	filtered := reporttest.Scan()
	filtered.Scope.Clusters = []string{"dev-3"}
	for want, r := range map[string]*report.Report{
		"(owner: platform team) is unused": reporttest.WithClusterGap(reporttest.Scan(), "prod"),
		"a gap could hide one":             reporttest.WithClusterGap(reporttest.Scan(), "dev-3"),
		"":                                 filtered,
	} {
		reporttest.Must(t, r.Waive(waivers, reporttest.Time))
		if got := strings.Join(r.Warnings, ""); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got the warning %q, want %q", got, want)
		}
	}
}
