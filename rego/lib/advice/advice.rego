# METADATA
# description: What to change, given the reason for a wrong verdict.
package lib.advice

import data.lib.text

# METADATA
# description: |
#   The remedy for a reason. It is empty where an added Allow is the cure: that is
#   derived and proven afterwards or, for a trust or queue policy, the rule's to say.
for_reason(role, reason, actions) := _unknown_until_apply if {
	input.plan
	_is_left_open(reason)
} else := "See this report's gaps and notes for why, then scan again." if {
	reason.kind == "unread"
} else := concat(" ", [
	"If an SCP tests the network or another key that a scan cannot know, give it, as in --context aws:SourceVpc=vpc-0123.",
	"Or scan from the management account, which can read the SCPs.",
]) if {
	reason.kind == "simulated-deny"
} else := sprintf("Give the value of %s with --context KEY=VALUE, then scan again.", [text.list(keys)]) if {
	reason.kind == "unknown-key"
	keys := {key | some test in reason.tests; some key in _unknown_keys(test)}
	count(keys) > 0
} else := sprintf("AWS does not document how it reads the Resource of %s. Write the ARN out in full.", [text.statement(reason)]) if {
	reason.kind == "unknown-key"
} else := sprintf("Narrow %s.", [text.statement(reason)]) if {
	reason.kind == "grant"
} else := "" if {
	reason.kind == "no-allow"
	iam.layer(reason.layer).grants
} else := _for_limit(role, reason, actions)

_for_limit(role, reason, actions) := sprintf("Remove or narrow %s.", [text.statement(reason)]) if {
	iam.layer(reason.layer).names_principals
	not iam.layer(reason.layer).shared
} else := sprintf("Narrow %s, in the %s, so that it leaves out %s here.", [statement, layer.label, text.list(actions)]) if {
	reason.kind == "deny"
	layer := iam.layer(reason.layer)
	layer.names_principals
	statement := text.statement(reason)
} else := sprintf("Give the tag %s in spec.tags a value and capitalization that the tag policy allows.", [tags]) if {
	reason.layer == "tag-policy"
	tags := text.list(_demanded_tags(reason))
} else := sprintf("Set the tag %s in the node class's spec.tags as %s demands, or change that statement.", [
	text.list(tags),
	text.statement(reason),
]) if {
	reason.kind == "deny"
	tags := _demanded_tags(reason)
	count(tags) > 0
} else := concat(" ", [_unblock(role, reason, text.list(actions)), "No Allow on the role can help."])

_is_left_open(reason) if reason.kind == "unread"

_is_left_open(reason) if {
	reason.kind == "unknown-key"
	some test in reason.tests
	"aws:KnownAfterApply" in _unknown_keys(test)
}

_unknown_until_apply := concat(" ", [
	"See this report's gaps and notes for why. Where a policy waits for a new resource's ARN,",
	"build that ARN from the name, or apply the resource first with -target.",
])

# A variable that is still in the wanted value is what was not known.
_unknown_keys(test) := variables if {
	variables := {match[1] | some match in regex.find_all_string_submatch_n(`\$\{([^,}]+)`, concat(" ", test.wanted), -1)}
	count(variables) > 0
} else := {test.key} - {""}

# A Deny on a missing or unlisted request tag is a tagging standard.
_demanded_tags(reason) := {tag |
	some test in reason.tests
	regex.match(`Not|Null`, test.operator)
	tag := regex.find_all_string_submatch_n(`(?i)^aws:RequestTag/(.+)$`, test.key, 1)[0][1]
}

_unblock(role, reason, actions) := sprintf(
	"Ask the organization's administrators to let %s call %s: an SCP that this account cannot read denies it.",
	[text.name(role), actions],
) if {
	reason.kind == "deny"
	reason.statement == 0
} else := sprintf("Remove %s, or narrow it so that it leaves out %s here.", [text.statement(reason), actions]) if {
	reason.kind == "deny"
	not iam.layer(reason.layer).shared
} else := sprintf(
	"Narrow %s, or exempt the role from it with the condition ArnNotLike aws:PrincipalArn %s.",
	[text.statement(reason), role],
) if {
	reason.kind == "deny"
} else := sprintf("Widen %s, in the %s, to cover %s here.", [
	text.statement(reason),
	iam.layer(reason.layer).label, actions,
]) if {
	reason.statement > 0
} else := sprintf("Allow %s in the %s (%s).", [
	actions, iam.layer(reason.layer).label,
	trim_space(concat(" ", [reason.target, reason.policy])),
])
