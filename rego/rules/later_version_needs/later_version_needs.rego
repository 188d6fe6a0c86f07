# METADATA
# title: A later Karpenter would lack a permission
# description: |
#   Tags give only a lower bound on Karpenter's version, and the other rules demand
#   only what is certain of it. The controller may be newer, and need more.
# custom:
#   severity: low
#   controls: [CM-6]
#   remedy: Give the version with --karpenter-version, or let the scanner call cloudtrail:LookupEvents.
package rules.later_version_needs

import data.lib.calls
import data.lib.check

checks := check.or_pass(_findings) if input.controller

_denied := [later | some later in input.karpenter.later_calls; calls.plainly_denied(later.call)]

_findings contains _finding(earliest) if {
	some action in {later.call.action | some later in _denied}
	not _denied_at_any_version(action)
	earliest := [later | some later in _denied; later.call.action == action][0]
}

# Another rule reports these.
_denied_at_any_version(action) if {
	some call in input.karpenter.calls
	call.action == action
	calls.plainly_denied(call)
}

_finding(later) := {
	"status": "unknown",
	"cause": lower(later.call.action),
	"role": input.controller.arn,
	"message": sprintf("Karpenter is %s or later. If it is %s or later, it also needs %s%s, which IAM denies to the controller.", [
		input.karpenter.version, later.since, later.call.action,
		object.get({"validate": " to validate node classes"}, later.call.job, ""),
	]),
	"evidence": {"actions": [later.call.action]},
}
