# Users cannot edit the policy that allows EKS Auto Mode's launches, only attach it and add to it.
package rules.cannot_launch

import data.lib.auto_mode
import data.lib.check

_with_auto_mode_remedy(group) := check.cured_by(group, remedy) if {
	_refuses_tag_keys(group)
	remedy := sprintf(
		"%s allows no tag of your own, and only AWS can change it. Take spec.tags out of the NodeClass.",
		[input.karpenter.auto_mode.launch_policy],
	)
} else := auto_mode.with_remedy(group)

_refuses_tag_keys(group) if {
	some statement in group.evidence.statements
	statement.policy == input.karpenter.auto_mode.launch_policy
	some test in statement.tests
	lower(test.key) == "aws:tagkeys"
}
