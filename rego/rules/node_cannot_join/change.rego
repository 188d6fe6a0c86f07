package rules.node_cannot_join

import data.lib.causes
import data.lib.stale
import data.lib.text

_findings contains stale.finding(reference, message, remedy) if {
	some reference in stale.references("node-class-role")
	message := sprintf("The plan replaces the node role %s with %s. A node class may still name the old one.", [
		text.name(reference.old),
		text.name(reference.new),
	])
	remedy := "Create the new role beside the old, move the node classes to it, and destroy the old one when no node has it."
}

_findings contains stale.finding(reference, message, remedy) if {
	some reference in stale.references("aws-auth")
	role := text.name(reference.new)
	message := sprintf("After the change the node role %s has no access entry, and aws-auth may have no row for it.", [role])
	remedy := "Give the role an access entry of type EC2_LINUX, or pass the aws-auth ConfigMap with --manifests."
}

# An instance is tied to its profile's unique ID, not to the name.
_findings contains {
	"status": "unknown",
	"cause": "recreated-profile",
	"resources": {node.id | some node in nodes},
	"message": sprintf("The plan deletes the instance profile of %s and creates it again. They may be left without credentials.", [affected]),
	"remedy": "Create a profile under a new name, move the node classes to it, and destroy the old one when no node has it.",
} if {
	nodes := [node | some node in input.cluster.nodes; node.profile in input.change.recreated]
	count(nodes) > 0
	affected := text.counted(causes.total(nodes), "node")
}
