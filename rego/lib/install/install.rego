# METADATA
# description: What is left of the install as a whole.
package lib.install

import data.lib.check

# METADATA
# description: Neither a cluster nor a controller exists, and both were looked for.
gone if {
	input.cluster.eks.state == "absent"
	input.cluster.controller.state == "absent"
}

# METADATA
# description: An unknown check if a policy is unread, for rules that look at the controller's statements.
unread_policy := check.unread("one of the controller's policies") if {
	some layer in input.controller.layers
	layer.kind == "identity"
	some policy in layer.policies
	policy.document == ""
}
