package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/report"
)

func runVersion(c *accounttest.Cluster, version string) {
	c.Region.Events.Value[0].UserAgent = "karpenter.sh-" + version
}

func with(statements ...string) func(*accounttest.Cluster) {
	return func(c *accounttest.Cluster) { c.AddStatements(statements...) }
}

func TestValidationRequests(t *testing.T) {
	t.Parallel()
	at := func(version, statement string) func(*accounttest.Cluster) {
		return func(c *accounttest.Cluster) { runVersion(c, version); c.AddStatements(statement) }
	}
	const untagged = `"Null":{"aws:ResourceTag/karpenter.sh/nodepool":"true"}`
	madeUpTemplate := denying("ec2:CreateFleet", "arn:aws:ec2:*:*:launch-template/*", untagged)
	emptyPool := denying("ec2:CreateFleet", "arn:aws:ec2:*:*:launch-template/*", `"StringEquals":{"aws:ResourceTag/karpenter.sh/nodepool":""}`)
	plainDisk := denying("ec2:RunInstances", "arn:aws:ec2:*:*:volume/*", `"Bool":{"ec2:Encrypted":"false"}`)
	onlySpot := denying("ec2:RunInstances", "arn:aws:ec2:*:*:instance/*", `"StringNotEquals":{"ec2:InstanceMarketType":"spot"}`)
	runLaunchCases(t, func(c *accounttest.Cluster) {
		c.PutDisks(accounttest.RootDisk())
		for _, node := range c.Nodes() {
			node.Spot = true
		}
	}, map[string]launchCase{
		"a made-up template":       {at("1.5.4", madeUpTemplate), launchFails},
		"a real template":          {at("1.14.1", madeUpTemplate), nil},
		"the real template's pool": {at("1.5.5", emptyPool), launchFails},
		"no volume settings":       {at("1.3.1", plainDisk), launchFails},
		"on demand in a spot pool": {with(onlySpot), launchFails},
		"a subnet, without the fleet": {
			with(denying("ec2:RunInstances", "arn:aws:ec2:*:*:subnet/*", `"Bool":{"aws:ViaAWSService":"false"}`)), launchFails,
		},
	})
}

func TestIAMRequests(t *testing.T) {
	t.Parallel()
	const profiles = "arn:aws:iam::*:instance-profile/"
	manageFails := []string{"fail cannot-manage-instance-profile"}
	regional := denying("iam:PassRole", "*", `"ArnNotLike":{"iam:AssociatedResourceArn":"arn:aws:ec2:us-east-1:*:instance/*"}`)
	runLaunchCases(t, unchanged, map[string]launchCase{
		"the pass for a profile names no region": {with(regional), []string{"fail cannot-pass-role"}},
		"a ready-made profile needs no such pass": {func(c *accounttest.Cluster) {
			delete(c.Profiles, c.Profile)
			for _, node := range c.Nodes() {
				node.Profile = c.PutProfile("workers", c.NodeRole, accounttest.Day, snapshot.Tags{})
			}
			c.AddStatements(regional)
		}, nil},
		"a missing profile has no path": {with(denying("iam:GetInstanceProfile", profiles+"staging_*", "")), manageFails},
		"an existing one has its own":   {with(denying("iam:GetInstanceProfile", profiles+"karpenter/*", "")), manageFails},
		"listing the cluster's":         {with(denying("iam:ListInstanceProfiles", profiles+"karpenter/us-east-1/staging/", "")), manageFails},
		"listing a class's":             {with(denying("iam:ListInstanceProfiles", profiles+"karpenter/us-east-1/staging/?*", "")), manageFails},
	})
}

func TestRegionOfThePassAtLaunchIsNotAssumed(t *testing.T) {
	t.Parallel()
	c := accounttest.New().AddCluster(accounttest.West, "staging")
	c.AddStatements(denying("iam:PassRole", "*", `"StringNotEquals":{"aws:RequestedRegion":"us-east-1"}`))
	wantVerdicts(t, scan(t, offline(c)), "unknown cannot-pass-role")
}

