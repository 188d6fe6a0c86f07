# METADATA
# title: Karpenter can give an instance any role
# description: |
#   Whoever can edit a node class, or take over the controller, can launch an
#   instance with the account's most powerful EC2 role and use it.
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
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains _with_remedy(check.finding(group, message)) if {
	unrelated := attempts.iam_arn("role/an-unrelated-role")
	some group in causes.allowed(input.controller, [attempts.pass_role(unrelated, attempts.ec2_service)])
	message := sprintf("The controller %s launch an instance with any role that EC2 may assume.", [text.can(group)])
}

_with_remedy(finding) := object.union(finding, {"remedy": excess.remedy(finding.evidence.statements, _limit)}) if {
	finding.status == "fail"
} else := finding

_limit := sprintf("Allow iam:PassRole only on %s.", [text.list({role.arn | some role in input.node_roles})]) if {
	count(input.node_roles) > 0
} else := "Allow iam:PassRole only on the node roles."
