package audit

import (
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/report"
)

// Package install tests what is concluded. This tests the verdicts that follow.
func TestVerdictsOnInstalls(t *testing.T) {
	addHub := func(c *accounttest.Cluster) *accounttest.Cluster {
		return c.RemoveAssociation().AddCluster(accounttest.East, "hub")
	}
	denyLaunches := func(c *accounttest.Cluster, scope string) {
		c.AddStatements(`{"Effect":"Deny","Action":["ec2:CreateFleet","ec2:RunInstances"],` + scope + `}`)
	}
	const withPatchTag = `"Resource":"*","Condition":{"Null":{"aws:RequestTag/patch-group":"false"}}`
	tagEveryNode := func(c *accounttest.Cluster) {
		denyLaunches(c, withPatchTag)
		for _, node := range c.Nodes() {
			node.Tags["patch-group"] = "a"
		}
	}
	for name, test := range map[string]struct {
		change func(*accounttest.Cluster)
		want   []string
	}{
		"healthy":            {change: func(*accounttest.Cluster) {}},
		"healthy with IRSA":  {change: func(c *accounttest.Cluster) { c.UseIRSA() }},
		"a Pod Identity hub": {change: func(c *accounttest.Cluster) { addHub(c).Associate("staging:karpenter", c.Controller) }},
		"an IRSA hub": {change: func(c *accounttest.Cluster) {
			trust := c.IRSATrust(addHub(c).Issuer, "staging:karpenter")
			c.EditRole(c.Controller, func(role *snapshot.Role) { role.Trust = trust })
		}},
		"a lost association": {want: []string{"fail cannot-assume-role"}, change: func(c *accounttest.Cluster) { c.RemoveAssociation() }},
		"an idle class whose role cannot be passed": {want: []string{"fail cannot-pass-role"}, change: func(c *accounttest.Cluster) {
			role := c.RoleARN("gpu-node")
			c.Roles[role], c.EKS.AccessEntries[role] = c.Roles[c.NodeRole], c.EKS.AccessEntries[c.NodeRole]
			c.AddProfile("gpu", role, accounttest.Day)
		}},
		"a retired image that is denied": {change: func(c *accounttest.Cluster) {
			c.AddNode(20 * accounttest.Day).Image = c.PutImage("ami-retired")
			denyLaunches(c, `"Resource":"arn:aws:ec2:*::image/ami-retired"`)
		}},
		"a current image that is denied": {want: []string{"fail cannot-launch"}, change: func(c *accounttest.Cluster) {
			denyLaunches(c, `"Resource":"arn:aws:ec2:*::image/`+c.Image+`"`)
		}},
		"a denied tag that another tool adds": {change: tagEveryNode},
		"a denied tag seen only on instances": {want: []string{"unknown cannot-launch"}, change: func(c *accounttest.Cluster) { tagEveryNode(c.RemoveTemplates()) }},
		"a denied tag that launches ask for": {want: []string{"fail cannot-launch"}, change: func(c *accounttest.Cluster) {
			tagEveryNode(c)
			c.AddTemplate(c.Controller, time.Minute).Tags["patch-group"] = "a"
		}},
		"two clusters with one name": {want: []string{"fail wrong-cluster-name"}, change: func(c *accounttest.Cluster) {
			dev := c.AddCluster(accounttest.East, "dev").RemoveResources()
			dev.ReplaceInPolicy("cluster/dev", "cluster/staging")
			dev.ReplaceInPolicy("/dev_*", "/staging_*")
			profile := c.AddProfile("default", dev.NodeRole, accounttest.Day)
			node := c.AddNode(time.Hour)
			node.Profile, node.Tags[karpenter.JoinedClusterTag] = profile, "dev"
			c.AddTemplate(dev.Controller, time.Hour)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newStaging()
			test.change(c)
			wantVerdicts(t, scan(t, Options{Snapshot: offline(c).Snapshot}), test.want...)
		})
	}
}

func TestTwoRolesInUseResolveNothing(t *testing.T) {
	c := newStaging()
	rivalPolicy := c.Policy
	c.ReplaceInPolicy(terminate, `"Action":"ec2:DescribeInstances"`)
	baseline := scan(t, offline(c))
	wantVerdicts(t, baseline, "fail cannot-terminate")

	c.SetLastUsed(c.PutRole("rival", c.IRSATrust(c.Issuer, "karpenter:karpenter"), rivalPolicy), time.Minute)
	c.Deny("cloudtrail:*", "")
	r := scan(t, offline(c))
	if r.CompareBaseline(baseline); len(r.Resolved) > 0 || r.ExitCode(report.Medium) != report.ExitIncomplete {
		t.Errorf("exit %d, with %d findings resolved", r.ExitCode(report.Medium), len(r.Resolved))
	}
}
