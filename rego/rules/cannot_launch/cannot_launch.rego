# METADATA
# title: Karpenter cannot launch nodes
# description: |
#   A launch is several calls, and IAM judges each on every resource that it
#   creates, tags or refers to. One denial leaves pods pending. From 1.3 a denied
#   validation call marks the node class not ready, with the same result.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Allow the launch calls on the tags that this version of Karpenter sends.
#   needs: [subnets, security_groups, images]
#   auto_mode: true
package rules.cannot_launch

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) | calls.optional({"launch"}) if input.controller

_findings contains check.finding(_with_auto_mode_remedy(group), message) if {
	some group in causes.denied(input.controller, calls.needed({"launch", "validate"}))
	message := sprintf("%s %s %s%s: that needs %s on %s.", [
		text.release, text.cannot(group), _goal(group), concat("", [_where(group), _of_classes(group)]),
		text.list(group.evidence.actions),
		text.list({attempt.label | some attempt in group.attempts}),
	])
}

_findings contains check.fail(concat(":", ["missing-profile", class.name]), message, {"remedy": remedy}) if {
	some class in input.cluster.node_classes
	class.missing_profile != ""
	message := sprintf("The node class %s names the instance profile %s, which does not exist.", [
		class.name,
		text.name(class.missing_profile),
	])
	remedy := "Create the profile, or correct the class's instanceProfile."
}

_findings contains check.fail(concat(":", ["selects-no", selected, class.name]), message, {"remedy": remedy}) if {
	some class in input.cluster.node_classes
	some selected in class.selects_no
	message := sprintf("The node class %s selects no %s, so it can launch no nodes.", [class.name, selected])
	remedy := sprintf("Correct the class's selector, or the tags of the %s that it should match.", [selected])
}

_findings contains check.fail(concat(":", ["missing-class", pool]), message, {"severity": "medium", "remedy": remedy}) if {
	some pool, class in input.cluster.missing_classes
	message := sprintf("The pool %s names the node class %s, which does not exist.", [pool, class])
	remedy := "Create the class, or correct the pool's reference to it."
}

_goal(group) := "validate its node classes, and so launch nodes" if {
	{attempt.call.job | some attempt in group.attempts} == {"validate"}
} else := "launch spot nodes" if {
	{attempt.call.feature | some attempt in group.attempts} == {"spot"}
} else := "launch nodes"

_where(group) := " of a node class that has none just now" if {
	count(_pools(group.attempts)) == 0
	count(_classes(group)) == 0
	count(_pools(input.hypothetical.launches)) > 0
} else := sprintf(" in the pool %s", [text.list(pools)]) if {
	pools := _pools(group.attempts)
	count(pools) == 1
	pools != _pools(input.hypothetical.launches)
} else := sprintf(" in the pools %s", [text.list(pools)]) if {
	pools := _pools(group.attempts)
	count(pools) > 1
	pools != _pools(input.hypothetical.launches)
} else := ""

_of_classes(group) := "" if {
	count(_classes(group)) == 0
} else := sprintf(" with the node class %s", [text.list(_classes(group))]) if {
	count(_classes(group)) == 1
} else := sprintf(" with the node classes %s", [text.list(_classes(group))])

_classes(group) := {class | some attempt in group.attempts; some class in attempt.classes}

_pools(launches) := {pool | some launch in launches; some pool in launch.pools}
