package rules.cannot_launch

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

# A launch lists several instance types, and the newest node shows only one. A pool
# may have dropped another since it launched it, so a denial of that is not certain.
_findings contains check.finding(object.union(group, doubt), message) if {
	some group in causes.denied(input.controller, _with_other_types)
	types := {attempt.request.context["ec2:InstanceType"][0] | some attempt in group.attempts}
	doubt := {"status": "unknown", "curable": false, "cause": concat(":", [group.cause, "other-types"])}
	message := sprintf("%s cannot launch %s, though it did in the last day. Launches fail while a pool still offers that type.", [
		text.controller,
		text.list(types),
	])
}

_with_other_types := [object.union(attempt, {"request": {"context": {"ec2:InstanceType": [type]}}}) |
	some launch in input.hypothetical.launches
	types := {type | some type in launch.instance_types; [type] != launch.node.context["ec2:InstanceType"]}
	count(types) > 0
	some attempt in _creating_instances
	attempt.pools == launch.pools
	iam.decide(input.controller, attempt.request).verdict == "allowed"
	some type in types
]

_creating_instances := [attempt | some attempt in calls.needed({"launch"}); attempt.label == "instance"]
