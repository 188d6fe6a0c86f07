# METADATA
# title: Nodes have outlived their cluster or their claim
# description: |
#   Deleting a cluster does not delete Karpenter's nodes. With no controller left,
#   nothing will ever terminate them.
#   In a live cluster Karpenter collects an instance without a NodeClaim within
#   minutes, so one that stays shows that it cannot.
# custom:
#   severity: high
#   controls: [CM-8]
#   remedy: Check that the cluster is really gone, then terminate the instances.
package rules.orphaned_instance

import data.lib.causes
import data.lib.check
import data.lib.install
import data.lib.text

checks := check.or_pass(_findings)

_findings contains check.fail("", message, {"resources": {node.id | some node in input.cluster.nodes}}) if {
	install.gone
	input.cluster.node_count > 0
	nodes := text.counted(input.cluster.node_count, "Karpenter node")
	message := sprintf("%s for %s. Nothing will terminate them.", [_what_is_missing, nodes])
}

_findings contains check.fail("unclaimed", message, {"resources": {node.id | some node in nodes}, "remedy": remedy}) if {
	nodes := [node | some node in input.cluster.nodes; node.unclaimed]
	count(nodes) > 0
	message := sprintf("No NodeClaim owns %s, and Karpenter has not removed them.", [text.counted(causes.total(nodes), "Karpenter node")])
	remedy := "See Karpenter's log for why its garbage collection fails, then drain and terminate the instances."
}

_findings contains check.unread("the cluster or its controller") if {
	input.cluster.node_count > 0
	states := {input.cluster.eks.state, input.cluster.controller.state}
	"unread" in states
	not "found" in states
}

# Not custom.needs: while the cluster exists, the rule passes whatever its nodes are.
_findings contains check.unread("the nodes") if {
	install.gone
	"nodes" in input.cluster.unread
}

default _what_is_missing := "No EKS cluster and no controller role is left"

_what_is_missing := "No tag or instance profile names a cluster" if input.cluster.name == ""
