package install_test

import (
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func TestReadyMadeProfileIsNotKarpenters(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"workers", "prod_2024", "karpenter/workers"} {
		c := newProd()
		useReadyMadeProfile(c, name)
		in := resolveOne(t, c)
		same(t, name, snapshot.Have([]string{}), in.Profiles)
		same(t, "node roles", found([]string{c.NodeRole}, install.FromNodes), in.NodeRoles)
	}
}

func TestProfileIsKnownByItsPathOrByItsTags(t *testing.T) {
	t.Parallel()
	c := newProd()
	byPath := c.PutProfile("karpenter/us-east-1/prod/uid/prod_90", putNodeRole(c, "former"), 60*day, nil)
	byTags := c.PutProfile("prod_91", c.NodeRole, 60*day, c.Profiles[c.Profile].Value.Tags.Value)
	in := resolveOne(t, c)
	same(t, "profiles", snapshot.Have([]string{c.Profile, byPath, byTags}), in.Profiles)
	same(t, "node roles", []string{c.NodeRole}, in.NodeRoles.Value)
}

func TestNetworkWithoutNodes(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveResources()
	c.PutSubnet("subnet-tagged", snapshot.Tags{karpenter.DiscoveryTag: "prod"})
	c.PutSubnet("subnet-anothers", snapshot.Tags{karpenter.DiscoveryTag: "dev"})
	in := resolveOne(t, c)
	same(t, "subnets", found([]snapshot.Resource{c.Region.Subnets.ByID["subnet-tagged"].Value}, install.FromDiscoveryTag), in.Subnets)
	same(t, "groups", found([]snapshot.Resource{c.Region.SecurityGroups.ByID[c.SecurityGroup].Value}, install.FromEKS), in.SecurityGroups)
}

func TestNodeWithoutOwnershipTags(t *testing.T) {
	t.Parallel()
	c := newProd()
	c.Nodes()[0].Tags = snapshot.Tags{karpenter.NodePoolTag: "default"}
	same(t, "with a profile of Karpenter's", c.Nodes(), resolveOne(t, c).Nodes.Value)

	c.Nodes()[0].Profile = ""
	got := resolve(t, c.Account)
	same(t, "controllers", " has none, prod=prod-karpenter by pod-identity", controllersOf(got))
	same(t, "nodes that name no cluster", c.Nodes()[:1], got.Installs[0].Nodes.Value)
	same(t, "gaps", nil, got.Gaps)
}

func TestAccessEntryIsAbsentUnderAWSAuth(t *testing.T) {
	t.Parallel()
	c := newProd()
	same(t, "with the API", snapshot.Have("EC2_LINUX"), resolveOne(t, c).AccessEntries[c.NodeRole])
	c.EKS.ControlPlane.Value.AuthenticationMode = snapshot.ConfigMapMode
	same(t, "with aws-auth", snapshot.Missing[string](), resolveOne(t, c).AccessEntries[c.NodeRole])
}

func TestCNIRole(t *testing.T) {
	t.Parallel()
	const serviceAccount = string(snapshot.CNIServiceAccount)
	policy := allowing("ec2:AssignPrivateIpAddresses")
	role := func(source install.Source) install.Fact[string] {
		return found(accounttest.New().RoleARN("cni"), source)
	}
	none := install.Fact[string]{State: snapshot.Absent}
	for name, test := range map[string]struct {
		change func(*cluster)
		want   install.Fact[string]
	}{
		"add-on": {want: role(install.FromAddon), change: func(c *cluster) {
			c.EKS.Addons[snapshot.CNIAddon] = snapshot.Have(snapshot.Addon{Role: c.PutRole("cni", "{}", policy)})
		}},
		"Pod Identity":     {func(c *cluster) { c.Associate(serviceAccount, c.PutRole("cni", podTrust, policy)) }, role(install.FromPodIdentity)},
		"trust":            {func(c *cluster) { putIRSARole(c, "cni", serviceAccount, policy) }, role(install.FromIRSA)},
		"another's trust":  {func(c *cluster) { c.PutRole("cni", c.IRSATrust(c.Issuer+"2", serviceAccount), policy) }, none},
		"any namespace":    {func(c *cluster) { putIRSARole(c, "cni", "*:aws-node", policy) }, role(install.FromIRSA)},
		"a wildcard trust": {func(c *cluster) { putIRSARole(c, "app", "kube-system:*", "{}") }, none},
	} {
		c := newProd()
		test.change(c)
		same(t, name, test.want, resolveOne(t, c).CNIRole)
	}
}

