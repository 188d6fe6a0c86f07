# METADATA
# title: Others can assume the controller's role or a node role
# description: |
#   Whoever assumes one of these roles can launch and terminate instances, or join
#   the cluster as a node. The rule looks for any AWS account, any customer of a
#   public OIDC issuer, service accounts that only a wildcard admits, and services
#   that the role does not need. A named role, account, organization, repository or
#   service account passes. It is high if only the cluster's own pods are admitted.
#   A named service acts only for someone who may pass it the role, so it is medium
#   for the controller and low for a node role, where Systems Manager and EKS pass.
# custom:
#   severity: critical
#   controls: [AC-3, AC-6]
#   remedy: Trust only Pod Identity or Karpenter's service account for the controller, and only EC2 for a node role.
#   needs: [node_roles]
#   auto_mode: true
package rules.open_trust

import data.lib.attempts
import data.lib.check
import data.lib.entrance
import data.lib.outsiders
import data.lib.text

# With no controller the node roles are still judged, but that is not enough to pass.
checks := check.or_pass(_findings) if {
	input.controller
} else := _findings

_trust[role.arn] := role.trust if {
	some role in array.concat([input.controller | input.controller], input.node_roles)
	role.state != "absent"
}

_trust[association.via] := association.via_trust if {
	association := input.controller.pod_identity
	association.via_session.state != "absent"
}

_findings contains object.union(check.unread(what), {"role": role}) if {
	some role, admissions in _any_account
	admissions[0].statement == 0
	what := sprintf("the trust policy of %s", [text.name(role)])
}

_findings contains _finding(role, admissions, _any_account_wording) if {
	some role, admissions in _any_account
	admissions[0].statement > 0
}

# A statement that admits every account is one cause, whoever else it admits.
_findings contains _finding(role, admissions, class) if {
	some role, trust in _trust
	open := {admission.statement | some admission in _any_account[role]; admission.finding.status == "fail"}
	some class in (_other_services(role) | _web_identities(role))
	admissions := [admission |
		some admission in outsiders.admitted(trust, class, outsiders.request_on(class.action, role))
		not admission.statement in open
	]
}

# Whether the controller needs EC2's trust depends on whether its pod has an association.
_findings contains check.unread("the Pod Identity associations") if {
	input.controller.pod_identity.state == "unread"
	role := input.controller.arn
	not role in _node_roles
	_runs_on_instances(role)
	attempts.ec2_service in _trusted_services(role)
}

_any_account[role] := outsiders.admitted(trust, outsiders.other_account, request) if {
	some role, trust in _trust
	request := outsiders.request_on("sts:AssumeRole", role)
}

_any_account_wording := {
	"cause": "anyone",
	"who": "Any AWS account",
	"severity": "critical",
	"remedy": concat(" ", [
		"In the trust policy, name the principals that need the role. A condition limits them only if it",
		"names an account or organization, without a wildcard in its place, IfExists or ForAllValues.",
	]),
}

_finding(role, admissions, wording) := object.union(finding, details) if {
	finding := outsiders.merged(admissions)
	details := object.union(object.filter(wording, {"cause", "severity", "remedy"}), {
		"role": role,
		"message": sprintf("%s %s assume %s, %s.", [wording.who, text.can(finding), text.name(role), _purpose(role)]),
	})
}

_purpose(role) := "the cluster role" if {
	role == input.controller.arn
	input.karpenter.auto_mode
} else := "the controller's role" if {
	role == input.controller.arn
} else := "a node role" if {
	role in _node_roles
} else := "which Pod Identity uses to reach the controller's role"

_node_roles contains role.arn if some role in input.node_roles

_other_services(role) := {_service(role, id) | some id in _trusted_services(role); not _needs_service(role, id)}

_trusted_services(role) := named | by_condition if {
	examples := iam.trusted(_trust[role], "sts:AssumeRole")
	named := {caller.id | some example in examples; some caller in example.callers; caller.type == "Service"}
	by_condition := {id |
		some example in examples
		some key, ids in example.context
		startswith(lower(key), "aws:principalservicename")
		some id in ids
	}
}

_service(role, id) := {
	"caller": {"type": "Service", "id": id},
	"action": "sts:AssumeRole",
	# A condition on the source only says which of the service's resources may hold the role.
	"choices": {"aws:Source*": {"any": true, "optional": true}, "sts:ExternalId": {"any": true, "optional": true}},
	"cause": concat(":", ["service", id]),
	"who": sprintf("The service %s", [id]),
	"severity": _service_severity(role, id),
	"remedy": sprintf("Remove %s from the trust policy, and give whatever uses it a role of its own.", [id]),
}

_service_severity(role, id) := "high" if {
	id == entrance.pods.id
} else := "low" if {
	role != input.cluster.controller.role
	role in _node_roles
} else := "medium"

# These manage the nodes themselves, and many node roles trust them beside EC2.
_needs_service(role, id) if {
	id in {"ssm.amazonaws.com", "eks.amazonaws.com"}
	role in _node_roles
}

_needs_service(role, id) if {
	id == entrance.pods.id
	role in {input.controller.arn, input.controller.pod_identity.via}
}

# Installers also let Fargate's part of EKS assume a cluster role.
_needs_service(role, id) if {
	id in {input.karpenter.auto_mode.service, "eks-fargate-pods.amazonaws.com"}
	role == input.controller.arn
}

# China's regions accept both of EC2's names.
_needs_service(role, id) if {
	id in {"ec2.amazonaws.com", attempts.ec2_service}
	_runs_on_instances(role)
}

_runs_on_instances(role) if role in _node_roles

# A controller that has neither Pod Identity nor IRSA gets its role from its instance.
_runs_on_instances(role) if {
	role == input.controller.arn
	input.controller.pod_identity.state != "found"
	count(_providers(role)) == 0
}
