package awstest

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// simulate answers as the API reference says: one result for each action, whose top
// level merges the resources. It never names the keys that an SCP missed.
func simulate(r *request) any {
	if r.Simulator == nil {
		return r.refuse(Deny)
	}
	arns := r.numbered("ResourceArns.member")
	if len(arns) > 1 && slices.Contains(arns, "*") {
		return refusal{http.StatusBadRequest, "InvalidInput", "you cannot include both * and individual resources in the resource list"}
	}
	resources := arns
	if len(arns) == 0 {
		resources = []string{"*"}
	}
	context := r.contextEntries()
	return iamPage(r, "EvaluationResults", r.numbered("ActionNames.member"), func(action string) xml {
		ask := func(resource string) snapshot.Simulation {
			return r.Simulator(snapshot.Question{Role: r.Params.Get("PolicySourceArn"), Action: action, Resource: resource, Context: context})
		}
		merged := snapshot.Simulation{Allowed: true, AllowedByOrganization: true}
		for _, answer := range lists.Map(resources, ask) {
			merged.Allowed = merged.Allowed && answer.Allowed
			merged.AllowedByOrganization = merged.AllowedByOrganization && answer.AllowedByOrganization
			merged.OrganizationOmitted = merged.OrganizationOmitted || answer.OrganizationOmitted
		}
		result := join(field("EvalActionName", action), field("EvalResourceName", "*"), field("EvalDecision", decisionOf(merged)),
			list("ResourceSpecificResults", "member", arns, func(arn string) xml {
				return join(field("EvalResourceName", arn), field("EvalResourceDecision", decisionOf(ask(arn))))
			}))
		if merged.OrganizationOmitted {
			return result
		}
		return join(result, element("OrganizationsDecisionDetail", field("AllowedByOrganizations", merged.AllowedByOrganization)))
	})
}

func decisionOf(answer snapshot.Simulation) string {
	if answer.Allowed {
		return "allowed"
	}
	return "implicitDeny"
}

func (r *request) contextEntries() map[string][]string {
	context := map[string][]string{}
	for n := 1; ; n++ {
		entry := "ContextEntries.member." + strconv.Itoa(n)
		if !r.Params.Has(entry + ".ContextKeyName") {
			return context
		}
		context[r.Params.Get(entry+".ContextKeyName")] = r.numbered(entry + ".ContextKeyValues.member")
	}
}
