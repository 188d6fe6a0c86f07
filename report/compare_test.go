package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

func tracked(r *report.Report) report.Finding {
	all := slices.Concat(r.Findings, r.Resolved)
	if i := slices.IndexFunc(all, func(f report.Finding) bool { return f.ID == reporttest.CannotTerminate(1).ID }); i >= 0 {
		return all[i]
	}
	return report.Finding{Change: "absent"}
}

func outcomeOf(r *report.Report) string {
	return fmt.Sprintf("%s:%d", tracked(r).Change, r.ExitCode(report.Medium))
}

func TestBaselineOverRepeatedRuns(t *testing.T) {
	// Each run after the first gives the finding's change and the exit code.
	for days, want := range map[string]string{
		"repaired broken broken":          "new:1 unchanged:0",
		"broken grown":                    "unchanged:0",
		"mild broken":                     "wider:1",
		"broken repaired repaired":        "resolved:0 absent:0",
		"broken repaired broken":          "resolved:0 new:1",
		"broken unreadable broken":        "carried:3 unchanged:0",
		"broken unreadable repaired":      "carried:3 resolved:0",
		"broken doubted doubted broken":   "unchanged:0 unchanged:0 unchanged:0",
		"doubted broken":                  "new:1",
		"doubted no-result broken":        "carried:0 new:1",
		"repaired doubted doubted":        "new:3 unchanged:0",
		"broken other":                    "resolved:1",
		"broken other+unknown":            "carried:1",
		"waived broken broken":            "new:1 unchanged:0",
		"waived no-result broken":         "carried:0 new:1",
		"waived doubted doubted broken":   "new:3 unchanged:0 new:1",
		"broken gone":                     "resolved:0",
		"broken gone+gap gone":            "carried:3 resolved:0",
		"broken gone+clusters-gap":        "carried:3",
		"broken gone+neighbour-gap":       "resolved:3",
		"broken controller-gap repaired":  "carried:3 resolved:0",
		"broken queue-gap":                "resolved:3",
		"broken untyped-gap":              "carried:3",
		"broken neighbour-gap":            "resolved:3",
		"broken gone+far-gap":             "resolved:3",
		"broken gone+scp-gap":             "resolved:3",
		"broken other-region broken":      "carried:0 unchanged:0",
		"broken other-account repaired":   "carried:0 resolved:0",
		"broken-by-scp skip-scps gone":    "carried:0 resolved:0",
		"broken-by-scp repaired":          "resolved:0",
		"broken other-role+gap":           "carried:3",
		"broken skip-scps":                "resolved:0",
		"broken other-cluster":            "carried:0",
		"broken tags-1.0 tags-1.0 broken": "carried:0 carried:0 unchanged:0",
		"broken tags-1.14":                "resolved:0",
		"broken flag-1.0":                 "resolved:0",
		"broken trail-1.0":                "resolved:0",
		"broken-by-flag trail-1.0":        "carried:0",
	} {
		var got []string
		for _, r := range reporttest.History(t, strings.Fields(days))[1:] {
			got = append(got, outcomeOf(r))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", days, got, want)
		}
	}
}

func TestCarriedFindingsFollowTheWaiversOfToday(t *testing.T) {
	inForce := report.Waivers{{Rule: "cannot-terminate", Reason: "Known", Expires: "2027-01-02"}}
	lapsed := report.Waivers{{Rule: "cannot-terminate", Reason: "Known", Expires: "2027-01-01"}}
	for name, c := range map[string]struct {
		was     string
		waivers report.Waivers
		want    report.Status
	}{
		"added": {"broken", inForce, report.Waived}, "kept": {"waived", inForce, report.Waived},
		"removed": {"waived", nil, report.Fail}, "expired": {"waived", lapsed, report.Fail},
	} {
		r := reporttest.Scans["no-result"]()
		reporttest.Must(t, r.Waive(c.waivers, reporttest.Time))
		r.CompareBaseline(reporttest.Scans[c.was]())
		if f := tracked(r); f.Change != report.Carried || f.Status != c.want || (f.Waiver != report.Exemption{}) != (c.want == report.Waived) {
			t.Errorf("%s: got %s, %s, with %+v", name, f.Change, f.Status, f.Waiver)
		}
		next := reporttest.Scans["broken"]()
		if next.CompareBaseline(reporttest.Saved(t, r)); outcomeOf(next) != "new:1" {
			t.Errorf("%s: seen again without a waiver, it is %s", name, outcomeOf(next))
		}
	}
}

func TestAFindingOfNoClusterResolvesOnlyIfItsRuleRanWithoutGaps(t *testing.T) {
	old := reporttest.Altered(func(f *report.Finding) { f.Cluster, f.Region = "", "" })
	ruleless := reporttest.Scan()
	ruleless.Rules = nil
	for r, want := range map[*report.Report]report.Change{reporttest.Scan(): report.Resolved, ruleless: report.Carried, reporttest.WithGap(reporttest.Scan(), "eu-west-1", "sqs:GetQueueUrl"): report.Carried} {
		if r.CompareBaseline(old); tracked(r).Change != want {
			t.Errorf("got %s, want %s", tracked(r).Change, want)
		}
	}
}

