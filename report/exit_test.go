package report_test

import (
	"testing"

	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/internal/reporttest"
)

func TestExitCode(t *testing.T) {
	one := func(severity report.Severity, status report.Status) *report.Report {
		return reporttest.Scan(reporttest.Finding("cannot-tag", severity, status, "prod", ""))
	}
	gap := func(r *report.Report) *report.Report { r.Gaps = []report.Gap{{Operation: "iam:GetRole"}}; return r }
	install := func(controller string, nodes int) *report.Report {
		return &report.Report{Clusters: []report.Cluster{{Name: "prod", Controller: controller, Instances: nodes}}}
	}
	for name, c := range map[string]struct {
		report *report.Report
		want   int
	}{
		"clean":                    {reporttest.Scan(), 0},
		"failure at the threshold": {one(report.Medium, report.Fail), 1},
		"failure below it":         {one(report.Low, report.Fail), 0},
		"unknown at the threshold": {one(report.Medium, report.Unknown), 3},
		"unknown below it":         {one(report.Low, report.Unknown), 0},
		"waived":                   {one(report.Critical, report.Waived), 0},
		"gap":                      {gap(reporttest.Scan()), 3},
		"failure and gap":          {gap(one(report.High, report.Fail)), 1},
		"failure after an unknown": {reporttest.Scan(reporttest.Finding("cannot-launch", report.Critical, report.Unknown, "prod", ""), one(report.Medium, report.Fail).Findings[0]), 1},
		"no cluster":               {&report.Report{}, 3},
		"cluster with no install":  {install("", 0), 3},
		"scaled to zero":           {install(reporttest.Role, 0), 0},
		"nodes alone":              {install("", 2), 0},
	} {
		if got := c.report.ExitCode(report.Medium); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
