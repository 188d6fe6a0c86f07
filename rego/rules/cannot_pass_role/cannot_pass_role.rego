# METADATA
# title: Karpenter cannot give nodes their role
# description: |
#   Launching an instance with a role takes iam:PassRole on that role, even when
#   the instance profile is ready-made.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Allow iam:PassRole on the node role, for EC2.
#   needs: [node_roles]
package rules.cannot_pass_role

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.node_rights
import data.lib.text

checks := check.or_pass(_findings | node_rights.none_found) if input.controller

_findings contains check.finding(group, message) if {
	some group in causes.denied(input.controller, calls.lifecycle("pass-role"))
	message := sprintf("Karpenter %s pass the node role %s to EC2. No node with that role can launch.", [
		text.cannot(group),
		text.list({text.name(arn) | some arn in group.resources}),
	])
}
