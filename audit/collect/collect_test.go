package collect

import (
	"fmt"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// fullAccount uses every part of the snapshot that a scan fills.
func fullAccount() *accounttest.Account {
	prod := newProd()
	node := prod.AddNode(time.Hour)
	node.Spot, node.CapacityReservation, node.PlacementGroup, node.Tags["tier"] = true, "cr-1", "spread", "a<b"
	prod.AddNode(9 * accounttest.Day).Image = "ami-deregistered"
	prod.AddNode(accounttest.Day).Windows = true
	prod.AddTemplate("", 2*accounttest.Day)
	prod.Region.NodeGroups.Value = []snapshot.Instance{{
		ID: "i-f", State: "running", LaunchedAt: accounttest.Now, Tags: snapshot.Tags{karpenter.NodeGroupTag: "system", karpenter.NodeGroupClusterTag: "prod"},
	}}
	refusal := prod.AddCall(prod.Controller, time.Hour)
	refusal.Action, refusal.ErrorCode = "ec2:TerminateInstances", "Client.UnauthorizedOperation"
	prod.EditAssociation(accounttest.ChartServiceAccount, func(a *snapshot.Association) { a.DisableSessionTags, a.SessionPolicy = true, allowing("*") })
	boundary := "arn:aws:iam::aws:policy/PowerUserAccess"
	prod.Policies[boundary] = snapshot.Have(snapshot.Policy{Name: "PowerUserAccess", Document: allowing("ec2:*")})
	prod.EditRole(prod.Controller, func(role *snapshot.Role) {
		role.Boundary, role.Tags = snapshot.Have(boundary), snapshot.Have(snapshot.Tags{"team": "a&b"})
		role.Inline.Value = []snapshot.Policy{{Name: "a+b", Document: allowing("s3:Get+100%")}, {Name: "unparsable", Document: "{"}, {Name: "z", Document: allowing("s3:List*")}}
	})
	queue := prod.Region.Queues[prod.Queue]
	queue.Attributes.Value.KMSKey, queue.Rules.Value[0].Enabled = "alias/queue", false
	prod.Region.Queues[prod.Queue] = queue

	staging := prod.AddCluster(east, "staging").UseIRSA().RemoveNodes()
	staging.EKS.ControlPlane.Value.IPFamily, staging.EKS.ControlPlane.Value.AutoMode = "ipv6", true
	staging.EKS.Addons[snapshot.CNIAddon] = snapshot.Have(snapshot.Addon{Version: "v1.22.1-eksbuild.2", Role: prod.PutRole("network/cni", "{}", allowing("ec2:AssignIpv6Addresses"))})
	prod.Region.Subnets.ByID["subnet-shared"] = snapshot.Have(snapshot.Resource{
		ARN: "arn:aws:ec2:us-east-1:999999999999:subnet/subnet-shared", Tags: snapshot.Tags{karpenter.DiscoveryTag: "staging"},
	})

	western := prod.AddCluster(west, "prod")
	western.EditAssociation(accounttest.ChartServiceAccount, func(a *snapshot.Association) {
		a.Role, a.TargetRole = prod.PutRole("hop", podTrust, accounttest.Assuming(western.Controller)), western.Controller
	})
	return prod.Account
}

func TestCollectReadsBackWhatIsServed(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string][]awstest.Fault{
		"no fault":      nil,
		"throttles":     {{Kind: awstest.Throttle, Action: "iam:*", Times: 5}, {Kind: awstest.Throttle, Action: "ec2:*", Times: 5}},
		"server errors": {{Kind: awstest.ServerError, Action: "eks:*", Times: 3}},
		"cut replies":   {{Kind: awstest.Cut, Action: "ec2:DescribeInstances", Times: 3}, {Kind: awstest.Cut, Action: "iam:ListRoles", Times: 2}, {Kind: awstest.Cut, Action: "eks:*", Times: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := fullAccount()
			c := newTestCollector(t, serve(t, want, faults...), Options{})
			s := collectWith(t, c)
			wantRead(t, want, s, c)
			same(t, "installs", 3, len(resolve(s, s.Accounts[0]).Installs))
			same(t, "gaps", nil, gapsIn(s))
		})
	}
}

func TestCollectFollowsEmptyAndShortPages(t *testing.T) {
	t.Parallel()
	want := fullAccount()
	// Only CloudTrail's first events are read for all roles.
	want.Regions[east].Events.Value = want.Regions[east].Events.Value[:2]
	server := serve(t, want)
	server.TinyPages = true
	c := newTestCollector(t, server, Options{})
	wantRead(t, want, collectWith(t, c), c)
}

// withNodes returns a cluster whose nodes' IDs end in each digit in turn.
func withNodes(count int) *cluster {
	c := newProd().RemoveNodes()
	for n := range count {
		c.AddNode(time.Hour).ID = fmt.Sprintf("i-%017x", n)
	}
	return c
}

func collectNodes(t *testing.T, server *awstest.Server) snapshot.Lookup[[]snapshot.Instance] {
	t.Helper()
	return mustCollect(t, server, Options{Regions: []string{east}}).Accounts[0].Regions[east].Nodes
}

