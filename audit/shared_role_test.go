package audit

import (
	"slices"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
)

func TestAGrantForAClusterThatSharesTheRoleIsNoExcessHoweverItIsSpelled(t *testing.T) {
	for spelling, isExcess := range map[string]bool{
		"staging-green":                              false,
		`staging-gr\u0065en`:                         false,
		"${aws:PrincipalTag/stage}-green":            false,
		"${aws:PrincipalTag/unset, 'staging'}-green": false,
		"${aws:PrincipalTag/stage}-red":              true,
	} {
		c := newStaging()
		c.AddCluster(accounttest.East, "staging-green").RemoveController().Associate(accounttest.ChartServiceAccount, c.Controller)
		c.EditRole(c.Controller, func(role *snapshot.Role) { role.Tags = snapshot.Have(snapshot.Tags{"stage": "staging"}) })
		c.AddStatements(`{"Effect":"Allow","Action":"sqs:DeleteMessage","Resource":"arn:aws:sqs:us-east-1:` + c.ID + `:` + spelling + `"}`)
		if got := verdicts(scan(t, offline(c))); slices.Contains(got, "fail can-change-others") != isExcess {
			t.Errorf("%s gives %q", spelling, got)
		}
	}
}
