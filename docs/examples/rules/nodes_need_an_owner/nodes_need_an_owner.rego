# METADATA
# title: A node has no owner tag
# description: Cost reports assign each node to a team by its owner tag.
# custom:
#   severity: medium
#   remedy: Add an owner tag to the node class's spec.tags.
#   needs: [nodes]
package rules.nodes_need_an_owner

import data.lib.check

checks := check.or_pass(_findings)

_findings contains check.fail("owner", message, {"resources": unowned}) if {
	unowned := {node.id | some node in input.cluster.nodes; not node.tags.owner}
	count(unowned) > 0
	message := sprintf("%d of %d nodes have no owner tag.", [count(unowned), input.cluster.node_count])
}
