package propose

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/tfplan"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

const (
	accountID   = "123456789012"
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

// liveSnapshot has one healthy cluster, which uses Pod Identity.
func liveSnapshot() *snapshot.Snapshot {
	role := func(inline []snapshot.Policy, attached ...string) snapshot.Lookup[snapshot.Role] {
		// Spare capacity shows up an append that writes into the original.
		return snapshot.Have(snapshot.Role{
			Trust: "live trust", Attached: snapshot.Have(slices.Grow(attached, 4)), Inline: snapshot.Have(slices.Grow(inline, 4)),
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
			ownPolicy: snapshot.Have(snapshot.Policy{Name: "karpenter", Document: allow("sqs:*", queueARN)}),
			worker:    snapshot.Have(snapshot.Policy{Name: "Worker", Document: "worker"}),
			ssm:       snapshot.Have(snapshot.Policy{Name: "SSM", Document: "ssm"}),
		},
		Profiles:      map[string]snapshot.Lookup[snapshot.InstanceProfile]{profileARN: snapshot.Have(snapshot.InstanceProfile{Role: nodeRole})},
		OIDCProviders: map[string]snapshot.Lookup[snapshot.OIDCProvider]{providerARN: snapshot.Have(snapshot.OIDCProvider{ClientIDs: []string{"sts"}})},
		Clusters: []*snapshot.Cluster{{
			Region: "eu-west-1", Name: "shop",
			EKS: snapshot.Have(snapshot.EKS{
				Issuer: issuer, AuthenticationMode: "API",
				Associations:  snapshot.Have([]snapshot.Association{{Namespace: "kube-system", ServiceAccount: "scaler", Role: controller}}),
				AccessEntries: map[string]snapshot.Lookup[string]{nodeRole: snapshot.Have("EC2_LINUX")},
			}),
			Controller: snapshot.Have(snapshot.Controller{Role: controller, FoundBy: snapshot.ByPodIdentity}),
			NodeRoles:  snapshot.Have([]string{nodeRole}),
			CNIRole:    snapshot.Missing[string](),
			Nodes:      snapshot.Have([]snapshot.Instance{{ID: "i-1", Profile: profileARN}}),
			Queue: snapshot.Have(snapshot.Queue{
				ARN:        queueARN,
				Attributes: snapshot.Have(snapshot.QueueAttributes{Policy: "live queue policy"}),
				Rules:      snapshot.Have([]snapshot.EventRule{{ARN: spotRule, Enabled: true, Pattern: "spot"}}),
			}),
		}},
	}}}
}

func mustParse(tb testing.TB, rest string, entries ...Entry) *Plan {
	tb.Helper()
	plan, err := ParsePlan(JSON(tb, rest, entries...))
	if err != nil {
		tb.Fatal(err)
	}
	return plan
}

// scenario is a plan, and everything that it must change in liveSnapshot.
type scenario struct {
	name    string
	given   func(*snapshot.Account, *snapshot.Cluster)
	rest    string
	entries []Entry
	want    func(*snapshot.Account, *snapshot.Cluster)
	// notes holds a part of each note.
	notes []string
}

const nothingChanges = "changes no role"

func runScenarios(t *testing.T, stories []scenario) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			build := func(edits ...func(*snapshot.Account, *snapshot.Cluster)) *snapshot.Snapshot {
				built := liveSnapshot()
				for _, edit := range edits {
					if edit != nil {
						edit(built.Accounts[0], built.Accounts[0].Clusters[0])
					}
				}
				return built
			}
			live, want := build(s.given), build(s.given, s.want).Accounts[0]
			want.Planned = true

			got, err := mustParse(t, s.rest, s.entries...).Apply(live)
			if err != nil {
				t.Fatal(err)
			}
			assertSame(t, "account", want, got.Accounts[0])
			assertSame(t, "input", build(s.given), live)
			for arn, role := range live.Accounts[0].Roles {
				if attached := role.Value.Attached.Value; cap(attached) > len(attached) && attached[:len(attached)+1][len(attached)] != "" {
					t.Errorf("wrote past the end of the input's attachments of %s", arn)
				}
			}
			if !slices.EqualFunc(got.NotChecked, s.notes, func(n snapshot.Note, part string) bool { return strings.Contains(n.Message, part) }) {
				t.Errorf("notes = %q, want them to hold %q", got.NotChecked, s.notes)
			}
		})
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

func attaches(address, role, policy string) snapshot.AttachmentChange {
	return snapshot.AttachmentChange{Address: address, Action: snapshot.Attach, Role: role, Policy: policy}
}

func detaches(address, role, policy string) snapshot.AttachmentChange {
	return snapshot.AttachmentChange{Address: address, Action: snapshot.Detach, Role: role, Policy: policy}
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
