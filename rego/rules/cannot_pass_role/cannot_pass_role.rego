# METADATA
# title: Karpenter cannot give nodes their role
# description: |
#   Launching an instance with a role takes iam:PassRole on that role, even when
#   the instance profile is ready-made. A role that no node has counts too, if AWS
#   was seen refusing to pass it, and so does a profile that Karpenter left without a role.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Allow iam:PassRole on the node role, for EC2.
#   needs: [node_roles]
#   auto_mode: true
package rules.cannot_pass_role

import data.lib.attempts
import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.node_rights
import data.lib.text

checks := check.or_pass(_findings | node_rights.none_found) if input.controller

_findings contains _finding(_unknown_if_unverified(group)) if {
	refused := [_attempt(role) | some role in _refused_roles.standing]
	some group in causes.denied(input.controller, array.concat(calls.lifecycle("pass-role"), refused))
}

# The call that got through since may have been for another node class, and a class
# that is still refused is tried again within the hour.
_findings contains _finding(object.union(group, {"status": "unknown", "cause": concat(":", [group.cause, "outlived"])})) if {
	some group in causes.denied(input.controller, [_attempt(role) | some role in (_refused_roles.lately - _refused_roles.standing)])
}

_finding(group) := check.finding(group, sprintf("%s %s pass the node role %s to EC2. %s", [
	text.controller, text.cannot(group),
	text.list({text.name(arn) | some arn in group.resources}),
	_consequence(group),
]))

_refused_roles := {
	"standing": {refusal.resource | some refusal in _refusals; refusal.state == "standing"},
	"lately": {refusal.resource |
		some refusal in _refusals
		refusal.state == "outlived"
		time.parse_rfc3339_ns(input.now) - time.parse_rfc3339_ns(refusal.at) < time.parse_duration_ns("1h")
	},
}

_refusals contains refusal if {
	some refusal in input.cluster.refusals
	refusal.denied_action == "iam:PassRole"
	contains(refusal.resource, ":role/")
	not refusal.resource in input.cluster.passed_roles
}

_attempt(role) := object.union(attempts.pass_role(role, attempts.ec2_service), {"id": role, "count": 1})

_unknown_if_unverified(group) := object.union(group, {"status": "unknown", "curable": false, "remedy": remedy}) if {
	every attempt in group.attempts {
		attempt.label == "unverified"
	}
	remedy := sprintf("Allow iam:PassRole with aws:RequestedRegion %s and %s: AWS does not say which a launch has.", [
		input.cluster.region,
		input.account.iam_region,
	])
} else := group

_consequence(group) := "It cannot put the role in a new instance profile, so a new node class launches nothing." if {
	every attempt in group.attempts {
		attempt.label == "instance-profile"
	}
} else := "No node with that role can launch."
