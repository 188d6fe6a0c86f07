# METADATA
# title: The controller's policy is close to IAM's size limit
# description: |
#   Most upgrades add rights. A policy within a tenth of its limit may not take
#   them, and the apply that fails is the one that the upgrade depends on.
# custom:
#   severity: low
#   controls: [CM-6]
#   remedy: Split the policy into several managed policies.
package rules.policy_near_limit

import data.lib.check
import data.lib.install
import data.lib.quotas
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_managed_limit := quotas.standard.managed

_inline_limit := quotas.standard.inline

_near(characters, limit) if characters * 10 >= limit * 9

_findings contains check.fail("managed", message, {"role": input.controller.arn, "resources": arns}) if {
	full := [policy |
		some policy in input.controller.sizes
		contains(policy.arn, concat("", [":", input.account.id, ":"]))
		_near(policy.characters, _managed_limit)
	]
	count(full) > 0
	arns := {policy.arn | some policy in full}
	message := sprintf("A managed policy may hold %d characters, and %s.", [_managed_limit, text.list({size |
		some policy in full
		size := sprintf("%s has %d", [policy.name, policy.characters])
	})])
}

_findings contains check.fail("inline", message, {"role": input.controller.arn}) if {
	characters := sum([policy.characters | some policy in input.controller.sizes; policy.arn == ""])
	_near(characters, _inline_limit)
	message := sprintf("A role's inline policies may hold %d characters, and these have %d.", [_inline_limit, characters])
}

_findings contains install.unread_policy
