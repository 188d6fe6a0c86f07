package propose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

const (
	accountID   = "123456789012"
	region      = "eu-west-1"
	iamPrefix   = "arn:aws:iam::" + accountID + ":"
	controller  = iamPrefix + "role/system/controller"
	nodeRole    = iamPrefix + "role/node"
	ownPolicy   = iamPrefix + "policy/karpenter"
	profileARN  = iamPrefix + "instance-profile/node"
	issuer      = "oidc.example/id/1"
	providerARN = iamPrefix + "oidc-provider/" + issuer
	worker      = "arn:aws:iam::aws:policy/Worker"
	ssm         = "arn:aws:iam::aws:policy/SSM"
	queueARN    = "arn:aws:sqs:eu-west-1:" + accountID + ":events"
	queueURL    = "https://sqs.eu-west-1.amazonaws.com/" + accountID + "/events"
	spotRule    = "arn:aws:events:eu-west-1:" + accountID + ":rule/spot"
)

func allow(action, resource string) string {
	return `{"Version":"2012-10-17","Statement":[{"Action":["` + action + `"],"Effect":"Allow","Resource":["` + resource + `"]}]}`
}

// controllerPolicy is written for Karpenter in cluster shop, and names a queue.
func controllerPolicy(queue string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sqs:*","Resource":"` + queue + `"},
		{"Effect":"Allow","Action":"ec2:CreateFleet","Resource":"*","Condition":{
			"StringEquals":{"aws:RequestTag/kubernetes.io/cluster/shop":"owned"},"StringLike":{"aws:RequestTag/karpenter.sh/nodepool":"*"}}}]}`
}

const podTrust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"pods.eks.amazonaws.com"}}]}`

func irsaTrustOf(serviceAccount string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRoleWithWebIdentity","Principal":{"Federated":"` + providerARN +
		`"},"Condition":{"StringEquals":{"` + issuer + `:sub":"system:serviceaccount:` + serviceAccount + `"}}}]}`
}

// useIRSA takes the controller off Pod Identity.
func useIRSA(a *snapshot.Account) {
	shop(a).ServiceAccounts.Value, shop(a).Associations = nil, nil
	edit(a, controller, func(r *snapshot.Role) { r.Trust = irsaTrustOf("karpenter:karpenter") })
}

func shop(a *snapshot.Account) *snapshot.EKSCluster { return a.Regions[region].EKS["shop"] }

// liveSnapshot has one healthy cluster, which uses Pod Identity.
func liveSnapshot() *snapshot.Snapshot {
	role := func(inline []snapshot.Policy, attached ...string) snapshot.Lookup[snapshot.Role] {
		// Spare capacity shows up an append that writes into the original.
		return snapshot.Have(snapshot.Role{
			Trust: podTrust, Attached: snapshot.Have(slices.Grow(attached, 4)), Inline: snapshot.Have(slices.Grow(inline, 4)),
			Boundary: snapshot.Missing[string](), Tags: snapshot.Have(snapshot.Tags{}),
		})
	}
	return &snapshot.Snapshot{Accounts: []*snapshot.Account{{
		ID: accountID, Partition: "aws",
		Roles: map[string]snapshot.Lookup[snapshot.Role]{
			controller: role([]snapshot.Policy{{Name: "extra", Document: "live extra"}}, ownPolicy),
			nodeRole:   role(nil, worker, ssm),
		},
		Policies: map[string]snapshot.Lookup[snapshot.Policy]{
			ownPolicy: snapshot.Have(snapshot.Policy{Name: "karpenter", Document: controllerPolicy(queueARN)}),
			worker:    snapshot.Have(snapshot.Policy{Name: "Worker", Document: "worker"}),
			ssm:       snapshot.Have(snapshot.Policy{Name: "SSM", Document: "ssm"}),
		},
		Profiles:      map[string]snapshot.Lookup[snapshot.InstanceProfile]{profileARN: snapshot.Have(snapshot.InstanceProfile{Role: nodeRole})},
		OIDCProviders: map[string]snapshot.Lookup[snapshot.OIDCProvider]{providerARN: snapshot.Have(snapshot.OIDCProvider{ClientIDs: []string{"sts"}})},
		Organization:  snapshot.Missing[snapshot.Membership](), SpotRole: snapshot.Have(struct{}{}),
		RoleList:    snapshot.Have([]snapshot.ListedRole{{ARN: controller, Trust: podTrust}, {ARN: nodeRole}}),
		ProfileList: snapshot.Have([]snapshot.ListedProfile{{ARN: profileARN, Role: nodeRole}}),
		Regions: map[string]*snapshot.Region{region: {
			Volumes: map[string]snapshot.Lookup[[]snapshot.Disk]{"i-1": snapshot.Missing[[]snapshot.Disk]()},
			Nodes: snapshot.Have([]snapshot.Instance{{
				ID: "i-1", Profile: profileARN, Tags: snapshot.Tags{karpenter.NodePoolTag: "default", "kubernetes.io/cluster/shop": "owned"},
			}}),
			NodeGroups: snapshot.Have([]snapshot.Instance{}), LaunchTemplates: snapshot.Have([]snapshot.LaunchTemplate{}),
			Events: snapshot.Have([]snapshot.Event{}), ClusterNames: snapshot.Have([]string{"shop"}),
			Encryption: snapshot.Encryption{DefaultKey: snapshot.Have(snapshot.DefaultEBSKey), FailedLaunches: snapshot.Have([]snapshot.FailedLaunch{})},
			EKS: map[string]*snapshot.EKSCluster{"shop": {
				ControlPlane:    snapshot.Have(snapshot.ControlPlane{Issuer: issuer, AuthenticationMode: "API"}),
				ServiceAccounts: snapshot.Have([]snapshot.ServiceAccount{"kube-system:scaler"}),
				Associations: map[string]snapshot.Lookup[snapshot.Association]{
					"kube-system:scaler": snapshot.Have(snapshot.Association{Namespace: "kube-system", ServiceAccount: "scaler", Role: controller}),
				},
				AccessEntries: map[string]snapshot.Lookup[string]{nodeRole: snapshot.Have("EC2_LINUX")},
				Addons:        map[string]snapshot.Lookup[snapshot.Addon]{snapshot.CNIAddon: snapshot.Have(snapshot.Addon{})},
			}},
			Queues: map[string]snapshot.Queue{"events": {
				ARN:        queueARN,
				Attributes: snapshot.Have(snapshot.QueueAttributes{Policy: "live queue policy"}),
				Rules:      snapshot.Have([]snapshot.EventRule{{ARN: spotRule, Enabled: true, Pattern: "spot"}}),
			}},
		}},
	}}}
}

