# A node of EKS Auto Mode joins only by an access entry of its own kind. EKS makes that
# for the role of the built-in pools, and for no other.
package rules.node_cannot_join

import data.lib.check
import data.lib.node_rights

_findings contains check.fail("auto-mode-entry", message, {"role": role.arn, "remedy": remedy}) if {
	wanted := input.karpenter.auto_mode
	some role in node_rights.roles
	message := sprintf("The node role %s %s, so EKS Auto Mode gets no working node with it.", [
		role.name,
		_auto_mode_entry_fault(input.cluster.eks.access_entries[role.arn], wanted),
	])
	remedy := sprintf("In %s, give the role an access entry of type %s, with the access policy %s for the whole cluster.", [
		input.cluster.name,
		wanted.node_entry_type, wanted.node_access_policy,
	])
}

_auto_mode_entry_fault(entry, wanted) := "has no access entry" if {
	entry.state == "absent"
} else := sprintf("has an access entry of type %s, not %s", [entry.type, wanted.node_entry_type]) if {
	entry.state == "found"
	entry.type != wanted.node_entry_type
} else := sprintf("has an access entry without %s", [wanted.node_access_policy]) if {
	entry.policies_read
	not wanted.node_access_policy in entry.policies
}
