package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/report"
)

func TestNotesSayEachThingOnce(t *testing.T) {
	findings := []report.Finding{
		{Rule: "cannot-tag", Cluster: "prod", Message: "Upgrade the module."},
		{Rule: "cannot-read", Cluster: "prod", Message: "Attach the policy."},
		{Rule: "cannot-launch", Cluster: "prod", Message: "Upgrade the module."},
		{Rule: "cannot-launch", Cluster: "prod", Message: "Upgrade the module."},
		{Rule: "cannot-tag", Cluster: "edge", Message: "Upgrade the module."},
	}
	want := []string{
		"cannot-launch and cannot-tag in prod: Upgrade the module.",
		"cannot-read in prod: Attach the policy.",
		"cannot-tag in edge: Upgrade the module.",
	}
	if diff := cmp.Diff(want, notesOn(findings, func(f report.Finding) string { return f.Message })); diff != "" {
		t.Error(diff)
	}
}
