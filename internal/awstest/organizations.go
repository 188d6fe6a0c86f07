package awstest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	scpType       = "SERVICE_CONTROL_POLICY"
	rcpType       = "RESOURCE_CONTROL_POLICY"
	tagPolicyType = "TAG_POLICY"
)

var organizationHandlers = map[string]handler{
	"DescribeOrganization": inOrganization(func(r *request) any {
		membership := r.caller.Organization.Value
		return object{"Organization": object{"Id": membership.ID, "MasterAccountId": membership.ManagementAccount, "FeatureSet": "ALL"}}
	}),
	"DescribeEffectivePolicy": inOrganization(func(r *request) any {
		if r.Params.Get("PolicyType") != tagPolicyType || !r.caller.TagPolicy.Found() {
			return refusal{http.StatusBadRequest, "EffectivePolicyNotFoundException", "No policy of this type is in effect."}
		}
		return object{"EffectivePolicy": object{"PolicyContent": r.caller.TagPolicy.Value, "PolicyType": tagPolicyType}}
	}),
	"ListAccounts": asAdministrator(func(r *request) any {
		accounts, next := page(r, r.members(), "NextToken", "")
		return object{"NextToken": next, "Accounts": lists.Map(accounts, func(account *snapshot.Account) object {
			state := "ACTIVE"
			if slices.Contains(r.Suspended, account.ID) {
				state = "SUSPENDED"
			}
			return object{"Id": account.ID, "Name": account.Name, "State": state}
		})}
	}),
	"ListRoots": asAdministrator(func(r *request) any {
		var policyTypes []object
		hasTagPolicy := slices.ContainsFunc(r.members(), func(a *snapshot.Account) bool { return a.TagPolicy.Found() })
		for _, policyType := range []string{scpType, rcpType, tagPolicyType} {
			if len(r.levels(policyType)) > 0 || (policyType == tagPolicyType && hasTagPolicy) {
				policyTypes = append(policyTypes, object{"Type": policyType, "Status": "ENABLED"})
			}
		}
		return object{"Roots": []object{{"PolicyTypes": policyTypes}}}
	}),
	"ListParents": asAdministrator(func(r *request) any {
		child := r.Params.Get("ChildId")
		for _, account := range r.members() {
			// The path is the organization's ID, then its root and units.
			chain := strings.Split(account.Organization.Value.Path+account.ID, "/")
			if i := slices.Index(chain, child); i > 1 {
				return object{"Parents": []object{{"Id": chain[i-1]}}}
			}
		}
		return notFound("ChildNotFoundException", child)
	}),
	"ListPoliciesForTarget": asAdministrator(func(r *request) any {
		var policies []snapshot.Policy
		for _, level := range r.levels(r.Params.Get("Filter")) {
			if level.Target == r.Params.Get("TargetId") {
				policies = level.Policies
			}
		}
		policies, next := page(r, policies, "NextToken", "")
		return object{"NextToken": next, "Policies": lists.Map(policies, func(p snapshot.Policy) object { return object{"Id": "p-" + p.Name, "Name": p.Name} })}
	}),
	"DescribePolicy": asAdministrator(func(r *request) any {
		for _, level := range slices.Concat(r.levels(scpType), r.levels(rcpType)) {
			for _, policy := range level.Policies {
				if "p-"+policy.Name == r.Params.Get("PolicyId") {
					return object{"Policy": object{"Content": policy.Document}}
				}
			}
		}
		return notFound("PolicyNotFoundException", r.Params.Get("PolicyId"))
	}),
}

func inOrganization(answer handler) handler {
	return func(r *request) any {
		if !r.caller.Organization.Found() {
			return refusal{http.StatusBadRequest, "AWSOrganizationsNotInUseException", "Your account is not a member of an organization."}
		}
		return answer(r)
	}
}

// asAdministrator refuses an account whose own SCPs the snapshot has as unread.
func asAdministrator(answer handler) handler {
	return inOrganization(func(r *request) any {
		if r.caller.Organization.Value.SCPs.State == snapshot.Unread {
			return r.refuse(Deny)
		}
		return answer(r)
	})
}

func (r *request) members() []*snapshot.Account {
	return slices.DeleteFunc(slices.Clone(r.world.Accounts), func(a *snapshot.Account) bool { return a.Organization.Value.ID != r.caller.Organization.Value.ID })
}

func (r *request) levels(policyType string) []snapshot.PolicyLevel {
	return slices.Concat(lists.Map(r.members(), func(a *snapshot.Account) []snapshot.PolicyLevel {
		return map[string][]snapshot.PolicyLevel{scpType: a.Organization.Value.SCPs.Value, rcpType: a.Organization.Value.RCPs.Value}[policyType]
	})...)
}
