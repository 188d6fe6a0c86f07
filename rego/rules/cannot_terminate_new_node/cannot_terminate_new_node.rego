# METADATA
# title: Karpenter could not terminate its next node
# description: |
#   A new node has only its launch tags until it joins the cluster. If termination
#   hangs on other tags, a node that fails to join is never removed, and after an
#   upgrade that changes the tags, no new node is.
# custom:
#   severity: high
#   controls: [CM-6]
#   remedy: Allow ec2:TerminateInstances on the tags that every node has from launch.
#   needs: [nodes]
package rules.cannot_terminate_new_node

import data.lib.check
import data.lib.termination
import data.lib.text

checks := _results if input.controller

_results contains check.pass if {
	every group in termination.blocked {
		every attempt in group.attempts {
			attempt.id != ""
		}
	}
}

# A cause that also strands a live node is reported by cannot-terminate. With
# the nodes unread, the next node's tags are not known either.
_results contains object.union(check.finding(group, message), {"alias_rule": "cannot-terminate"}) if {
	not "nodes" in input.cluster.unread
	some group in termination.blocked
	count(group.resources) == 0
	message := sprintf("Karpenter %s %s terminate the next node that it launches, given that node's launch tags.", [
		text.version,
		text.cannot(group),
	])
}

_results contains check.skip("The cluster has no node, so conditions on the node class's own tags were not judged.") if {
	some launch in input.hypothetical.launches
	launch.tags_guessed
	count(launch.unknown_tags) > 0
}