func TestLongListingIsSplitWithoutLosingOrDoublingANode(t *testing.T) {
	t.Parallel()
	for nodes, calls := range map[int]int{splitAfter: 3, splitAfter + 1: 19, 1000: 19} {
		c := withNodes(nodes)
		server := serve(t, c.Account)
		same(t, "nodes", snapshot.Have(c.Region.Nodes.Value), collectNodes(t, server))
		same(t, fmt.Sprint("calls for ", nodes), calls, len(server.Calls("ec2:DescribeInstances")))
	}
}

func TestListingIsWholeWherePartsMatchNothing(t *testing.T) {
	t.Parallel()
	c := withNodes(2 * splitAfter)
	server := serve(t, c.Account)
	server.ExactIDs = true
	same(t, "nodes", snapshot.Have(c.Region.Nodes.Value), collectNodes(t, server))
}

func TestListingIsWholeWherePartsAreRefused(t *testing.T) {
	t.Parallel()
	c := withNodes(2 * splitAfter)
	server := serve(t, c.Account, awstest.Fault{Kind: awstest.Deny, Action: "ec2:DescribeInstances", Mentions: "instance-id"})
	same(t, "nodes", snapshot.Have(c.Region.Nodes.Value), collectNodes(t, server))
}

func TestFailedPartLeavesTheListUnreadButKeepsTheRest(t *testing.T) {
	t.Parallel()
	s := mustCollect(t, serve(t, withNodes(320).Account, awstest.Fault{Kind: awstest.Deny, Action: "ec2:DescribeInstances", Mentions: "*f"}), Options{})
	nodes := s.Accounts[0].Regions[east].Nodes
	same(t, "state", snapshot.Unread, nodes.State)
	same(t, "nodes", 300+splitAfter/16, len(nodes.Value))
	same(t, "regions", []string{west}, resolve(s, s.Accounts[0]).ListedRegions)
	same(t, "gaps", []string{"us-east-1 ec2:DescribeInstances"}, gapsOf(s))
}

func TestWhatIsNoNodeIsLeftOut(t *testing.T) {
	t.Parallel()
	c := withNodes(6)
	nodes := c.Region.Nodes.Value
	nodes[1].State, nodes[2].State, nodes[3].State = "stopped", "terminated", "shutting-down"
	nodes[4].Tags["eks:kubernetes-node-pool-name"] = "general-purpose"
	delete(nodes[5].Tags, karpenter.NodePoolTag)
	same(t, "nodes", nodes[:2], collectNodes(t, serve(t, c.Account)).Value)
}

func queriesFor(kind snapshot.QueryKind, names ...string) []snapshot.Query {
	return lists.Map(names, func(name string) snapshot.Query { return snapshot.Query{Kind: kind, Name: name} })
}

func TestManyRolesComeFromTheDownloadOrSinglyWhicheverIsFirst(t *testing.T) {
	t.Parallel()
	const download = "iam:GetAccountAuthorizationDetails"
	for name, test := range map[string]struct {
		faults   []awstest.Fault
		finished bool
	}{
		"finished": {finished: true},
		"racing":   {},
		"denied":   {faults: []awstest.Fault{deny(download)}},
		"silent":   {faults: []awstest.Fault{{Kind: awstest.Hang, Action: download}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := fullAccount()
			queries := append(queriesFor(snapshot.RoleQuery, lists.Keys(want.Roles)...), queriesFor(snapshot.PolicyQuery, lists.Keys(want.Policies)...)...)
			server := serve(t, want, test.faults...)
			c, got, expected := newTestCollector(t, server, Options{}), want.Unobserved(), want.Unobserved()
			reader, err := c.reader(t.Context(), testAccount)
			if err != nil {
				t.Fatal(err)
			}
			reader.download.rolesWanted.Store(quickRoles)
			if test.finished {
				reader.downloadAll(t.Context())
			}
			c.Read(t.Context(), got, queries)
			for _, query := range queries {
				want.Answer(expected, query)
			}
			same(t, "account", expected, got)
			same(t, "roles were read singly", !test.finished, len(server.Calls("iam:GetRole")) > 0)
		})
	}
}

func TestOneListingGivesTheVersionsOfManyPolicies(t *testing.T) {
	t.Parallel()
	const policies = 10
	for name, test := range map[string]struct {
		askedSingly int
		faults      []awstest.Fault
	}{
		"listed":  {askedSingly: quickPolicies},
		"denied":  {askedSingly: policies, faults: []awstest.Fault{deny("iam:ListPolicies")}},
		"changed": {askedSingly: policies},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := accounttest.New()
			for n := range policies {
				want.PutPolicy(fmt.Sprint("policy-", n), allowing(fmt.Sprint("s3:Get", n)))
			}
			server := serve(t, want, test.faults...)
			server.StalePolicyListing = name == "changed"
			got := want.Unobserved()
			newTestCollector(t, server, Options{}).Read(t.Context(), got, queriesFor(snapshot.PolicyQuery, lists.Keys(want.Policies)...))
			same(t, "policies", want.Policies, got.Policies)
			same(t, "listings", 1, len(server.Calls("iam:ListPolicies")))
			same(t, "asked singly", test.askedSingly, len(server.Calls("iam:GetPolicy"))-len(server.Calls("iam:GetPolicyVersion")))
		})
	}
}

