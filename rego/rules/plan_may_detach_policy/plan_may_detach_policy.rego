# METADATA
# title: The plan may detach a policy that it means to keep
# description: |
#   When an attachment changes its address, as from a list to a map, Terraform
#   creates the new one and destroys the old in no set order. Both are the same
#   attachment to IAM, so if the destroy runs last the policy is gone.
# custom:
#   severity: medium
#   controls: [CM-4]
#   remedy: Add a moved block from the old address to the new one.
#   auto_mode: true
package rules.plan_may_detach_policy

import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) if input.plan

_findings contains check.fail(old.policy, message, details) if {
	some old in input.plan.attachments
	old.action == "delete"
	old.policy != ""
	some new in input.plan.attachments
	[new.action, new.role, new.policy] == ["create", old.role, old.policy]
	new.address != old.address
	message := sprintf("The plan both destroys and creates the attachment of %s to %s. If the destroy runs last, it is lost.", [
		text.name(old.policy),
		text.name(old.role),
	])
	details := object.union({"role": old.role, "resources": [old.policy]}, _repair(old, new))
}

_repair(old, new) := {
	"remedy": "Tell Terraform that the attachment moved, and plan again.",
	"snippet": sprintf("moved {\n  from = %s\n  to   = %s\n}", [old.address, new.address]),
} if {
	_type(old.address) == _type(new.address)
} else := {"remedy": sprintf("Forget %s with a removed block (destroy = false) instead of destroying it.", [old.address])}

_type(address) := regex.find_n(`aws_iam_\w+`, address, 1)
