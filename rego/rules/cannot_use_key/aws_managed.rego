# The key that AWS manages needs no Allow, but a Deny on the controller still binds it.
package rules.cannot_use_key

import data.lib.causes
import data.lib.check
import data.lib.keys
import data.lib.text

_key_findings contains check.finding(object.union(group, {"cause": cause}), message) if {
	input.cluster.uses_aws_key

	# The simulator's answer for unread SCPs does not tell a Deny from a missing Allow.
	some group in causes.denied(object.union(input.controller, {"scps_unread": false}), keys.uses_of_aws_key)
	group.status == "fail"
	contains(group.cause, ":deny:")
	cause := concat(":", [group.cause, "alias/aws/ebs"])
	message := sprintf("%s cannot use the AWS managed key aws/ebs, so new nodes are terminated at launch: that takes %s.", [
		text.controller,
		text.list(group.evidence.actions),
	])
}