func resolve(s *snapshot.Snapshot, change *install.Change) *install.Account {
	return install.NewResolver(new(access.Parser)).Resolve(s.Accounts[0], install.Settings{Change: change})
}

// asFormat1 makes a snapshot what its migration from format 1 would be.
func asFormat1(s *snapshot.Snapshot) *snapshot.Snapshot {
	account, in := s.Accounts[0], resolve(s, nil).Installs[0]
	observed := account.Regions[region]
	saved := snapshot.Format1Conclusions{
		Name: in.Name, Nodes: observed.Nodes, NodeRoles: lookupOf(in.NodeRoles), CNIRole: lookupOf(in.CNIRole),
		QueueName: snapshot.WithValue(lookupOf(in.Queue), "events"),
	}
	saved.Controller.State, saved.Controller.Value.Role, saved.Controller.Value.FoundBy = snapshot.Found, in.Controller.Value, string(in.Controller.Source)
	observed.Format1Clusters, observed.Nodes.Value = []snapshot.Format1Conclusions{saved}, nil
	account.RoleList = snapshot.Lookup[[]snapshot.ListedRole]{State: snapshot.Skipped}
	account.ProfileList = snapshot.Lookup[[]snapshot.ListedProfile]{State: snapshot.Skipped}
	return s
}

func lookupOf[T any](fact install.Fact[T]) snapshot.Lookup[T] {
	return snapshot.Lookup[T]{State: fact.State, Value: fact.Value}
}

// outcome is what package install concludes about cluster shop.
type outcome struct {
	EKS                 snapshot.Lookup[snapshot.ControlPlane]
	Controller, CNIRole snapshot.Lookup[string]
	// Association is the controller's.
	Association   snapshot.Lookup[snapshot.Association]
	NodeRoles     snapshot.Lookup[[]string]
	AccessEntries map[string]snapshot.Lookup[string]
	Queue         snapshot.Lookup[snapshot.Queue]
	Attachments   []install.AttachmentChange
}

func outcomeOf(account *install.Account) *outcome {
	in := account.Installs[0]
	return &outcome{
		EKS: in.EKS, Controller: lookupOf(in.Controller), CNIRole: lookupOf(in.CNIRole), Association: in.Associations[in.Controller.Value],
		NodeRoles: lookupOf(in.NodeRoles), AccessEntries: in.AccessEntries, Queue: lookupOf(in.Queue),
	}
}

// iamInUse leaves out the new roles and policies that no install uses.
func iamInUse(account, live *snapshot.Account, usedRoles []string) *snapshot.Account {
	kept := &snapshot.Account{
		Roles: maps.Clone(account.Roles), Policies: maps.Clone(account.Policies), Profiles: account.Profiles, OIDCProviders: account.OIDCProviders,
	}
	maps.DeleteFunc(kept.Roles, func(arn string, _ snapshot.Lookup[snapshot.Role]) bool {
		return !live.Roles[arn].Tried() && !slices.Contains(usedRoles, arn)
	})
	maps.DeleteFunc(kept.Policies, func(arn string, _ snapshot.Lookup[snapshot.Policy]) bool {
		attaches := func(role string) bool { return slices.Contains(account.Roles[role].Value.Attached.Value, arn) }
		return !live.Policies[arn].Tried() && !slices.ContainsFunc(usedRoles, attaches)
	})
	return kept
}

