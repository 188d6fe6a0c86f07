package propose

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// doubtAWSCC covers the awscc provider's resources. They are not applied, so an install
// is in doubt if it uses something that one of them names.
func (a *applier) doubtAWSCC(resources []*tfplan.Resource) {
	for _, r := range resources {
		if !strings.HasPrefix(r.Type, "awscc_") || (!r.Creates && !r.Updates && !r.Destroys) {
			continue
		}
		names, complete := a.namedBy(r)
		if !complete || karpenter.Mentioned(r.Address) || slices.ContainsFunc(names, concernsAnyInstall) {
			names = []string{wholeAccount}
		}
		for _, name := range names {
			a.doubt(r, name, notApplied, reviewIt)
		}
	}
}

func concernsAnyInstall(name string) bool {
	return karpenter.Mentioned(name) || slices.Contains([]string{snapshot.CNIAddon, snapshot.AgentAddon, snapshot.CNIServiceAccount.Name(), spotService}, name)
}

// namedBy returns the names in r's attributes before and after apply, and whether those are all.
func (a *applier) namedBy(r *tfplan.Resource) (names []string, complete bool) {
	complete = true
	for attribute, after := range r.After.Fields {
		values := slices.Concat(identifiersIn(r.Before.Get(attribute)), identifiersIn(after))
		for _, v := range values {
			names = append(names, v.Text)
		}
		if r.Sets(attribute) && slices.ContainsFunc(values, tfplan.Value.HasUnknown) {
			sources := a.plan.Trace(r, attribute, "").Sources
			complete = complete && len(sources) > 0 && !a.plan.LooksUpLate()
			names = append(names, lists.Map(sources, func(s tfplan.Source) string { return a.arn(s.Resource) })...)
		}
	}
	return lists.Names(lists.Map(names, iam.NameOf)), complete
}

// identifiersIn takes a string, a list of them, or a rule's targets.
func identifiersIn(v tfplan.Value) []tfplan.Value {
	if v.Items == nil {
		return []tfplan.Value{v}
	}
	return lists.Map(v.Items, func(item tfplan.Value) tfplan.Value {
		if item.Fields != nil {
			return item.Get("arn")
		}
		return item
	})
}
