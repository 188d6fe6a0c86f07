package audit

import (
	"fmt"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/report"
)

// addUnjoined adds nodes that have only their launch tags.
func addUnjoined(c *accounttest.Cluster, ages ...time.Duration) {
	for _, age := range ages {
		c.AddNode(age).Tags = c.LaunchTags()
	}
}

func withCNI(c *accounttest.Cluster, addon snapshot.Addon) {
	c.EKS.Addons[snapshot.CNIAddon] = snapshot.Have(addon)
	c.EditRole(c.NodeRole, func(role *snapshot.Role) {
		deny := accounttest.Document(`{"Effect":"Deny","Action":"ec2:DescribeSecurityGroups","Resource":"*"}`)
		role.Inline.Value = append(role.Inline.Value, snapshot.Policy{Name: "no-groups", Document: deny})
	})
}

func TestSignsBesideThePolicies(t *testing.T) {
	t.Parallel()
	const late = 12 * time.Minute
	neverJoined := []string{"unknown node-cannot-join"}
	for name, test := range map[string]struct {
		change func(c *accounttest.Cluster)
		want   []string
	}{
		"no node ever joined":        {func(c *accounttest.Cluster) { addUnjoined(c.RemoveNodes(), late) }, neverJoined},
		"nodes have stopped joining": {func(c *accounttest.Cluster) { addUnjoined(c, late, late) }, neverJoined},
		"one bad machine":            {func(c *accounttest.Cluster) { addUnjoined(c, late) }, nil},
		"nodes that are booting":     {func(c *accounttest.Cluster) { addUnjoined(c.RemoveNodes(), time.Minute, 3*time.Minute) }, nil},
		"a newer node joined": {func(c *accounttest.Cluster) {
			addUnjoined(c, late, late)
			c.AddNode(5 * time.Minute)
		}, nil},
		"the access entry explains it": {func(c *accounttest.Cluster) {
			addUnjoined(c, late, late)
			delete(c.EKS.AccessEntries, c.NodeRole)
		}, []string{"fail node-cannot-join"}},
		"nodes cannot be tagged": {func(c *accounttest.Cluster) {
			addUnjoined(c, late, late)
			c.AddStatements(`{"Effect":"Deny","Action":"ec2:CreateTags","Resource":"*","Condition":{"Null":{"ec2:CreateAction":"true"}}}`)
		}, []string{"fail cannot-tag"}},

		"a template whose profile does not exist": {
			withTemplate(func(d *snapshot.TemplateData) { d.Profile = "typo" }), []string{"unknown cannot-pass-role"},
		},

		"Windows with a Linux entry": {func(c *accounttest.Cluster) { c.Nodes()[1].Windows = true }, []string{"fail node-cannot-join"}},
		"Windows with its own entry": {func(c *accounttest.Cluster) {
			c.Nodes()[1].Windows, c.EKS.AccessEntries[c.NodeRole] = true, snapshot.Have("EC2_WINDOWS")
		}, nil},

		"no agent and a role never used": {func(c *accounttest.Cluster) {
			delete(c.RemoveActivity().EKS.Addons, snapshot.AgentAddon)
		}, []string{"unknown cannot-assume-role"}},
		"a self-installed agent":       {func(c *accounttest.Cluster) { delete(c.EKS.Addons, snapshot.AgentAddon) }, nil},
		"a new install with the agent": {func(c *accounttest.Cluster) { c.RemoveActivity() }, nil},

		"a CNI that discovers security groups": {func(c *accounttest.Cluster) {
			withCNI(c, snapshot.Addon{Version: "v1.22.0-eksbuild.1"})
		}, []string{"fail node-cannot-network"}},
		"an older CNI": {func(c *accounttest.Cluster) { withCNI(c, snapshot.Addon{Version: "v1.21.2-eksbuild.2"}) }, nil},
		"a CNI with discovery off": {func(c *accounttest.Cluster) {
			withCNI(c, snapshot.Addon{Version: "v1.22.1-eksbuild.2", NoSubnetDiscovery: true})
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newStaging()
			test.change(c)
			wantVerdicts(t, scan(t, offline(c)), test.want...)
		})
	}
}

func TestUnusedProfilesNearTheQuota(t *testing.T) {
	c := newStaging()
	for i := range 10 {
		c.AddProfile(fmt.Sprint("class-", i), c.NodeRole, accounttest.Day)
	}
	for i := len(c.Profiles); i < 950; i++ {
		c.PutProfile(fmt.Sprint("other-", i), "", accounttest.Day, nil)
	}
	for quota, want := range map[int]report.Severity{900: report.Critical, 950: report.Critical, 1000: report.High, 5000: ""} {
		c.ProfileQuota = snapshot.Have(quota)
		var got report.Severity
		for _, finding := range scan(t, offline(c)).Findings {
			got = finding.Severity
		}
		if got != want {
			t.Errorf("under a quota of %d the severity is %q, want %q", quota, got, want)
		}
	}

	c.ProfileQuota = snapshot.Have(1000)
	server := serve(t, c)
	wantVerdicts(t, scan(t, Options{}), "fail leaked-instance-profile")
	server.Inject(awstest.Fault{Kind: awstest.Deny, Action: "iam:GetAccountSummary"})
	wantVerdicts(t, scan(t, Options{}), "unknown leaked-instance-profile")
}
