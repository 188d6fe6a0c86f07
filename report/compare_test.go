package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
)

// states are what a scan may find of the finding that stranded returns.
var states = map[string]func() *Report{
	"broken":   func() *Report { return scan(stranded(3)) },
	"grown":    func() *Report { return scan(stranded(9)) },
	"repaired": func() *Report { return scan() },
	"mild":     func() *Report { return altered(func(f *Finding) { f.Severity = Low }) },
	"doubted":  func() *Report { return altered(func(f *Finding) { f.Status = Unknown }) },
	"other":    func() *Report { return altered(func(f *Finding) { f.ID = "other" }) },
	"unreadable": func() *Report {
		return withGap(altered(func(f *Finding) { f.ID, f.Status = "unread", Unknown }), "", "iam:GetPolicyVersion")
	},
	"other+unknown": func() *Report {
		other, unknown := stranded(1), stranded(1)
		other.ID, unknown.ID, unknown.Status = "other", "unread", Unknown
		return scan(other, unknown)
	},
	"waived": func() *Report {
		return altered(func(f *Finding) { f.Status, f.Waiver = Waived, Exemption{"Known", "2027-01-02", Fail} })
	},
	"gone":               gone,
	"gone+gap":           func() *Report { return withGap(gone(), "", "iam:ListRoles") },
	"gone+far-gap":       func() *Report { return withGap(gone(), "eu-west-1", "eks:ListClusters") },
	"gone+scp-gap":       func() *Report { return withGap(gone(), "", "organizations:ListParents", gap.SCPs) },
	"gone+clusters-gap":  func() *Report { return withGap(gone(), testRegion, "eks:ListClusters", gap.Clusters) },
	"gone+neighbour-gap": func() *Report { return withClusterGap(gone(), "dev") },
	"controller-gap":     func() *Report { return withClusterGap(scan(), "prod", gap.Controller) },
	"queue-gap":          func() *Report { return withClusterGap(scan(), "prod", gap.Queue) },
	"untyped-gap":        func() *Report { return withClusterGap(scan(), "prod") },
	"neighbour-gap":      func() *Report { return withClusterGap(scan(), "dev", gap.Controller) },
	"other-region":       func() *Report { r := gone(); r.Scope.Accounts[0].Regions = []string{"eu-west-1"}; return r },
	"other-account":      func() *Report { r := gone(); r.Scope.Accounts[0].ID = "444455556666"; return r },
	"other-cluster":      func() *Report { r := gone(); r.Scope.Clusters = []string{"dev"}; return r },
	"no-result":          func() *Report { r := scan(); delete(r.Clusters[0].Checks, "cannot-terminate"); return r },
	"tags-1.0":           func() *Report { return judgedAt("1.0", "tags") },
	"tags-1.14":          func() *Report { return judgedAt("1.14", "tags") },
	"flag-1.0":           func() *Report { return judgedAt("1.0", "flag") },
	"trail-1.0":          func() *Report { return judgedAt("1.0.3", "cloudtrail") },
	"broken-by-scp": func() *Report {
		return altered(func(f *Finding) { f.Evidence.Statements = []Citation{{Kind: "deny", Layer: "scp"}} })
	},
	"other-role+gap": func() *Report {
		r := scan()
		r.Clusters[0].Controller += "-old"
		r.Gaps, r.Complete = []Gap{{Account: testAccount, Operation: "eks:ListPodIdentityAssociations"}}, false
		return r
	},
	"skip-scps": func() *Report {
		r := scan()
		r.Scope.SkipsSCPs = true
		return r
	},
	"broken-by-flag": func() *Report {
		return altered(func(f *Finding) { f.Version = Version{"1.14", "flag"} })
	},
}

func altered(change func(*Finding)) *Report {
	f := stranded(3)
	change(&f)
	return scan(f)
}

func withGap(r *Report, region, operation string, affects ...gap.Part) *Report {
	r.Gaps = append(r.Gaps, Gap{Account: testAccount, Region: region, Operation: operation, Affects: affects})
	return r
}

func withClusterGap(r *Report, cluster string, affects ...gap.Part) *Report {
	r.Gaps = append(r.Gaps, Gap{Kind: gap.Read, Account: testAccount, Region: testRegion, Cluster: cluster, Operation: "eks:DescribeCluster", Affects: affects})
	return r
}

func gone() *Report {
	r := scan()
	r.Clusters[0].Name = "dev"
	return r
}

func judgedAt(version string, source karpenter.Source) *Report {
	r := scan()
	r.Clusters[0].Version = Version{version, source}
	return r
}

// history scans once a day, each time against the saved report of the day before.
func history(t fataler, days []string) []*Report {
	var reports []*Report
	for day, state := range days {
		r := states[state]()
		r.ScannedAt = testTime.AddDate(0, 0, day)
		for i := range r.Findings {
			r.Findings[i].FirstSeen = time.Time{}
		}
		r.Finish()
		if day > 0 {
			r.CompareBaseline(saved(t, reports[day-1]))
		}
		reports = append(reports, r)
	}
	return reports
}