func TestAMIParameterHoldsTheKubernetesVersion(t *testing.T) {
	t.Parallel()
	only := func(path string) func(*accounttest.Cluster) {
		arn := `"arn:aws:ssm:*::parameter/aws/service/eks/optimized-ami/` + path + `"`
		return with(`{"Effect":"Allow","Action":"ssm:GetParameter","Resource":`+arn+`}`, `{"Effect":"Deny","Action":"ssm:GetParameter","NotResource":`+arn+`}`)
	}
	runLaunchCases(t, func(c *accounttest.Cluster) { c.EKS.ControlPlane.Value.Version = "1.34" }, map[string]launchCase{
		"this version":       {only("1.34/*"), nil},
		"another family":     {only("*/amazon-linux-2/*"), nil},
		"the former version": {only("1.33/*"), []string{"fail cannot-read"}},
	})
}

func TestNewInstallThatCannotMakeItsProfile(t *testing.T) {
	t.Parallel()
	c := newStaging().RemoveResources()
	c.AddStatements(denying("iam:CreateInstanceProfile", "*", ""))
	r := scan(t, offline(c))
	wantVerdicts(t, r, "fail cannot-manage-instance-profile")
	if got := r.Findings[0].Severity; got != report.Critical {
		t.Errorf("the severity is %s", got)
	}
}

func TestNoExceptionThatTheVersionRulesOut(t *testing.T) {
	t.Parallel()
	for version, offered := range map[string]bool{"1.8.2": false, "1.8.3": true} {
		c := newStaging()
		runVersion(c, version)
		c.AddStatements(denying("iam:ListInstanceProfiles", "*", ""))
		r := withoutExcessAccess(scan(t, offline(c)))
		wantVerdicts(t, r, "fail cannot-manage-instance-profile")
		if message := r.Findings[0].Message; strings.Contains(message, "isolatedVPC") != offered {
			t.Errorf("at %s: %s", version, message)
		}
	}
}

func TestWhatANewNodeLacksProvesNothing(t *testing.T) {
	t.Parallel()
	bare := func(age time.Duration) func(*accounttest.Cluster) {
		return func(c *accounttest.Cluster) {
			node := c.AddNode(age)
			node.Profile = ""
			delete(node.Tags, karpenter.NodeClassTag)
		}
	}
	needsName := func(age time.Duration) func(*accounttest.Cluster) {
		return func(c *accounttest.Cluster) {
			c.AddNode(age).Tags = c.LaunchTags()
			c.AddStatements(denying("ec2:TerminateInstances", "*", `"Null":{"aws:ResourceTag/Name":"true"}`))
		}
	}
	runLaunchCases(t, unchanged, map[string]launchCase{
		"seconds old":                  {bare(10 * time.Second), nil},
		"older":                        {bare(8 * time.Minute), []string{"fail node-cannot-join", "fail untracked-instance"}},
		"seconds old and without Name": {needsName(10 * time.Second), []string{"fail cannot-terminate-new-node"}},
		"older and without Name":       {needsName(8 * time.Minute), []string{"fail cannot-terminate"}},
	})
}

func TestTagThatAnEmptyPoolsClassMaySetProvesNothing(t *testing.T) {
	t.Parallel()
	demand := func(key string) func(*accounttest.Cluster) {
		return with(denying("ec2:TerminateInstances", "*", `"Null":{"aws:ResourceTag/`+key+`":"true"}`),
			denying("ec2:RunInstances", "arn:aws:ec2:*:*:instance/*", `"Null":{"aws:RequestTag/`+key+`":"true"}`))
	}
	runLaunchCases(t, func(c *accounttest.Cluster) { c.RemoveNodes().RemoveTemplates() }, map[string]launchCase{
		"Name": {demand("Name"), nil},
		"team": {demand("team"), nil},
	})
}

func TestLaunchListsSeveralInstanceTypes(t *testing.T) {
	t.Parallel()
	launched := func(age time.Duration) func(*accounttest.Cluster) {
		return func(c *accounttest.Cluster) { c.AddNode(age).Type = "m7g.metal" }
	}
	runLaunchCases(t, func(c *accounttest.Cluster) {
		c.AddNode(time.Hour)
		c.AddStatements(denying("ec2:RunInstances", "*", `"StringLike":{"ec2:InstanceType":"*.metal"}`))
	}, map[string]launchCase{
		"the newest node's": {launched(10 * time.Minute), launchFails},
		"today's":           {launched(2 * time.Hour), launchUnknown},
		"last week's":       {launched(7 * accounttest.Day), nil},
	})
}
