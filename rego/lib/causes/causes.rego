# METADATA
# description: |
#   Puts attempts to IAM and groups the wrong answers by cause: the deciding layer
#   and condition key. Each group is a finding that lacks only its message.
package lib.causes

import data.lib.advice
import data.lib.hints
import data.lib.refusals

# METADATA
# description: Why attempts that should be allowed are not.
denied(principal, attempts) := _groups(principal.arn, [outcome |
	some attempt in attempts
	decision := iam.decide_with(principal, attempt.request, object.get(attempt, "layers", []))
	decision.verdict != "allowed"
	some outcome in array.concat(_denial_outcomes(attempt, decision), _simulated_outcomes(principal, attempt, decision))
])

_denial_outcomes(attempt, decision) := [_outcome(attempt, decision, reason) |
	some reason in decision.reasons
	reason.kind != "simulated-deny"
	not _turns_on_unseen_tags(attempt, reason)
]

# METADATA
# description: Why attempts that should be denied are not.
allowed(principal, attempts) := _groups(principal.arn, [_outcome(attempt, decision, reason) |
	some bare in attempts
	attempt := object.union(bare, {"request": {"any_route": true}})
	decision := iam.decide(principal, attempt.request)
	decision.verdict != "denied"
	some reason in decision.reasons
])

# METADATA
# description: Why a trust or queue policy turns away a caller. `role` is the role at fault, or "".
refused(role, layer, caller, attempts) := _groups(role, [_outcome(attempt, decision, reason) |
	some bare in attempts
	attempt := object.union(bare, {"admission": {"layer": layer, "caller": caller}})
	decision := iam.admits(layer, caller, attempt.request)
	decision.verdict != "allowed"
	some reason in decision.reasons
])

# METADATA
# description: |
#   The same for a caller that is a role's session, whose own policies count too.
#   Where the cause is in one of those, the role at fault is the session's.
refused_session(role, layer, session, attempts) := array.concat(
	_groups(role, [outcome | some outcome in outcomes; outcome.reason.layer == layer.kind]),
	_groups(session.arn, [outcome | some outcome in outcomes; outcome.reason.layer != layer.kind]),
) if {
	admission := {"layer": layer, "caller": {"type": "AWS", "id": session.arn}, "session": session}
	outcomes := [_outcome(object.union(attempt, {"admission": admission}), decision, reason) |
		some attempt in attempts
		decision := iam.decide_with(session, attempt.request, [layer])
		decision.verdict != "allowed"
		some reason in decision.reasons
	]
}

# METADATA
# description: How many live resources some attempts cover.
total(attempts) := sum([n | some n in {attempt.id: attempt.count | some attempt in attempts}])

# With no node to learn the user's tags from, a condition on one says nothing.
_turns_on_unseen_tags(attempt, reason) if {
	reason.kind == "unknown-key"
	attempt.id == ""
	_has_guessed_tags(attempt.request)
	not "nodes" in input.cluster.unread
	every test in reason.tests {
		regex.match(`(?i):(Resource|Request)Tag/|:TagKeys$`, test.key)
	}
}

_has_guessed_tags(_) if input.cluster.node_count == 0

_has_guessed_tags(request) if {
	some launch in input.hypothetical.launches
	launch.tags_guessed
	count(launch.unknown_tags) > 0
	request.unknown_tags == launch.unknown_tags
}

_outcome(attempt, decision, reason) := {
	"attempt": attempt,
	"reason": reason,
	"key": [
		{"allowed": "fail", "denied": "fail", "unknown": "unknown"}[decision.verdict],
		object.get(attempt, "cause", _cause(reason)),
	],
}

_cause(reason) := concat(":", [
	reason.layer,
	object.get({"deny": "deny", "simulated-deny": "deny", "unread": "unread"}, reason.kind, "allow"),
	lower(object.get(reason, ["tests", 0, "key"], "")),
])

_groups(role, outcomes) := [_group(role, key, members) |
	some key, members in karpaudit.group_by([outcome.key | some outcome in outcomes], outcomes)
]

_group(role, key, outcomes) := group if {
	actions := {outcome.attempt.request.action | some outcome in outcomes}
	shown := _one_per_statement(outcomes)
	reason := outcomes[0].reason
	group := {
		"status": key[0],
		"cause": key[1],
		"role": role,
		"resources": {outcome.attempt.id | some outcome in outcomes} - {""},
		"attempts": [outcome.attempt | some outcome in outcomes],
		"curable": _curable(reason),
		"remedy": advice.for_reason(role, reason, actions),
		"evidence": {
			"actions": actions,
			"statements": [_citation(outcome, outcomes) | some outcome in shown],
			"hints": _hints(array.concat(shown, _first_live(outcomes))),
			"refusals": [refusal |
				role == input.cluster.controller.role
				reason.kind != "grant"
				some refusal in refusals.cited(actions)
			],
		},
	}
}

# An Allow added to the role cures only the lack of one among its own granting policies.
default _curable(_) := false

_curable(reason) if {
	reason.kind == "no-allow"
	layer := iam.layer(reason.layer)
	layer.grants
	not layer.names_principals
}

# Later resources may or may not be grouped with the first, so their hints are left out.
_first_live(outcomes) := array.slice([outcome | some outcome in outcomes; outcome.attempt.id != ""], 0, 1)

# A Deny can be a near miss too, where it turns on a value that fails to match.
_hints(outcomes) := {hint | some hint in array.slice(sort(found), 0, 3)} if {
	found := {hint |
		some outcome in outcomes
		some test in outcome.reason.tests
		regex.match(`^no-allow |^deny .*Not`, concat(" ", [outcome.reason.kind, test.operator]))
		some hint in hints.near_misses(test, outcome.attempt.request)
	}
}

# The first outcome of each statement, for at most three statements.
_one_per_statement(outcomes) := [outcomes[i] | some i in array.slice(firsts, 0, 3)] if {
	ids := [_statement_id(outcome.reason) | some outcome in outcomes]
	firsts := sort({min([i | some i, other in ids; other == id]) |
		some id in {id | some id in ids}
	})
}

_statement_id(reason) := [reason.target, reason.policy, reason.statement]

_citation(outcome, outcomes) := object.union(outcome.reason, {
	"resource": outcome.attempt.id,
	"alike": max([0, total([other.attempt | some other in outcomes; _statement_id(other.reason) == id]) - 1]),
}) if {
	id := _statement_id(outcome.reason)
}
