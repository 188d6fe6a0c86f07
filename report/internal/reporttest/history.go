package reporttest

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/report"
)

// Scans are what a scan may find of the finding that CannotTerminate returns.
var Scans = map[string]func() *report.Report{
	"broken":   func() *report.Report { return Scan(CannotTerminate(3)) },
	"grown":    func() *report.Report { return Scan(CannotTerminate(9)) },
	"repaired": func() *report.Report { return Scan() },
	"mild":     func() *report.Report { return Altered(func(f *report.Finding) { f.Severity = report.Low }) },
	"doubted":  func() *report.Report { return Altered(func(f *report.Finding) { f.Status = report.Unknown }) },
	"other":    func() *report.Report { return Altered(func(f *report.Finding) { f.ID = "other" }) },
	"unreadable": func() *report.Report {
		return WithGap(Altered(func(f *report.Finding) { f.ID, f.Status = "unread", report.Unknown }), "", "iam:GetPolicyVersion")
	},
	"other+unknown": func() *report.Report {
		other, unknown := CannotTerminate(1), CannotTerminate(1)
		other.ID, unknown.ID, unknown.Status = "other", "unread", report.Unknown
		return Scan(other, unknown)
	},
	"waived": func() *report.Report {
		return Altered(func(f *report.Finding) {
			f.Status, f.Waiver = report.Waived, report.Exemption{Reason: "Known", Expires: "2027-01-02", Covers: report.Fail}
		})
	},
	"gone":               clusterGone,
	"gone+gap":           func() *report.Report { return WithGap(clusterGone(), "", "iam:ListRoles") },
	"gone+far-gap":       func() *report.Report { return WithGap(clusterGone(), "eu-west-1", "eks:ListClusters") },
	"gone+scp-gap":       func() *report.Report { return WithGap(clusterGone(), "", "organizations:ListParents", gap.SCPs) },
	"gone+clusters-gap":  func() *report.Report { return WithGap(clusterGone(), Region, "eks:ListClusters", gap.Clusters) },
	"gone+neighbour-gap": func() *report.Report { return WithClusterGap(clusterGone(), "dev") },
	"controller-gap":     func() *report.Report { return WithClusterGap(Scan(), "prod", gap.Controller) },
	"queue-gap":          func() *report.Report { return WithClusterGap(Scan(), "prod", gap.Queue) },
	"untyped-gap":        func() *report.Report { return WithClusterGap(Scan(), "prod") },
	"neighbour-gap":      func() *report.Report { return WithClusterGap(Scan(), "dev", gap.Controller) },
	"other-region": func() *report.Report {
		r := clusterGone()
		r.Scope.Accounts[0].Regions = []string{"eu-west-1"}
		return r
	},
	"other-account": func() *report.Report { r := clusterGone(); r.Scope.Accounts[0].ID = "444455556666"; return r },
	"other-cluster": func() *report.Report { r := clusterGone(); r.Scope.Clusters = []string{"dev"}; return r },
	"no-result":     func() *report.Report { r := Scan(); delete(r.Clusters[0].Checks, "cannot-terminate"); return r },
	"tags-1.0":      func() *report.Report { return judgedAt("1.0", "tags") },
	"tags-1.14":     func() *report.Report { return judgedAt("1.14", "tags") },
	"flag-1.0":      func() *report.Report { return judgedAt("1.0", "flag") },
	"trail-1.0":     func() *report.Report { return judgedAt("1.0.3", "cloudtrail") },
	"broken-by-scp": func() *report.Report {
		return Altered(func(f *report.Finding) { f.Evidence.Statements = []report.Citation{{Kind: "deny", Layer: "scp"}} })
	},
	"other-role+gap": func() *report.Report {
		r := Scan()
		r.Clusters[0].Controller += "-old"
		r.Gaps, r.Complete = []report.Gap{{Account: Account, Operation: "eks:ListPodIdentityAssociations"}}, false
		return r
	},
	"skip-scps": func() *report.Report {
		r := Scan()
		r.Scope.SkipsSCPs = true
		return r
	},
	"broken-by-flag": func() *report.Report {
		return Altered(func(f *report.Finding) { f.Version = report.Version{Judged: "1.14", Source: "flag"} })
	},
}

// Altered is a scan whose one finding was changed.
func Altered(change func(*report.Finding)) *report.Report {
	f := CannotTerminate(3)
	change(&f)
	return Scan(f)
}

// WithGap adds a gap in a region, or in the whole account.
func WithGap(r *report.Report, region, operation string, affects ...gap.Part) *report.Report {
	r.Gaps = append(r.Gaps, report.Gap{Account: Account, Region: region, Operation: operation, Affects: affects})
	return r
}

// WithClusterGap adds a gap in one cluster.
func WithClusterGap(r *report.Report, cluster string, affects ...gap.Part) *report.Report {
	r.Gaps = append(r.Gaps, report.Gap{Kind: gap.Read, Account: Account, Region: Region, Cluster: cluster, Operation: "eks:DescribeCluster", Affects: affects})
	return r
}

func clusterGone() *report.Report {
	r := Scan()
	r.Clusters[0].Name = "dev"
	return r
}

func judgedAt(version string, source karpenter.Source) *report.Report {
	r := Scan()
	r.Clusters[0].Version = report.Version{Judged: version, Source: source}
	return r
}

// History scans once a day, each time against the saved report of the day before.
func History(t Fataler, days []string) []*report.Report {
	var reports []*report.Report
	for day, state := range days {
		r := Scans[state]()
		r.ScannedAt = Time.AddDate(0, 0, day)
		for i := range r.Findings {
			r.Findings[i].FirstSeen = time.Time{}
		}
		r.Finish()
		if day > 0 {
			r.CompareBaseline(Saved(t, reports[day-1]))
		}
		reports = append(reports, r)
	}
	return reports
}
