package rules.cannot_use_key

import data.lib.stale

_key_findings contains stale.finding(reference, message, remedy) if {
	some reference in stale.references("node-class-key")
	message := sprintf("The plan replaces %s. A node class may still name it, and running nodes' disks are under it.", [reference.old])
	remedy := "Create the new key beside the old, move the node classes to it, and destroy the old one when no disk has it."
}
