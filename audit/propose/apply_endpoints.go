package propose

import (
	"maps"
	"regexp"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

const scanAfterApply = "Check that the policy allows the controller's calls, waive this finding, and scan after the apply."

// calledService matches the endpoint services that the controller calls, and one that is unknown.
var calledService = regexp.MustCompile(`^$|\.(ec2|eks|iam|pricing\.api|sqs|ssm|sts)$`)

// destroyEndpoint leaves calls to go by another way, where no endpoint policy applies.
func (a *applier) destroyEndpoint(r *tfplan.Resource) { a.setEndpointPolicy(r.Before.TextOf("id"), "") }

func (a *applier) putEndpoint(r *tfplan.Resource) {
	if r.Sets("policy") && calledService.MatchString(r.After.TextOf("service_name")) {
		a.putPolicyOfEndpoint(r, r.After.TextOf("id"))
	}
}

func (a *applier) destroyEndpointPolicy(r *tfplan.Resource) {
	a.setEndpointPolicy(r.Before.TextOf("vpc_endpoint_id"), "")
}

func (a *applier) putEndpointPolicy(r *tfplan.Resource) {
	endpoint := a.plan.Referent(r, "vpc_endpoint_id", tfplan.Endpoint)
	if r.Sets("policy") && (endpoint == nil || calledService.MatchString(endpoint.After.TextOf("service_name"))) {
		a.putPolicyOfEndpoint(r, r.After.TextOf("vpc_endpoint_id"))
	}
}

// putPolicyOfEndpoint takes an empty ID for that of a new endpoint.
func (a *applier) putPolicyOfEndpoint(r *tfplan.Resource, id string) {
	switch document := a.document(r, "policy"); {
	case len(a.pendingWarnings) > 0:
		a.doubt(r, id, "gives a VPC endpoint a policy that is sensitive or known only after apply.", scanAfterApply)
	case id != "":
		a.setEndpointPolicy(id, document)
		a.attachAssumptionsTo(id)
	case document != "":
		a.doubt(r, wholeAccount, "puts a policy on a new VPC endpoint, which the controller's calls may go through.", scanAfterApply)
	}
}

func (a *applier) setEndpointPolicy(id, document string) {
	for _, region := range a.account.Regions {
		region.Endpoints = maps.Clone(region.Endpoints)
		for vpc, endpoints := range region.Endpoints {
			endpoints.Value = lists.Map(endpoints.Value, func(endpoint snapshot.VPCEndpoint) snapshot.VPCEndpoint {
				if endpoint.ID == id {
					endpoint.Policy = document
				}
				return endpoint
			})
			region.Endpoints[vpc] = endpoints
		}
	}
}
