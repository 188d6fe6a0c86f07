package input

import (
	"reflect"
	"slices"
	"testing"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/internal/accounttest"
)

// A rule can tell nodes or launches apart by any field. A new one must go into
// policySignatures, or be listed here with the reason why it need not.
func TestEveryFieldIsInASignature(t *testing.T) {
	t.Parallel()
	inSignature := []string{
		"Resource", "Node", "Template", "Profile", "ARN", "Tags", "UnknownTags", "Context", "Spot", "CapacityReservation",
		"PlacementGroup", "Windows", "Unjoined", "MissingTags", "UnconfirmedTags", "TagsGuessed", "Features", "Subnets", "SecurityGroups", "Images",
		"Starting", "Volumes", "NetworkInterface", "Unclaimed",
	}
	leftOut := map[string]string{
		"ID": "a group lists those of all its members", "Count": "it is the group's size", "Pools": "a group lists them all",
		"Classes": "a group lists them all",
		"Pool":    "it is one of the tags", "Region": "it is the cluster's", "TagsUnread": "it is never set on these",
		"InstanceTypes": "a group lists them all",
		"ProfileState":  "it follows from the profile", "Role": "it follows from the profile",
	}
	for _, value := range []any{Resource{}, Node{}, Launch{}} {
		for field := range reflect.TypeOf(value).Fields() {
			if !slices.Contains(inSignature, field.Name) && leftOut[field.Name] == "" {
				t.Errorf("%T.%s is in no signature, so values that differ in it would be judged as one", value, field.Name)
			}
		}
	}
}

func TestPoolsAreGroupedUnlessAPolicyTellsThemApart(t *testing.T) {
	t.Parallel()
	for condition, want := range map[string][][]string{
		`"aws:RequestTag/team":"a*"`:                          {{"default", "gpu"}},
		`"aws:RequestTag/karpenter.sh/nodeclaim":"default-*"`: {{"default"}, {"gpu"}},
	} {
		c := accounttest.New().AddCluster(accounttest.East, "prod").RemoveTemplates()
		c.AddNode(accounttest.Day).Tags["karpenter.sh/nodepool"] = "gpu"
		c.AddStatements(`{"Effect":"Deny","Action":"ec2:CreateTags","Resource":"*","Condition":{"StringLike":{` + condition + `}}}`)
		parser := new(access.Parser)
		account := install.NewResolver(parser).Resolve(c.Observed(), c.Settings())

		var got [][]string
		for _, launch := range NewView(account, nil, parser).Input(account.Installs[0]).Hypothetical.Launches {
			if !launch.Node.Spot {
				got = append(got, launch.Pools)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("with a condition on %s the pools are grouped as %v, not %v", condition, got, want)
		}
	}
}
