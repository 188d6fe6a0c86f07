package excess

import (
	"slices"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func roleAllowed(t *testing.T, action string) *iam.Principal {
	t.Helper()
	policy, err := iam.Parse([]byte(`{"Statement":{"Effect":"Allow","Action":"` + action + `","Resource":"*"}}`))
	if err != nil {
		t.Fatal(err)
	}
	return &iam.Principal{
		Caller: iam.Role("arn:aws-cn:iam::111122223333:role/controller"),
		Layers: []iam.Layer{{Kind: iam.Identity, Policies: []iam.NamedPolicy{{Name: "main", Policy: policy}}}},
	}
}

func TestEveryDangerIsDescribedAndFoundInAnAdministrator(t *testing.T) {
	administrator := roleAllowed(t, "*")
	dangers := Dangers(administrator)
	if len(dangers) == 0 {
		t.Fatal("no dangers")
	}
	for _, d := range dangers {
		if slices.Contains([]string{d.Rule, d.Ability, d.Lets, d.Reason, d.Query.Noun}, "") {
			t.Errorf("%+v lacks a text", d)
		}
		if arn, _ := iam.ParseARN(d.Query.Resource); arn.Partition != "aws-cn" {
			t.Errorf("%s is tried on %q", d.Query.Action, d.Query.Resource)
		}
		d.Query.Regions = []string{"cn-north-1"}
		if reaches := administrator.Search(d.Query); len(reaches) != 1 || reaches[0].Witnesses[0].Decision.Verdict != iam.Allowed {
			t.Errorf("%s on %s: got %+v", d.Query.Action, d.Query.Resource, reaches)
		}
	}
}

func TestOnlyActionsWithAnAllowAreReturned(t *testing.T) {
	if got := Dangers(roleAllowed(t, "ec2:Stop*")); len(got) != 1 || got[0].Query.Action != "ec2:StopInstances" {
		t.Errorf("got %+v", got)
	}
}
