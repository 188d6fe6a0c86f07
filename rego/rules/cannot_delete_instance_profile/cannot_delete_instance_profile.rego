# METADATA
# title: Karpenter cannot delete its instance profiles
# description: |
#   Karpenter empties and deletes a node class's instance profile when the class
#   is deleted. If it may not, the deletion hangs and the profile leaks.
# custom:
#   severity: medium
#   controls: [CM-6]
#   remedy: Allow iam:RemoveRoleFromInstanceProfile and iam:DeleteInstanceProfile on the profiles' path and tags.
#   needs: [profiles]
package rules.cannot_delete_instance_profile

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains check.finding(group, message) if {
	some group in causes.denied(input.controller, calls.lifecycle("delete-profile"))
	message := sprintf("Karpenter %s delete %s. Deleting a node class hangs, and its profile leaks.", [
		text.cannot(group),
		_which(count(group.resources)),
	])
}

_which(live) := "the instance profiles that it will create" if {
	live == 0
} else := text.counted(live, "instance profile")