func TestAGapInTheControllerLetsOnlyNodeRoleFindingsResolve(t *testing.T) {
	const nodeRole = "arn:aws:iam::111122223333:role/node"
	for role, want := range map[string]report.Change{reporttest.Role: report.Carried, "": report.Carried, nodeRole: report.Resolved} {
		r := reporttest.WithClusterGap(reporttest.Scan(), "prod", gap.Controller)
		r.Clusters[0].NodeRoles = []string{nodeRole}
		r.CompareBaseline(reporttest.Altered(func(f *report.Finding) { f.Role = role }))
		if got := tracked(r).Change; got != want {
			t.Errorf("role %q: got %s, want %s", role, got, want)
		}
	}
}

func TestFindingSeenWithKubernetesResolvesOnlyWithKubernetes(t *testing.T) {
	both := []string{"nodeclasses", "nodepools"}
	baseline := reporttest.Altered(func(*report.Finding) {})
	baseline.Clusters[0].KubernetesRead = both
	for _, scan := range []struct {
		read []string
		want report.Change
	}{{nil, report.Carried}, {both[:1], report.Carried}, {both, report.Resolved}} {
		r := reporttest.Scan()
		r.Clusters[0].KubernetesRead = scan.read
		r.CompareBaseline(baseline)
		if got := tracked(r).Change; got != scan.want {
			t.Errorf("with %v read: got %s, want %s", scan.read, got, scan.want)
		}
		baseline = r
	}
}

func TestUnreadRunsNeverCloseOrRenewAFinding(t *testing.T) {
	unsure := []string{"broken", "grown", "unreadable", "doubted", "other+unknown", "gone+gap", "controller-gap", "other-region", "other-account", "no-result", "tags-1.0"}
	rapid.Check(t, func(t *rapid.T) {
		days := slices.Concat([]string{"broken"}, rapid.SliceOfN(rapid.SampledFrom(unsure), 1, 8).Draw(t, "days"), []string{"repaired"})
		reports := reporttest.History(t, days)
		for day, r := range reports[1:] {
			f, last := tracked(r), day == len(reports)-2
			if f.Change == report.New || f.Change == report.Wider || (f.Change == report.Resolved) != last || !f.FirstSeen.Equal(reporttest.Time) {
				t.Fatalf("day %d: %s, first seen %s", day+1, f.Change, f.FirstSeen)
			}
		}
	})
}

func TestCompareLive(t *testing.T) {
	for change, want := range map[string]string{
		"repaired broken":   "new:1",
		"broken broken":     "unchanged:0",
		"broken grown":      "wider:1",
		"grown broken":      "unchanged:0",
		"mild broken":       "wider:1",
		"broken repaired":   "resolved:0",
		"broken doubted":    "new:3",
		"doubted doubted":   "unchanged:0",
		"doubted broken":    "new:1",
		"broken unreadable": "carried:3",
		"waived waived":     "unchanged:0",
	} {
		live, plan, _ := strings.Cut(change, " ")
		r := reporttest.Scans[plan]()
		if r.CompareLive(reporttest.Scans[live]()); outcomeOf(r) != want {
			t.Errorf("%s: got %s, want %s", change, outcomeOf(r), want)
		}
	}

	r := reporttest.Altered(func(f *report.Finding) { f.Evidence.Actions = append(f.Evidence.Actions, "ec2:CreateTags") })
	if r.CompareLive(reporttest.Scan(reporttest.CannotTerminate(3))); outcomeOf(r) != "wider:1" {
		t.Errorf("one more action: got %s", outcomeOf(r))
	}
}

func TestFinishGivesOneOrder(t *testing.T) {
	want := reporttest.JSON(t, reporttest.Mixed(t))
	rapid.Check(t, func(t *rapid.T) {
		r, err := report.Read([]byte(want))
		if err != nil {
			t.Fatal(err)
		}
		r.Findings, r.Clusters, r.Rules = shuffled(t, r.Findings), shuffled(t, r.Clusters), shuffled(t, r.Rules)
		r.Gaps, r.NotChecked = shuffled(t, r.Gaps, r.Gaps), shuffled(t, r.NotChecked, r.NotChecked)
		for i, f := range r.Findings {
			r.Findings[i].Resources = shuffled(t, f.Resources, f.Resources)
			r.Findings[i].Evidence.Statements = shuffled(t, f.Evidence.Statements)
		}
		for range 2 {
			r.Finish()
			if diff := cmp.Diff(want, reporttest.JSON(t, r)); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func shuffled[T any](t *rapid.T, lists ...[]T) []T {
	return rapid.Permutation(slices.Concat(lists...)).Draw(t, "order")
}

func BenchmarkCompareBaseline(b *testing.B) {
	r, data := reporttest.ManyFindings(10_000), []byte(reporttest.JSON(b, reporttest.ManyFindings(10_000)))
	for b.Loop() {
		old, err := report.Read(data)
		reporttest.Must(b, err)
		r.CompareBaseline(old)
	}
}

func TestMain(m *testing.M) { reporttest.Main(m) }
