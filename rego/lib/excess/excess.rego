# METADATA
# description: Searches for access that the controller should not have, and turns it into findings.
package lib.excess

import data.lib.advice
import data.lib.attempts
import data.lib.others
import data.lib.text

# METADATA
# description: |
#   The results of iam.search in the account's regions, but for the resources that
#   lib.others lists under the query's `own`. Each also has the `labels` of
#   what it reaches, the IDs of the known `resources` that are live, and how many are `live`.
search(query, known) := [object.union(reach, details) |
	some reach in iam.search(input.controller, _completed(query), known)
	counts := {known[i].id: known[i].count | some i in reach.known; known[i].id != ""}
	details := {"labels": _labels(reach, known), "resources": object.keys(counts), "live": sum([n | some n in counts])}
]

# object.union would copy the exceptions, and iam.search would convert each copy anew.
_completed(query) := {key: value |
	some part in [object.remove(query, ["own", "except", "regions"]), {"except": others.own[query.own], "regions": others.regions}]
	some key, value in part
}

_labels(reach, known) := {reach.description} if {
	reach.description == "any instance"
} else := ({reach.description} | {others.label(known[i]) | some i in reach.known}) - {""}

# METADATA
# description: A query for an action on others' resources of one of EC2's types.
on_ec2(action, type, id_prefix) := {
	"action": action,
	"resource": sprintf("arn:%s:ec2:*:%s:%s/%s-*", [input.account.partition, input.account.id, type, id_prefix]),
	"own": type,
	"noun": replace(type, "-", " "),
}

# METADATA
# description: |
#   Groups reaches that have the same `cause` and verdict. Each group has its `reaches`
#   and their `labels`, and `finding`, which lacks only its message. `limit` says how
#   to narrow the Allow.
groups(reaches, limit) := [_group(key, members, limit) |
	some key, members in karpaudit.group_by([_key(reach) | some reach in reaches], reaches)
]

# All that an unread policy leaves open is one finding.
_key(reach) := ["fail", reach.cause] if {
	reach.verdict == "allowed"
} else := ["unknown", concat(":", [unread[0].layer, "unread", ""])] if {
	unread := [reason | some reason in reach.reasons; reason.kind == "unread"]
	count(unread) > 0
} else := ["unknown", reach.cause]

_group([status, cause], reaches, limit) := {
	"status": status,
	"reaches": reaches,
	"labels": {label | some reach in reaches; some label in reach.labels},
	"finding": {
		"status": status,
		"cause": cause,
		"role": input.controller.arn,
		"resources": union({reach.resources | some reach in reaches}),
		"attempts": [{"request": reaches[0].request}],
		"remedy": remedy(reasons, limit),
		"evidence": {"actions": {_shown_action(reach) | some reach in reaches}, "statements": array.slice(reasons, 0, 3)},
	},
} if {
	cited := [_citation(reason, reach) | some reach in reaches; some reason in reach.reasons]
	ids := [[reason.policy, reason.statement, reason.target] | some reason in cited]
	reasons := [same[0] | some same in karpaudit.group_by(ids, cited)]
}

_citation(reason, reach) := object.union(reason, {"resource": min(reach.resources), "alike": reach.live - 1}) if {
	count(reach.resources) > 0
} else := reason

_shown_action(reach) := object.get(reach, "shown_action", reach.request.action)

# METADATA
# description: What to do about the statements that the reasons cite.
remedy(reasons, limit) := concat(" ", [
	removal(input.controller, reasons, limit),
	"`karpaudit fix --replace` prints one least-privilege policy to use in place of the controller's.",
]) if {
	reasons[0].kind == "grant"
} else := sprintf("The search could neither find a request that %s allows nor rule one out. Simplify its conditions.", [statement]) if {
	reasons[0].kind == "unsettled"
	statement := text.statement(reasons[0])
} else := advice.for_reason(input.controller.arn, reasons[0], set())

