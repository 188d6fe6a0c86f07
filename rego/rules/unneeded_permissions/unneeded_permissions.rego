# METADATA
# title: Karpenter holds permissions that it never uses
# description: |
#   This version of Karpenter makes no such call, whatever its settings. No other
#   rule sees harm in these permissions, but each is more to review.
# custom:
#   severity: low
#   remedy: Remove the actions.
#   controls: [AC-6]
#   reach: true
package rules.unneeded_permissions

import data.lib.check
import data.lib.excess
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains object.union(group.finding, {"message": _message(group)}) if {
	some group in excess.groups(_reaches, "Keep only the actions that Karpenter calls.")
}

# An action that another rule reports is left to that rule.
_surplus := iam.surplus(input.controller, input.cluster.region, array.concat(
	input.karpenter.possible_actions,
	[reach.request.action | some reach in excess.dangerous; reach.verdict == "allowed"],
))

# The entries of each statement. Its finding's cause holds them all, so that an added one is a new finding.
_entries[[reach.allow.policy, reach.allow.statement]] contains lower(reach.allow.action) if some reach in _surplus

_causes[statement] := crypto.sha256(concat(" ", entries)) if some statement, entries in _entries

_reaches := [object.union(reach, {"cause": cause, "shown_action": reach.allow.action, "labels": set(), "resources": set()}) |
	some reach in _surplus
	cause := concat(":", [_causes[[reach.allow.policy, reach.allow.statement]], reach.allow.scope])
]

_message(group) := "The controller may hold permissions that Karpenter never uses." if {
	group.finding.evidence.statements[0].kind == "unread"
} else := sprintf("The controller %s call %s%s.", [text.can(group), text.list(named), _beyond(named)]) if {
	named := {object.get(_wording, entry, entry) | some entry in group.finding.evidence.actions}
}

_wording := {"*": "any action (*)", "NotAction": "any action that its NotAction does not list (*)"}

_beyond(entries) := ", which is more than Karpenter ever uses" if {
	regex.match(`[*?]`, concat("", entries))
} else := ", which this version of Karpenter never uses"
