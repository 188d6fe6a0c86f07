# METADATA
# title: Karpenter cannot delete its launch templates
# description: |
#   Karpenter deletes each launch template about a minute after its last use.
#   Otherwise they pile up towards the region's quota, and from 0.34 deleting a
#   node class hangs.
# custom:
#   severity: medium
#   controls: [CM-6]
#   remedy: Allow ec2:DeleteLaunchTemplate on the tags that Karpenter's templates carry.
#   needs: [launch_templates]
package rules.cannot_delete_launch_template

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains check.finding(group, message) if {
	some group in causes.denied(input.controller, calls.lifecycle("delete-template"))
	message := sprintf("Karpenter %s delete %s. Unused templates pile up, and deleting a node class can hang.", [
		text.cannot(group),
		_which(count(group.resources)),
	])
}

_which(live) := "the launch templates that it will create" if {
	live == 0
} else := text.counted(live, "launch template")
