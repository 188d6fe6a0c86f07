package audit

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/report"
)

const terminate = `"Action":"ec2:TerminateInstances"`

func wantNoStatement(t *testing.T, r *report.Report, reason string) {
	t.Helper()
	for _, f := range r.Findings {
		if f.Rule == "cannot-terminate" && len(f.Fix.Statements) == 0 && strings.Contains(f.Fix.Summary, reason) {
			return
		}
	}
	t.Errorf("want cannot-terminate with no statement because of %q, got %+v", reason, r.Findings)
}

func TestFixThatOpensReachIsWithheld(t *testing.T) {
	c := newStaging()
	c.ReplaceInPolicy(terminate, `"Action":"ec2:RebootInstances"`)
	c.AddStatements(`{"Sid":"Open","Effect":"Allow","Action":"ec2:CreateTags","Resource":"*"}`)
	wantNoStatement(t, scan(t, offline(c)), "can-tag-then-terminate would fail. First: Narrow statement Open")
}

func TestFixForASharedRoleIsWithheld(t *testing.T) {
	c := newStaging()
	c.ReplaceInPolicy(terminate, `"Action":"ec2:RebootInstances"`)
	c.AddCluster(accounttest.East, "edge").RemoveController().Associate(accounttest.ChartServiceAccount, c.Controller)
	wantNoStatement(t, scan(t, offline(c)), "edge shares this role")
}

func TestNodeWithoutOwnershipTagsGetsNoStatement(t *testing.T) {
	c := newStaging()
	setNodes(c, 1, func(_ int, node *snapshot.Instance) { node.Tags = snapshot.Tags{"karpenter.sh/nodepool": "general"} })
	wantNoStatement(t, scan(t, offline(c)), "no ownership tags left")
}

// Whatever rights a controller has lost, at whichever version, one round of fix restores them.
func TestFixRestoresAnyLostRights(t *testing.T) {
	actions := []string{
		"ec2:DescribeInstances", "ec2:DescribeSubnets", "eks:DescribeCluster", "ssm:GetParameter", "pricing:GetProducts", "ec2:CreateFleet", "ec2:RunInstances",
		"ec2:CreateLaunchTemplate", "ec2:CreateTags", "ec2:TerminateInstances", "ec2:DeleteLaunchTemplate", "iam:PassRole",
		"iam:GetInstanceProfile", "iam:ListInstanceProfiles", "iam:CreateInstanceProfile", "iam:TagInstanceProfile",
		"iam:AddRoleToInstanceProfile", "iam:DeleteInstanceProfile", "sqs:ReceiveMessage",
	}
	rapid.Check(t, func(r *rapid.T) {
		c := newStaging()
		for _, action := range rapid.SliceOfNDistinct(rapid.SampledFrom(actions), 1, 6, rapid.ID).Draw(r, "lost") {
			c.ReplaceInPolicy(`"`+action+`"`, `"kms:DescribeKey"`)
		}
		o := offline(c)
		o.Versions = map[string]string{"": rapid.SampledFrom([]string{"1.0", "1.3", "1.7", "1.14"}).Draw(r, "version")}

		var policy bytes.Buffer
		if fixes := FixesOf(scan(t, o)); len(fixes) > 0 {
			if err := fixes.Write(&policy, fix.JSON); err != nil {
				r.Fatal(err)
			}
			o.AddedPolicies = []RoleFile{{controller, File{"fix.json", policy.Bytes()}}}
		}
		// The policy is the latest version's, so an older one has permissions to spare.
		if left := slices.DeleteFunc(verdicts(scan(t, o)), func(v string) bool { return v == "fail unneeded-permissions" }); len(left) > 0 {
			r.Fatalf("left after the fix: %v\n%s", left, &policy)
		}
	})
}
