package report

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const waiverFile = `waivers:
  - rule: cannot-terminate
    reason: Known
    expires: 2027-01-02
`

func TestParseWaivers(t *testing.T) {
	base := Waiver{Rule: "cannot-terminate", Reason: "Known", Expires: "2027-01-02", Line: 2}
	with := func(change func(*Waiver)) Waiver { w := base; change(&w); return w }
	for name, c := range map[string]struct {
		text string
		want Waivers
	}{
		"plain":         {waiverFile, Waivers{base}},
		"CRLF":          {strings.ReplaceAll(waiverFile, "\n", "\r\n"), Waivers{base}},
		"quoted date":   {strings.Replace(waiverFile, "2027-01-02", `"2027-01-02"`, 1), Waivers{base}},
		"octal account": {waiverFile + "    account: 001234567012\n", Waivers{with(func(w *Waiver) { w.Account = "001234567012" })}},
		"float ID":      {waiverFile + "    id: 12e4567890123456\n", Waivers{with(func(w *Waiver) { w.ID = "12e4567890123456" })}},
		"two documents": {waiverFile + "---\n" + waiverFile + "---\n", Waivers{base, with(func(w *Waiver) { w.Line = 7 })}},
		"anchors": {
			"waivers:\n  - &known {rule: cannot-terminate, reason: Known, expires: &end 2027-01-02}\n  - {<<: *known, cluster: no, expires: *end}\n",
			Waivers{base, with(func(w *Waiver) { w.Cluster, w.Line = "no", 3 })},
		},
		"empty":             {"", nil},
		"all commented out": {"waivers:\n  # - rule: cannot-tag\n", nil},
	} {
		got, err := ParseWaivers([]byte(c.text))
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestParseWaiversNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{
		waiverFile + "    clustre: prod\n":               `line 5: a waiver has no field "clustre": did you mean "cluster"?`,
		waiverFile + "    owner: me\n":                   "it takes rule, account, region, cluster, id, reason and expires",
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
		_, err := ParseWaivers([]byte(text))
		wantError(t, err, want)
	}
}

func TestWaive(t *testing.T) {
	lastSecond := time.Date(2027, 1, 2, 23, 59, 59, 0, time.UTC)
	for name, c := range map[string]struct {
		waiver  Waiver
		now     time.Time
		status  Status
		warning string
	}{
		"whole rule":    {Waiver{}, lastSecond, Waived, ""},
		"every field":   {Waiver{Account: testAccount, Region: testRegion, Cluster: "prod", ID: stranded(1).ID}, testTime, Waived, ""},
		"expired":       {Waiver{}, lastSecond.Add(time.Second), Fail, "expired on 2027-01-02"},
		"other account": {Waiver{Account: "444455556666"}, testTime, Fail, "unused here: this scan did not cover 444455556666."},
		"other region":  {Waiver{Region: "sa-east-1"}, testTime, Fail, "did not cover sa-east-1."},
		"other ID":      {Waiver{ID: "0"}, testTime, Fail, "unused: it matches no finding"},
		"out of scope":  {Waiver{Cluster: "dev"}, testTime, Fail, ""},
	} {
		w, r := c.waiver, scan(stranded(3))
		w.Rule, w.Reason, w.Expires = "cannot-terminate", "Known", "2027-01-02"
		r.Scope.Clusters = []string{"prod"}
		must(t, r.Waive(Waivers{w}, c.now))
		warning := strings.Join(r.Warnings, "")
		if r.Findings[0].Status != c.status || !strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
			t.Errorf("%s: got %s with warning %q", name, r.Findings[0].Status, warning)
		}
	}
}

func TestAGapKeepsAWaiverFromBeingCalledUnused(t *testing.T) {
	for w, want := range map[Waiver]string{
		{}: "a gap could hide", {Account: testAccount}: "a gap could hide", {Region: testRegion}: "is unused:",
	} {
		w.Rule, w.Expires = "cannot-terminate", "2027-01-02"
		r := withGap(scan(), "eu-west-1", "eks:ListClusters")
		must(t, r.Waive(Waivers{w}, testTime))
		if !strings.Contains(r.Warnings[0], want) {
			t.Errorf("%+v: got %q", w, r.Warnings)
		}
	}
}

func TestANeighboursGapDoesNotExcuseAnUnusedWaiver(t *testing.T) {
	r := withClusterGap(scan(), "dev")
	must(t, r.Waive(Waivers{{Rule: "cannot-terminate", Cluster: "prod", Expires: "2027-01-02"}}, testTime))
	if !strings.Contains(r.Warnings[0], "is unused:") {
		t.Errorf("got %q", r.Warnings)
	}
}

func TestTheLongestWaiverIsRecorded(t *testing.T) {
	r := states["doubted"]()
	must(t, r.Waive(Waivers{
		{Rule: "cannot-terminate", Reason: "Short", Expires: "2027-02-01"},
		{Rule: "cannot-terminate", Reason: "Long", Expires: "2027-06-01"},
		{Rule: "cannot-terminate", Reason: "Middling", Expires: "2027-03-01"},
	}, testTime))
	if got, want := r.Findings[0].Waiver, (Exemption{"Long", "2027-06-01", Unknown}); got != want || len(r.Warnings) > 0 {
		t.Errorf("got %+v and warnings %q", got, r.Warnings)
	}
}

func TestWaiveRefusesAnUnknownRule(t *testing.T) {
	wantError(t, scan().Waive(Waivers{{Rule: "cant-terminate", Line: 7}}, testTime),
		`line 7: no rule is named "cant-terminate": did you mean "cannot-terminate"?`)
	wantError(t, scan().Waive(Waivers{{Rule: "*"}}, testTime), "karpaudit rules list")
}
