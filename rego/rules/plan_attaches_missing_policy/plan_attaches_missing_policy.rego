# METADATA
# title: The plan attaches a policy that does not exist
# description: |
#   Terraform does not check a policy's ARN until it applies. The apply then stops
#   half-way, often after it has detached the policy that was to be replaced.
# custom:
#   severity: high
#   controls: [CM-4]
#   remedy: Correct the ARN, or create the policy in the same plan.
#   auto_mode: true
package rules.plan_attaches_missing_policy

import data.lib.attempts
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) if input.plan

_attached := [change | some change in input.plan.attachments; change.action == "create"; change.policy != ""]

_findings contains check.fail(change.policy, message, {"role": change.role, "remedy": _remedy(change.policy)}) if {
	some change in _attached
	change.policy_state == "absent"
	message := sprintf("%s attaches %s to %s, but no such policy exists and the plan creates none. The apply will fail.", [
		change.address, change.policy,
		text.name(change.role),
	])
}

_findings contains check.unread(change.policy) if {
	some change in _attached
	change.policy_state == "unread"
}

_remedy(policy) := sprintf("AWS does not manage this policy. Create it in this account and attach %s.", [own]) if {
	endswith(policy, ":aws:policy/AmazonEKS_CNI_IPv6_Policy")
	own := attempts.iam_arn("policy/AmazonEKS_CNI_IPv6_Policy")
} else := sprintf("AWS manages no policy of this name and path. If it is one of yours, its ARN is like %s.", [own]) if {
	contains(policy, ":aws:policy/")
	own := attempts.iam_arn(concat("/", ["policy", text.name(policy)]))
} else := "Correct the ARN, or create the policy in the same plan."