func tracked(r *Report) Finding {
	all := slices.Concat(r.Findings, r.Resolved)
	if i := slices.IndexFunc(all, func(f Finding) bool { return f.ID == stranded(1).ID }); i >= 0 {
		return all[i]
	}
	return Finding{Change: "absent"}
}

func outcomeOf(r *Report) string { return fmt.Sprintf("%s:%d", tracked(r).Change, r.ExitCode(Medium)) }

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
		for _, r := range history(t, strings.Fields(days))[1:] {
			got = append(got, outcomeOf(r))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", days, got, want)
		}
	}
}

func TestCarriedFindingsFollowTheWaiversOfToday(t *testing.T) {
	inForce := Waivers{{Rule: "cannot-terminate", Reason: "Known", Expires: "2027-01-02"}}
	lapsed := Waivers{{Rule: "cannot-terminate", Reason: "Known", Expires: "2027-01-01"}}
	for name, c := range map[string]struct {
		was     string
		waivers Waivers
		want    Status
	}{
		"added": {"broken", inForce, Waived}, "kept": {"waived", inForce, Waived},
		"removed": {"waived", nil, Fail}, "expired": {"waived", lapsed, Fail},
	} {
		r := states["no-result"]()
		must(t, r.Waive(c.waivers, testTime))
		r.CompareBaseline(states[c.was]())
		if f := tracked(r); f.Change != Carried || f.Status != c.want || (f.Waiver != Exemption{}) != (c.want == Waived) {
			t.Errorf("%s: got %s, %s, with %+v", name, f.Change, f.Status, f.Waiver)
		}
		next := states["broken"]()
		if next.CompareBaseline(saved(t, r)); outcomeOf(next) != "new:1" {
			t.Errorf("%s: seen again without a waiver, it is %s", name, outcomeOf(next))
		}
	}
}

func TestAFindingOfNoClusterResolvesOnlyIfItsRuleRanWithoutGaps(t *testing.T) {
	old := altered(func(f *Finding) { f.Cluster, f.Region = "", "" })
	ruleless := scan()
	ruleless.Rules = nil
	for r, want := range map[*Report]Change{scan(): Resolved, ruleless: Carried, withGap(scan(), "eu-west-1", "sqs:GetQueueUrl"): Carried} {
		if r.CompareBaseline(old); tracked(r).Change != want {
			t.Errorf("got %s, want %s", tracked(r).Change, want)
		}
	}
}

func TestAGapInTheControllerLetsOnlyNodeRoleFindingsResolve(t *testing.T) {
	const nodeRole = "arn:aws:iam::111122223333:role/node"
	for role, want := range map[string]Change{testRole: Carried, "": Carried, nodeRole: Resolved} {
		r := withClusterGap(scan(), "prod", gap.Controller)
		r.Clusters[0].NodeRoles = []string{nodeRole}
		r.CompareBaseline(altered(func(f *Finding) { f.Role = role }))
		if got := tracked(r).Change; got != want {
			t.Errorf("role %q: got %s, want %s", role, got, want)
		}
	}
}

func TestUnreadRunsNeverCloseOrRenewAFinding(t *testing.T) {
	unsure := []string{"broken", "grown", "unreadable", "doubted", "other+unknown", "gone+gap", "controller-gap", "other-region", "other-account", "no-result", "tags-1.0"}
	rapid.Check(t, func(t *rapid.T) {
		days := slices.Concat([]string{"broken"}, rapid.SliceOfN(rapid.SampledFrom(unsure), 1, 8).Draw(t, "days"), []string{"repaired"})
		reports := history(t, days)
		for day, r := range reports[1:] {
			f, last := tracked(r), day == len(reports)-2
			if f.Change == New || f.Change == Wider || (f.Change == Resolved) != last || !f.FirstSeen.Equal(testTime) {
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
		r := states[plan]()
		if r.CompareLive(states[live]()); outcomeOf(r) != want {
			t.Errorf("%s: got %s, want %s", change, outcomeOf(r), want)
		}
	}

	r := altered(func(f *Finding) { f.Evidence.Actions = append(f.Evidence.Actions, "ec2:CreateTags") })
	if r.CompareLive(scan(stranded(3))); outcomeOf(r) != "wider:1" {
		t.Errorf("one more action: got %s", outcomeOf(r))
	}
}

func TestFinishGivesOneOrder(t *testing.T) {
	want := render(t, mixed(t), JSON, WriteOptions{})
	rapid.Check(t, func(t *rapid.T) {
		r, err := Read([]byte(want))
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
			if diff := cmp.Diff(want, render(t, r, JSON, WriteOptions{})); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func shuffled[T any](t *rapid.T, lists ...[]T) []T {
	return rapid.Permutation(slices.Concat(lists...)).Draw(t, "order")
}
