# The pod's credentials come through the VPC's endpoint for STS or for EKS Auth, if it has one.
package rules.cannot_assume_role

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.entrance
import data.lib.text

_sts_endpoint_findings(provider) := {check.finding(group, message) |
	token := _tokens(provider)[0]
	some endpoint in entrance.endpoints(input.controller, "sts")
	some group in causes.refused(input.controller.arn, endpoint, token.caller, token.attempts)
	message := sprintf("The controller's pod %s assume %s through the VPC's endpoint for STS. %s", [
		text.cannot(group), input.controller.name,
		`A web identity has no organization or account, and only "Principal": "*" matches it.`,
	])
}

# The agent calls as the role of the node that the pod is on, which AWS does not show.
# So the endpoint is at fault only if it turns away every role of the account.
_agent_findings contains check.finding(group, message) if {
	some endpoint in entrance.endpoints(input.controller, "eks-auth")
	named := {caller | some example in iam.trusted(endpoint, _agent_call.request.action); some caller in example.callers}
	roles := {_some_role} | {caller | some caller in named; contains(caller.id, ":role/")}
	every caller in roles {
		count(iam.find_admitted(endpoint, caller, _agent_call.request, _role_choices)) == 0
	}
	some group in causes.refused(input.controller.arn, endpoint, _some_role, [_agent_call])
	message := "The Pod Identity agent cannot get the controller's credentials through the VPC's endpoint for EKS Auth."
}

_agent_call := attempts.on_arn("eks-auth:AssumeRoleForPodIdentity", input.controller.pod_identity.cluster_arn, {
	"context": object.filter(input.controller.context, {"aws:PrincipalOrgID", "aws:PrincipalOrgPaths"}),
	"resource_tags_unread": true,
})

_some_role := {"type": "AWS", "id": attempts.iam_arn("role/the-role-of-its-node")}

_role_choices := {"aws:PrincipalArn": {"forms": [attempts.iam_arn("role/?**")]}}
