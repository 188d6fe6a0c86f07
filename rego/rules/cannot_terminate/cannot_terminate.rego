# METADATA
# title: Karpenter cannot terminate its nodes
# description: |
#   A node that Karpenter may not terminate is drained and then left running. It
#   goes on billing, and consolidation, drift and expiry all stall behind it.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Allow ec2:TerminateInstances on the tags that every node has from launch.
#   needs: [nodes]
package rules.cannot_terminate

import data.lib.causes
import data.lib.check
import data.lib.termination
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains object.union(check.finding(group, message), {"alias_rule": "cannot-terminate-new-node"}) if {
	some group in termination.blocked
	stuck := causes.total(group.attempts)
	stuck > 0
	message := sprintf("Karpenter %s terminate %d of its %s. Such nodes keep running, and billing.", [
		text.cannot(group), stuck,
		text.counted(input.cluster.node_count, "node"),
	])
}
