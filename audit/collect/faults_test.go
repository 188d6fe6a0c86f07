package collect

import (
	"context"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func TestGaps(t *testing.T) {
	t.Parallel()
	securityAudit := []awstest.Fault{deny("eks:*PodIdentity*"), deny("eks:*Addon*"), deny("sqs:GetQueueUrl")}
	lock := func(region string) []awstest.Fault { return []awstest.Fault{{Kind: awstest.DenyBySCP, Region: region}} }
	tests := map[string]struct {
		change func(*cluster)
		faults []awstest.Fault
		opts   Options
		want   []string
	}{
		"a denied region":                            {faults: []awstest.Fault{{Kind: awstest.Deny, Region: west}}, want: []string{"us-west-2 ec2:DescribeInstances", "us-west-2 eks:ListClusters"}},
		"a lasting throttle":                         {faults: []awstest.Fault{{Kind: awstest.Throttle, Action: "ec2:DescribeSubnets"}}, want: []string{"us-east-1 ec2:DescribeSubnets"}},
		"a reply always cut":                         {faults: []awstest.Fault{{Kind: awstest.Cut, Action: "ec2:DescribeImages"}}, want: []string{"us-east-1 ec2:DescribeImages"}},
		"policies, told once":                        {faults: []awstest.Fault{deny("iam:GetPolicyVersion")}, want: []string{"us-east-1 iam:GetPolicyVersion"}},
		"the regions":                                {faults: []awstest.Fault{deny("ec2:DescribeRegions")}, want: []string{"us-east-1 ec2:DescribeRegions"}},
		"the queue's rules":                          {faults: []awstest.Fault{deny("events:*")}, want: []string{"us-east-1 events:ListRuleNamesByTarget"}},
		"profiles' tags":                             {faults: []awstest.Fault{deny("iam:GetInstanceProfile")}, want: []string{"us-east-1 iam:GetInstanceProfile"}},
		"not CloudTrail":                             {faults: []awstest.Fault{deny("cloudtrail:*")}},
		"not Organizations":                          {faults: []awstest.Fault{deny("organizations:*")}},
		"not roles that Pod Identity makes needless": {faults: []awstest.Fault{deny("iam:ListRoles"), deny("iam:GetOpenIDConnectProvider")}},
		"not rules for a queue that does not exist": {faults: []awstest.Fault{deny("events:*")}, change: func(c *cluster) {
			c.PutPolicy("prod-karpenter", accounttest.UnscopedPolicy)
			c.Region.Queues = nil
		}},
		"SecurityAudit with Pod Identity": {faults: securityAudit, want: []string{"us-east-1 eks:ListPodIdentityAssociations"}},
		"SecurityAudit with IRSA": {faults: securityAudit, change: func(c *cluster) {
			c.UseIRSA()
			c.PutRole("ebs", podTrust, allowing("ec2:CreateVolume"))
		}},
		"SecurityAudit with IRSA that may be stale": {faults: securityAudit, want: []string{"us-east-1 eks:ListPodIdentityAssociations"}, change: func(c *cluster) {
			c.UseIRSA()
			c.PutRole("new", podTrust, c.Policy)
		}},
		"SecurityAudit when the CNI needs a role": {faults: securityAudit, want: []string{"us-east-1 eks:DescribeAddon", "us-east-1 eks:ListPodIdentityAssociations"}, change: func(c *cluster) {
			c.UseIRSA()
			c.EKS.ControlPlane.Value.IPFamily = "ipv6"
		}},
		"a role that may be the lost controller": {faults: []awstest.Fault{{Kind: awstest.Deny, Action: "iam:GetPolicy*", Mentions: "hidden"}}, want: []string{"us-east-1 iam:GetPolicy"}, change: func(c *cluster) {
			c.RemoveActivity().RemoveAssociation()
			c.PutRole("hidden-karpenter", podTrust, c.Policy)
		}},
		"not another pod's role in another account": {change: func(c *cluster) {
			c.RemoveController().Associate("dns:dns", c.PutRole("dns", podTrust, "{}"))
			c.EditAssociation("dns:dns", func(a *snapshot.Association) { a.TargetRole = "arn:aws:iam::999999999999:role/dns" })
		}},
		"a locked region that is unused":        {faults: lock(west)},
		"a locked region that roles might name": {faults: append(lock(west), deny("iam:ListRoles")), want: []string{"us-west-2 iam:ListRoles"}},
		"a locked home region":                  {faults: []awstest.Fault{{Kind: awstest.DenyBySCP, Action: "ec2:DescribeRegions", Region: east}}, change: func(c *cluster) { delete(c.Regions, west) }},
		"a locked region asked for":             {faults: lock(west), opts: Options{Regions: []string{west}}, want: []string{"us-west-2 ec2:DescribeInstances"}},
		"a locked region with a profile":        {faults: lock(west), want: []string{"us-west-2 ec2:DescribeInstances"}, change: func(c *cluster) { c.AddCluster(west, "hidden") }},
		"a locked region in a trust policy": {faults: lock(west), want: []string{"us-west-2 ec2:DescribeInstances"}, change: func(c *cluster) {
			c.PutRole("hidden", c.IRSATrust("oidc.eks.us-west-2.amazonaws.com/id/X", "karpenter:karpenter"), accounttest.UnscopedPolicy)
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd()
			if test.change != nil {
				test.change(c)
			}
			same(t, "gaps", test.want, gapsOf(mustCollect(t, serve(t, c.Account, test.faults...), test.opts)))
		})
	}
}

func TestGapSaysWhetherAGrantWouldCloseIt(t *testing.T) {
	t.Parallel()
	server := serve(t, newProd().Account, deny("ec2:DescribeImages"), awstest.Fault{Kind: awstest.DenyBySCP, Action: "ec2:DescribeSubnets"})
	refused := "UnauthorizedOperation: User: arn:aws:sts::123456789012:assumed-role/scanner/test is not authorized to perform: "
	same(t, "gaps", []gap.Gap{
		{
			Kind: gap.Read, Account: testAccount, Region: east, Cluster: "prod", Affects: []gap.Part{gap.Images},
			Operation: "ec2:DescribeImages", Error: refused + "ec2:DescribeImages.", Denied: true,
		},
		{
			Kind: gap.Read, Account: testAccount, Region: east, Cluster: "prod", Affects: []gap.Part{gap.Subnets},
			Operation: "ec2:DescribeSubnets", Error: refused + "ec2:DescribeSubnets with an explicit deny in a service control policy.",
		},
	}, gapsIn(mustCollect(t, server, Options{})))
}

func TestUnreadIsNeverAbsent(t *testing.T) {
	t.Parallel()
	c := newProd()
	got := mustCollect(t, serve(t, c.Account, deny("eks:*"), deny("iam:*")), Options{}).Accounts[0]
	same(t, "nodes", snapshot.Have(c.Region.Nodes.Value), got.Regions[east].Nodes)
	for _, lookup := range []snapshot.Lookup[bool]{
		snapshot.WithValue(got.RoleList, false), snapshot.WithValue(got.Roles[c.Controller], false), snapshot.WithValue(got.SpotRole, false),
		snapshot.WithValue(got.ProfileList, false), snapshot.WithValue(got.Profiles[c.Profile], false),
		snapshot.WithValue(got.Regions[east].ClusterNames, false), snapshot.WithValue(got.Regions[east].Cluster("prod").ControlPlane, false),
	} {
		if lookup.State != snapshot.Unread || len(lookup.Failures) == 0 {
			t.Errorf("got %+v, want unread with a reason", lookup)
		}
	}
}

func TestHangingRegionHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	server := serve(t, newProd().Account, awstest.Fault{Kind: awstest.Hang, Region: west})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	plan := newPlanner()
	s, err := newTestCollector(t, server, Options{}).Collect(ctx, func(s *snapshot.Snapshot, account *snapshot.Account) []snapshot.Query {
		wanted := plan(s, account)
		if len(lists.Filter(wanted, func(q snapshot.Query) bool { return q.Region != west })) == 0 {
			cancel()
		}
		return wanted
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	installs := resolve(s, s.Accounts[0]).Installs
	same(t, "installs", 1, len(installs))
	same(t, "unread parts", nil, installs[0].Unread())
	same(t, "gaps", []string{"us-west-2 ec2:DescribeInstances", "us-west-2 eks:ListClusters"}, gapsOf(s))
	same(t, "error", "the scan was interrupted", gapsIn(s)[0].Error)
}