# METADATA
# description: How to take the cited Allows from a role. No account can edit a policy that AWS manages.
removal(role, reasons, limit) := trim_space(concat(" ", array.flatten([
	[sprintf("Detach %s, which AWS manages.", [text.list(managed)]) | count(managed) > 0],
	[sprintf("Narrow %s. %s", [text.list(editable), limit]) | count(editable) > 0],
]))) if {
	by_aws := {policy.name | some policy in role.sizes; contains(policy.arn, ":iam::aws:policy/")}
	managed := {reason.policy | some reason in reasons} & by_aws
	editable := {text.statement(reason) | some reason in reasons; not reason.policy in managed}
}

# METADATA
# description: |
#   The cause of a reach on instances. Where it includes a known instance, the cause
#   is the deciding layer and condition key, as existing waivers and baselines expect.
instance_cause(reach) := concat(":", [reason.layer, "allow", lower(object.get(reason, ["tests", 0, "key"], ""))]) if {
	count(reach.known) > 0
	reason := reach.reasons[0]
} else := reach.allow.scope

# METADATA
# description: Every reach of the actions in actions.yaml, each with its `danger`.
dangerous := [object.union(_with_passed_role(reach, danger.passes_role), {"danger": object.remove(danger, ["query"])}) |
	some danger in karpaudit.dangers(input.controller)
	some reach in search(object.union(danger.query, {"own": danger.own}), others.also(danger.also))
]

# Undefined if the role cannot be passed.
_with_passed_role(reach, service) := reach if {
	service == ""
} else := {"allowed": reach, "unknown": object.union(reach, decision)}[decision.verdict] if {
	request := attempts.on_arn("iam:PassRole", attempts.iam_arn("role/an-unrelated-role"), {"context": {
		"iam:PassedToService": [service],
		"iam:AssociatedResourceArn": [],
	}})
	decision := iam.decide(input.controller, object.union(request.request, {"any_route": true}))
}

# METADATA
# description: |
#   A rule's findings about the actions in actions.yaml: one for each wildcard in an Action
#   element, and one for the actions that it lists towards the same end.
findings(rule, limit) := {object.union(group.finding, {"message": _message(group)}) |
	some group in groups(reaches, limit)
} if {
	found := [reach | some reach in dangerous; reach.danger.rule == rule]
	keys := [[_entry(reach), reach.allow.scope] | some reach in found]
	causes := {key: _cause(members) | some key, members in karpaudit.group_by(keys, found)}
	reaches := [object.union(reach, {"cause": causes[keys[i]]}) | some i, reach in found]
}

_entry(reach) := lower(reach.allow.action) if {
	regex.match(`[*?]|^NotAction$`, reach.allow.action)
} else := lower(reach.allow.action) if {
	# Each way to escalate is grave enough to be accepted or repaired alone.
	reach.danger.rule == "can-escalate"
} else := reach.danger.ability

# With the actions and abilities in it, a waiver covers neither an added action nor more
# than the other layers let a wildcard do today.
_cause(reaches) := concat(":", array.concat([reaches[0].allow.scope], sort({item |
	some reach in reaches
	some item in [lower(reach.allow.action), reach.danger.ability]
})))

_message(group) := sprintf("The controller %s call %s on %s, and so %s.", [
	text.can(group), group.reaches[0].request.action,
	text.list(group.labels), group.reaches[0].danger.reason,
]) if {
	count(group.finding.evidence.actions) == 1
} else := sprintf("The controller %s %s, by calling %s on %s.", [
	text.can(group), group.reaches[0].danger.lets,
	text.list(group.finding.evidence.actions), text.list(group.labels),
]) if {
	count({reach.danger.ability | some reach in group.reaches}) == 1
} else := sprintf("The controller %s %s, by calling %s.", [
	text.can(group),
	concat("; ", {reach.danger.lets | some reach in group.reaches}),
	text.list(group.finding.evidence.actions),
])
