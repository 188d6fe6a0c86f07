# METADATA
# title: A controller works under another cluster's name
# description: |
#   Karpenter tags its nodes with its clusterName setting, and terminates every
#   instance with that name for which it has no NodeClaim. Two controllers under
#   one name therefore terminate each other's nodes.
# custom:
#   severity: critical
#   remedy: Give each controller the name of the cluster that it serves, in its settings and in its IAM policy.
#   controls: [CM-6]
package rules.wrong_cluster_name

import data.lib.check
import data.lib.text

checks := _findings if {
	count(_findings) > 0
} else := {check.pass} if {
	input.controller
}

_findings contains check.fail(conflict.name, _message(conflict), details) if {
	some conflict in input.cluster.name_conflicts
	details := {"role": conflict.role, "remedy": sprintf(
		"Set settings.clusterName of the Karpenter in %[1]s to %[1]s, change the name in its IAM policy too, and replace its nodes.",
		[conflict.host],
	)}
}

_message(conflict) := sprintf(
	concat(" ", [
		"The policy of the Karpenter in %[1]s (%[2]s) is written for %[3]s, which has a controller of its own.",
		"If its cluster name is %[3]s too, each terminates the other's nodes. If not, it can launch nothing.",
	]),
	[conflict.host, text.name(conflict.role), conflict.name],
) if {
	conflict.by_policy_alone
} else := sprintf(
	"The Karpenter in %s (%s) works under the cluster name %s, as does that cluster's own (%s). Each terminates the other's nodes.",
	[conflict.host, text.name(conflict.role), conflict.name, text.name(conflict.other_role)],
) if {
	conflict.other_role != ""
} else := sprintf(
	"The Karpenter in %[1]s (%[2]s) launches nodes into %[1]s under the cluster name %[3]s. A Karpenter in %[3]s would terminate them.",
	[conflict.host, text.name(conflict.role), conflict.name],
)
