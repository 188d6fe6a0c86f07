package lib.causes_test

import data.lib.attempts
import data.lib.causes
import data.lib.fixture

_terminate := "ec2:TerminateInstances"

_terminations(cluster) := [attempts.on(_terminate, node) | some node in cluster.cluster.nodes]

_denied(cluster, tried) := groups if groups := causes.denied(cluster.controller, tried) with input as cluster

_groups(changes) := _denied(cluster, _terminations(cluster)) if cluster := fixture.cluster(changes)

_brief(groups) := [[group.status, group.cause, group.resources, group.curable] | some group in groups]

_needs_team := {"Terminate": fixture.allow(_terminate, "*", {"StringEquals": {"aws:ResourceTag/team": "core"}})}

# As in a scan, alike nodes are one: i-1 stands for i-2 unless a policy tells them apart.
test_nothing_denied_is_no_group if _groups({}) == []

test_one_group_for_each_cause if {
	guard := fixture.deny(_terminate, {"StringEquals": {"aws:ResourceTag/keep": "yes"}})
	groups := _groups({
		"statements": object.union(_needs_team, {"Guard": guard}),
		"nodes": [fixture.node("i-1", {}), fixture.node("i-2", {"keep": "yes"}), fixture.node("i-3", {"team": "core"})],
	})
	_brief(groups) == [
		["fail", "identity:allow:aws:resourcetag/team", {"i-1", "i-2"}, true],
		["fail", "identity:deny:aws:resourcetag/keep", {"i-2"}, false],
	]
	[[cited.sid, cited.resource, cited.alike] | some cited in groups[0].evidence.statements] == [["Terminate", "i-1", 1]]
}

test_unknown_key_is_an_unknown_group if {
	statement := fixture.allow(_terminate, "*", {"StringEquals": {"aws:SourceVpc": "vpc-1"}})
	groups := _groups({"statements": {"Terminate": statement}})
	_brief(groups) == [["unknown", "identity:allow:aws:sourcevpc", {"i-1"}, false]]
}

test_allow_on_the_role_cannot_cure_a_boundary if {
	cluster := fixture.cluster({})
	boundary := {"kind": "boundary", "target": "", "policies": [{"name": "b", "document": fixture.document([])}]}
	bounded := object.union(cluster, {"controller": {"layers": array.concat(cluster.controller.layers, [boundary])}})
	groups := _denied(bounded, _terminations(cluster))
	_brief(groups) == [["fail", "boundary:allow:", {"i-1"}, false]]
	groups[0].remedy == "Allow ec2:TerminateInstances in the permissions boundary (b). No Allow on the role can help."
}

test_allowed_groups_by_the_grant if {
	cluster := fixture.cluster({"statements": {"Terminate": fixture.allow(_terminate, "*", {})}})
	groups := causes.allowed(cluster.controller, _terminations(cluster)) with input as cluster
	_brief(groups) == [["fail", "identity:allow:", {"i-1"}, false]]
}

# A scan may show rules only the first of these nodes, since the policy denies both alike.
test_hints_come_from_the_first_node_alone if {
	groups := _groups({
		"statements": _needs_team,
		"nodes": [fixture.node("i-1", {"team": "Core"}), fixture.node("i-2", {"team": "CORE"})],
	})
	groups[0].evidence.hints == {"Values are case-sensitive: the policy wants core and found Core."}
}

test_policy_text_cannot_break_a_verdict[resource] if {
	some resource in ["arn:aws:ec2:[:*:instance/*", "arn:aws:ec2:us-east-1:${aws:PrincipalTag/account}:instance/*"]
	groups := _groups({"statements": {"Terminate": fixture.allow(_terminate, resource, {})}})
	[[group.status, group.cause, causes.total(group.attempts)] | some group in groups] == [["fail", "identity:allow:", 2]]
}
