# METADATA
# title: A controller's settings do not name its own cluster
# description: |
#   Karpenter tags its nodes with its clusterName setting, and terminates every
#   instance with that name for which it has no NodeClaim. Two controllers under
#   one name therefore terminate each other's nodes. With no name, or with another
#   region, a controller does not find its cluster.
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

_findings contains check.fail("no-name", "Karpenter's Deployment sets no cluster name, so it exits at start.", {"remedy": remedy}) if {
	input.cluster.lacks_name
	remedy := sprintf("Set settings.clusterName to %s.", [input.cluster.name])
}

_findings contains check.fail(concat(":", ["region", region]), message, {"status": _other_region.status, "remedy": remedy}) if {
	region := input.cluster.other_region
	region != ""
	message := sprintf("Karpenter is set to the region %s, but its cluster is in %s. %s", [region, input.cluster.region, _other_region.effect])
	remedy := sprintf("Set AWS_REGION to %s, or remove it.", [input.cluster.region])
}

default _other_region := {"status": "fail", "effect": "It looks its cluster up there, so it exits at start or finds another."}

# A controller that is given the endpoint can launch nodes in another region on purpose.
_other_region := {"status": "unknown", "effect": "What it does there was not judged."} if {
	input.cluster.features["cluster-lookup"] != "on"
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
