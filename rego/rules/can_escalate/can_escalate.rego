# METADATA
# title: Karpenter can gain more rights than it was given
# description: |
#   Whoever takes over the controller can widen its own or a node's rights, act as
#   another role, run code on others' instances or become a cluster's administrator.
#   Every other limit on the role then counts for little. Assuming a role that the policy
#   names in full is not reported.
# custom:
#   severity: critical
#   remedy: Remove the action. Karpenter never calls it.
#   controls: [AC-6, AC-6(1)]
#   reach: true
#   auto_mode: true
package rules.can_escalate

import data.lib.check
import data.lib.excess
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains finding if some finding in excess.findings("can-escalate", sprintf("%s needs none of this.", [text.controller]))

# A grant on one named role matters if that is a node's.
_findings contains check.unread("the node roles") if {
	"node_roles" in input.cluster.unread
	some danger in karpaudit.dangers(input.controller)
	danger.also != ""
}