func TestReadAnswersFurtherQueriesOnce(t *testing.T) {
	t.Parallel()
	a := newProd().Account
	extra, hidden, gone := a.PutRole("team/extra", "{}", allowing("s3:*")), a.PutPolicy("hidden", "{}"), a.ARN("iam", "", "policy/gone")
	c := newTestCollector(t, serve(t, a, awstest.Fault{Kind: awstest.Deny, Action: "iam:GetPolicy*", Mentions: "hidden"}), Options{})
	got := collectWith(t, c).Accounts[0]
	queries := append(queriesFor(snapshot.RoleQuery, a.RoleARN("extra"), a.RoleARN("gone")), queriesFor(snapshot.PolicyQuery, gone, hidden)...)
	same(t, "read", []bool{true, false}, []bool{c.Read(t.Context(), got, queries), c.Read(t.Context(), got, queries)})
	same(t, "role", a.Roles[extra], got.Roles[extra])
	same(t, "states", []snapshot.State{snapshot.Absent, snapshot.Absent, snapshot.Unread},
		[]snapshot.State{got.Roles[a.RoleARN("gone")].State, got.Policies[gone].State, got.Policies[hidden].State})
	same(t, "failures", []string{"iam:GetPolicy"}, lists.Map(got.Policies[hidden].Failures, func(f snapshot.Failure) string { return f.Operation }))
}

func TestScope(t *testing.T) {
	t.Parallel()
	server := serve(t, fullAccount())
	s := mustCollect(t, server, Options{Regions: []string{east, awstest.DisabledRegion}, Clusters: []string{"staging", "typo"}})
	same(t, "EKS clusters read", []string{"staging"}, lists.Keys(s.Accounts[0].Regions[east].EKS))
	same(t, "notes", []snapshot.Note{
		{Account: testAccount, Region: awstest.DisabledRegion, Message: "the region is not enabled in this account"},
	}, s.NotChecked)
	same(t, "regions called", []string{east}, lists.Names(lists.Map(server.Calls("e"), func(c awstest.Call) string { return c.Region })))
}

func TestBadUsage(t *testing.T) {
	t.Parallel()
	server := serve(t, newProd().Account)
	for mentions, opts := range map[string]Options{
		`"us-east1" is not a region`:  {Regions: []string{"us-east1"}},
		`"us-east-9" is not a region`: {Regions: []string{"us-east-9"}},
		"12 digits":                   {Accounts: []string{"1234"}},
		"not an ARN":                  {AssumeRole: "arn:aws:iam::123456789012:role/reader"},
		"belongs to no organization":  {Org: true},
	} {
		c, err := New(t.Context(), server.Config(), opts)
		if err == nil {
			_, err = c.Collect(t.Context(), newPlanner(), nil)
		}
		wantError(t, err, mentions)
	}
}

func TestOtherPartitions(t *testing.T) {
	t.Parallel()
	for partition, region := range map[string]string{"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"} {
		want := accounttest.New()
		want.Partition = partition
		clear(want.Regions)
		want.AddCluster(region, "prod")
		cfg := serve(t, want).Config()
		cfg.Region = ""
		c, err := New(t.Context(), cfg, Options{Regions: []string{region}, SkipKubernetes: true})
		if err != nil {
			t.Fatal(err)
		}
		wantRead(t, want, collectWith(t, c), c)
		same(t, "home region", region, c.own.Region)
	}
}

func TestInspect(t *testing.T) {
	t.Parallel()
	prod := newProd()
	nodes := prod.Nodes()
	nodes[1].State = "terminated"
	server := serve(t, prod.Account)
	server.Protected = []string{nodes[0].ID}
	c := newTestCollector(t, server, Options{})
	inspect := func(id string) InstanceStatus {
		status, err := c.Inspect(t.Context(), testAccount, east, id)
		if err != nil {
			t.Fatal(err)
		}
		return status
	}
	same(t, "protected", InstanceStatus{State: "running", Protected: snapshot.Have(true)}, inspect(nodes[0].ID))
	same(t, "terminated", InstanceStatus{State: "terminated", Gone: true}, inspect(nodes[1].ID))
	same(t, "unknown", InstanceStatus{Gone: true}, inspect("i-0"))
	server.Inject(deny("ec2:DescribeInstanceAttribute"))
	same(t, "protection unread", InstanceStatus{State: "running"}, inspect(nodes[0].ID))
	server.Inject(deny("ec2:*"))
	_, err := c.Inspect(t.Context(), testAccount, east, nodes[0].ID)
	wantError(t, err, "ec2:DescribeInstances: UnauthorizedOperation")
}

func BenchmarkCollect(b *testing.B) {
	server := serve(b, withNodes(5000).Account)
	for b.Loop() {
		mustCollect(b, server, Options{})
	}
}
