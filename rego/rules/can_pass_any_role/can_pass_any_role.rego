# METADATA
# title: Karpenter can give an instance any role
# description: |
#   Whoever can edit a node class, or take over the controller, can launch an
#   instance with the account's most powerful EC2 role and use it. A wildcard that
#   takes in another cluster's node role is reported too, and a named role is not.
# custom:
#   severity: high
#   controls: [AC-6, AC-6(1)]
#   remedy: Allow iam:PassRole only on the node roles.
#   reach: true
package rules.can_pass_any_role

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.excess
import data.lib.others
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains _with_remedy(check.finding(group, message)) if {
	some group in _any_role
	message := sprintf("The controller %s launch an instance with any role that EC2 may assume.", [text.can(group)])
}

_findings contains _with_remedy(check.finding(group, message)) if {
	count(_any_role) == 0
	some group in causes.allowed(input.controller, [object.union(_pass(arn), {"cause": "node-roles", "label": text.name(arn)}) |
		some pattern in _patterns
		some arn in others.node_roles
		glob.match(pattern, null, arn)
	])
	message := sprintf("The controller %s launch an instance with %s, and so join another cluster as a node.", [
		text.can(group),
		text.list({attempt.label | some attempt in group.attempts}),
	])
}

_any_role := causes.allowed(input.controller, [_pass(attempts.iam_arn(role)) |
	some role in ["role/an-unrelated-role", "role/an-unrelated-path/an-unrelated-role"]
])

_pass(arn) := attempts.pass_role(arn, attempts.ec2_service)

_patterns contains pattern if {
	some example in iam.examples(input.controller, "iam:PassRole")
	some pattern in example.resources
	regex.match(`^[\w:/+=,.@*?-]+$`, pattern)
	regex.match(`role/.*[*?]`, pattern)
}

_with_remedy(finding) := object.union(finding, {"remedy": excess.remedy(finding.evidence.statements, _limit)}) if {
	finding.status == "fail"
} else := finding

default _limit := "Allow iam:PassRole only on the node roles."

_limit := sprintf("Allow iam:PassRole only on %s.", [text.list({role.arn | some role in input.node_roles})]) if {
	count(input.node_roles) > 0
}
