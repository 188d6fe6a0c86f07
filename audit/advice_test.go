package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

func TestAKnownInstallersCureComesFirst(t *testing.T) {
	lacking := func(action string) func(*accounttest.Cluster) {
		return func(c *accounttest.Cluster) { c.ReplaceInPolicy(`"`+action+`",`, "") }
	}
	byName := func(c *accounttest.Cluster) {
		c.ReplaceInPolicy(`"Action":"ec2:TerminateInstances","Resource"`, `"Action":"ec2:TerminateInstances","NotResource"`)
		c.ReplaceInPolicy(`{"Sid":"Read",`, `{"Effect":"Allow","Action":"ec2:TerminateInstances","Resource":"*",`+
			`"Condition":{"StringLike":{"ec2:ResourceTag/Name":"*karpenter*"}}},{"Sid":"Read",`)
	}
	for name, tc := range map[string]struct {
		policy     string
		damage     func(*accounttest.Cluster)
		rule, want string
	}{
		"a later module":   {"KarpenterController-2026", lacking("iam:ListInstanceProfiles"), "cannot-manage-instance-profile", "terraform-aws-eks: upgrade to v21.2"},
		"a later template": {"KarpenterControllerPolicy-staging", lacking("ec2:DescribeInstanceStatus"), "cannot-read", "(1.12 or later)"},
		"by its statement": {"any", byName, "cannot-terminate", "blueprints-addons: upgrade to v1.13"},
		"another's policy": {"ours", lacking("iam:ListInstanceProfiles"), "cannot-manage-instance-profile", ""},
		"no release helps": {"KarpenterController-2026", lacking("ec2:DescribeImages"), "cannot-read", ""},
		"a node that the later release would not cover either": {"any", func(c *accounttest.Cluster) {
			byName(c)
			delete(c.Nodes()[0].Tags, "kubernetes.io/cluster/staging")
		}, "cannot-terminate", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newStaging()
			tc.damage(c)
			c.EditRole(c.Controller, func(role *snapshot.Role) { role.Attached.Value = []string{c.PutPolicy(tc.policy, c.Policy)} })
			finding, found := lists.Find(scan(t, offline(c)).Findings, func(f report.Finding) bool { return f.Rule == tc.rule })
			fix := finding.Fix
			if !found || !strings.Contains(fix.Installer, tc.want) || (tc.want == "") != (fix.Installer == "") || !strings.HasPrefix(fix.Summary, fix.Installer) {
				t.Errorf("found %t, with the fix %+v", found, fix)
			}
		})
	}
}

func TestAnUpgradeNamesItsStops(t *testing.T) {
	for _, tc := range []struct {
		running, next string
		want          []string
	}{
		{"0.31.4", "1.14", []string{"At 0.32,", "At one of 0.33 to 0.37,", "At 1.0,"}},
		{"0.36.2", "1.0", []string{"At one of 0.33 to 0.37,"}},
		{"1.0.5", "1.7", []string{"At 1.0,"}},
		{"1.0.5", "1.0", nil},
		{"1.1.0", "1.14", nil},
		{"1.14.1", "0.37", nil},
	} {
		c := newStaging()
		c.Region.Events.Value[0].UserAgent = "karpenter.sh-" + tc.running
		o := offline(c)
		o.Versions = map[string]string{"": tc.next}
		note, _ := lists.Find(scan(t, o).NotChecked, func(n report.Note) bool { return strings.HasPrefix(n.Message, "The upgrade to") })
		named := lists.Filter([]string{"At 0.32,", "At one of 0.33 to 0.37,", "At 1.0,"}, func(stop string) bool { return strings.Contains(note.Message, stop) })
		if !slices.Equal(named, tc.want) {
			t.Errorf("from %s to %s: %s", tc.running, tc.next, note.Message)
		}
	}
}