func mustParse(tb testing.TB, rest string, entries ...Entry) *Plan {
	tb.Helper()
	plan, err := ParsePlan(JSON(tb, rest, entries...))
	if err != nil {
		tb.Fatal(err)
	}
	return plan
}

// scenario is a plan, and everything that it must change in the IAM of
// liveSnapshot and in the outcome.
type scenario struct {
	name    string
	given   func(*snapshot.Account)
	rest    string
	entries []Entry
	want    func(*snapshot.Account, *outcome)
	// notes holds a part of each note, then of each doubt and stale reference.
	notes []string
}

const nothingChanges = "changes no role"

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		build := func() *snapshot.Snapshot {
			built := liveSnapshot()
			if s.given != nil {
				s.given(built.Accounts[0])
			}
			return built
		}
		t.Run(s.name, func(t *testing.T) { s.run(t, build) })
		t.Run(s.name+" in format 1", func(t *testing.T) { s.run(t, func() *snapshot.Snapshot { return asFormat1(build()) }) })
	}
}

func (s scenario) run(t *testing.T, build func() *snapshot.Snapshot) {
	t.Helper()
	live, wantAccount, want := build(), build().Accounts[0], outcomeOf(resolve(build(), nil))
	if s.want != nil {
		s.want(wantAccount, want)
	}
	result, err := mustParse(t, s.rest, s.entries...).Apply(live)
	if err != nil {
		t.Fatal(err)
	}
	planned := resolve(result.Snapshot, &result.Change)
	got, roles := outcomeOf(planned), planned.Installs[0].Roles()
	got.Attachments = result.Change.Attachments
	assertSame(t, "outcome", want, got)
	assertSame(t, "IAM", iamInUse(wantAccount, wantAccount, roles), iamInUse(planned.Observed, live.Accounts[0], roles))

	assertSame(t, "input", build(), live)
	for arn, role := range live.Accounts[0].Roles {
		if attached := role.Value.Attached.Value; cap(attached) > len(attached) && attached[:len(attached)+1][len(attached)] != "" {
			t.Errorf("wrote past the end of the input's attachments of %s", arn)
		}
	}
	notes := lists.Map(slices.Concat(result.Notes(resolve(live, nil), planned), planned.Notes), func(n snapshot.Note) string { return n.Message })
	in := planned.Installs[0]
	notes = slices.Concat(notes, lists.Map(in.Doubts, func(d install.Doubt) string { return d.Message }),
		lists.Map(in.StaleReferences, func(r install.StaleReference) string { return fmt.Sprint(r) }))
	if !slices.EqualFunc(notes, s.notes, strings.Contains) {
		t.Errorf("notes = %q, want them to hold %q", notes, s.notes)
	}
}

func assertSame(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func assertError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want it to hold %q", err, part)
		}
	}
}

func edit(a *snapshot.Account, arn string, change func(*snapshot.Role)) {
	role := a.Roles[arn]
	change(&role.Value)
	a.Roles[arn] = role
}

// attached sets a role's managed policies.
func attached(a *snapshot.Account, arn string, policies ...string) {
	edit(a, arn, func(r *snapshot.Role) { r.Attached.Value = policies })
}

func attaches(address, role, policy string) install.AttachmentChange {
	return install.AttachmentChange{Address: address, Action: install.Attach, Role: role, Policy: policy}
}

func detaches(address, role, policy string) install.AttachmentChange {
	return install.AttachmentChange{Address: address, Action: install.Detach, Role: role, Policy: policy}
}

func managed(name, document string) snapshot.Lookup[snapshot.Policy] {
	return snapshot.Have(snapshot.Policy{Name: name, Document: document})
}

// newRole is what a plan says of a role that it creates, and freshRole the result.
func newRole(name string) Object {
	return Object{
		"name": name, "path": "/", "arn": Unknown, "id": Unknown, "assume_role_policy": "new trust",
		"managed_policy_arns": Unknown, "inline_policy": Unknown, "tags_all": Unknown,
	}
}

func freshRole() snapshot.Lookup[snapshot.Role] {
	return snapshot.Have(snapshot.Role{
		Trust: "new trust", Attached: snapshot.Have([]string{}), Inline: snapshot.Have([]snapshot.Policy{}),
		Boundary: snapshot.Missing[string](), Tags: snapshot.Have(snapshot.Tags{}),
	})
}

func newPolicy(name, document string) Object {
	return Object{"name": name, "path": "/", "arn": Unknown, "id": Unknown, "policy": document}
}

// generated is the stand-in for a name that Terraform makes from a prefix.
func generated(prefix, address string) string {
	return prefix + (&tfplan.Resource{Address: address}).Name()
}

var (
	liveController = Object{"arn": controller, "name": "controller", "path": "/system/", "assume_role_policy": "old trust"}
	liveNodeRole   = Object{"arn": nodeRole, "name": "node", "path": "/", "assume_role_policy": "old trust"}
	livePolicy     = Object{"arn": ownPolicy, "name": "karpenter", "path": "/", "policy": "old"}
)
