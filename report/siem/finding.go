// Package siem converts findings to the records that security dashboards take:
// ASFF for AWS Security Hub, and OCSF.
package siem

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// accountOf describes an account. That of a carried finding may be out of scope,
// but one set of credentials reaches only one partition.
func accountOf(r *report.Report, id string) report.Account {
	account := report.Account{ID: id}
	if i := slices.IndexFunc(r.Scope.Accounts, func(a report.Account) bool { return a.ID == id }); i >= 0 {
		account = r.Scope.Accounts[i]
	} else if len(r.Scope.Accounts) > 0 {
		account.Partition = r.Scope.Accounts[0].Partition
	}
	account.Partition = cmp.Or(account.Partition, "aws")
	return account
}

// titleOf names a finding in a dashboard's list.
func titleOf(f *report.Finding, rule report.Rule) string {
	title := rule.Title
	if f.LastDecidedStatus() == report.Unknown {
		title = "Could not check: " + title
	}
	return text.Escape(title + " (" + cmp.Or(f.Cluster, f.Account) + ")")
}

// requirementsOf spells NIST's controls as Security Hub's own findings do, so
// that one filter finds both.
func requirementsOf(rule report.Rule) []string {
	return lists.Map(rule.Controls, func(control string) string {
		if report.IsNISTControl(control) {
			return "NIST.800-53.r5 " + control
		}
		return text.Escape(control)
	})
}