func TestQueue(t *testing.T) {
	t.Parallel()
	usualName := func(c *cluster) {
		c.PutPolicy("prod-karpenter", unscoped)
		c.PutQueue("Karpenter-prod")
	}
	for name, test := range map[string]struct {
		change func(*cluster)
		queue  string
		exists snapshot.State
		source install.Source
	}{
		"named":                   {func(*cluster) {}, "interruptions-prod", snapshot.Found, install.FromGrants},
		"named but missing":       {func(c *cluster) { c.Region.Queues = nil }, "interruptions-prod", snapshot.Absent, install.FromGrants},
		"named with wildcards":    {func(c *cluster) { c.ReplaceInPolicy("sqs:us-east-1:"+c.ID, "sqs:*:*") }, "interruptions-prod", snapshot.Found, install.FromGrants},
		"named in another region": {func(c *cluster) { c.ReplaceInPolicy("sqs:us-east-1", "sqs:eu-west-1") }, "interruptions-prod", snapshot.Found, install.FromUsualName},
		"not named, but fed":      {usualName, "Karpenter-prod", snapshot.Found, install.FromUsualName},
	} {
		c := newProd()
		test.change(c)
		got := resolveOne(t, c).Queue
		same(t, name, []any{c.ARN("sqs", east, test.queue), test.exists, test.source}, []any{got.Value.ARN, got.Value.Attributes.State, got.Source})
	}

	c := newProd()
	usualName(c)
	c.Region.Queues["Karpenter-prod"] = snapshot.Queue{Attributes: snapshot.Have(snapshot.QueueAttributes{})}
	same(t, "neither named nor fed", install.Fact[snapshot.Queue]{State: snapshot.Absent}, resolveOne(t, c).Queue)
}

func TestSharedRoleAtTwoVersionsTellsNeither(t *testing.T) {
	t.Parallel()
	c := newProd()
	c.AddCall(c.Controller, time.Second).UserAgent = ""
	c.AddCall(c.Controller, time.Hour).UserAgent = "sdk karpenter.sh-1.2.0"
	own := resolveOne(t, c).Version
	same(t, "its own role", "1.14.1 cloudtrail", own.Running.String()+" "+string(own.Source))

	c.AddCluster(east, "dev").RemoveController().Associate(chart, c.Controller)
	same(t, "a shared role", []karpenter.Source{karpenter.FromTags, karpenter.FromTags},
		lists.Map(resolve(t, c.Account).Installs, func(in *install.Install) karpenter.Source { return in.Version.Source }))
}

func TestGapSaysWhatItAffectsAndWhere(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ action, mentions, want string }{
		{"ec2:DescribeImages", "ami-prod", "us-east-1/prod ec2:DescribeImages [images]"},
		{"ec2:DescribeSubnets", "subnet-dev", "us-east-1/dev ec2:DescribeSubnets [subnets]"},
		{"ec2:DescribeSecurityGroups", "sg-prod", "us-east-1/prod ec2:DescribeSecurityGroups [security_groups]"},
		{"ec2:DescribeInstances", west + "  " + snapshot.KarpenterNodes, "us-west-2/ ec2:DescribeInstances [clusters nodes]"},
		{"eks:ListClusters", west, "us-west-2/ eks:ListClusters [clusters eks]"},
		{"eks:DescribeCluster", "prod", "us-east-1/prod eks:DescribeCluster [eks]"},
		{"eks:DescribeAccessEntry", "dev", "us-east-1/dev eks:DescribeAccessEntry [node_roles]"},
		{"iam:GetPolicy", "prod-node", "us-east-1/prod iam:GetPolicy [policies]"},
		{"iam:GetRole", "dev-karpenter", "us-east-1/dev iam:GetRole [policies]"},
		{"iam:GetInstanceProfile", "/prod/", "us-east-1/prod iam:GetInstanceProfile [node_roles profiles]"},
		{"sqs:*", "prod", "us-east-1/prod sqs:GetQueueAttributes [queue]"},
	} {
		c := newProd()
		c.AddCluster(east, "dev")
		c.Deny(test.action, test.mentions)
		same(t, test.action, []string{test.want}, gapsOf(resolve(t, c.Account)))
	}
}

func TestClusterOutOfScopeHasNoGap(t *testing.T) {
	t.Parallel()
	c := newProd()
	c.AddCluster(east, "dev")
	c.Deny("*", "dev")
	c.Snapshot.Scope.Clusters = []string{"prod"}
	got := resolve(t, c.Account)
	same(t, "controllers", "prod=prod-karpenter by pod-identity", controllersOf(got))
	same(t, "gaps", nil, got.Gaps)
}

func TestUnreadIsNeverAbsent(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveActivity()
	c.Deny("eks:*", "")
	c.Deny("iam:*", "")
	in := resolve(t, c.Account).Installs[0]
	same(t, "nodes", c.Nodes(), in.Nodes.Value)
	same(t, "states", make([]snapshot.State, 7), []snapshot.State{
		in.EKS.State, in.Controller.State, in.NodeRoles.State, in.CNIRole.State, in.Profiles.State, in.Queue.State, in.Classes[0].Role.State,
	})
}

func TestRolesAreKnownWithTheirPaths(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveController()
	role := c.PutRole("platform/x", podTrust, c.Policy)
	c.AddTemplate(iam.NameOf(role), time.Hour)
	same(t, "controller", found(role, install.FromLaunchTemplate), resolveOne(t, c).Controller)
}
