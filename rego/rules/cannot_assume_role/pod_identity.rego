package rules.cannot_assume_role

import data.lib.causes
import data.lib.check
import data.lib.entrance
import data.lib.text

_association := input.controller.pod_identity

_pod_identity_findings := _agent_findings | _role_findings

_role_findings := _eks_findings(input.controller.arn, input.controller.trust) if {
	_association.via == ""
} else := {_missing_role(_association.via)} if {
	_association.via_session.state == "absent"
} else := _eks_findings(_association.via, _association.via_trust) | _target_findings

# EKS assumes the association's own role.
_eks_findings(role, trust) := {_trust_finding(group, eks.caller.id, eks.attempts) |
	eks := entrance.by_pod_identity(input.controller)
	some group in causes.refused(role, trust, eks.caller, eks.attempts)
}

# With a target role, the association's role assumes the target in its turn.
_target_findings contains _target_finding(group, attempts) if {
	attempts := entrance.to_target_role(input.controller)
	some group in causes.refused_session(input.controller.arn, input.controller.trust, _association.via_session, attempts)
}

_target_finding(group, attempts) := _trust_finding(group, _association.via, attempts) if {
	group.role == input.controller.arn
} else := check.finding(group, sprintf("Pod Identity gives the pod %s, which %s call %s on its target role %s.", [
	_association.via_session.name, text.cannot(group),
	text.list(group.evidence.actions), input.controller.name,
]))

_trust_finding(group, caller, attempts) := check.cured_by(check.finding(group, message), remedy) if {
	message := sprintf("Pod Identity %s assume %s: %s must let %s call %s.", [
		text.cannot(group), text.name(group.role), _deciding_policy(group),
		caller, text.list(group.evidence.actions),
	])
	actions := {attempt.request.action | some attempt in attempts}
	remedy := sprintf("In the role's trust policy, allow %s for the principal %s.", [text.list(actions), caller])
}

_deciding_policy(group) := "the organization's RCPs" if {
	startswith(group.cause, "rcp:")
} else := "its trust policy"
