# METADATA
# title: A later Karpenter would lack a permission
# description: |
#   Tags give only a lower bound on Karpenter's version, and the other rules demand
#   only what is certain of it. The controller may be newer, and need more. So may a
#   version that is newer than any that karpaudit knows, which is medium if a flag or
#   a change names it.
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

_findings contains check.fail("unknown-version", message, details) if {
	input.karpenter.version != input.karpenter.judged_as
	remedy := "Use a release of karpaudit that knows this version, or compare its published policy with yours."
	details := {"status": "unknown", "severity": _severity_of_unknown_version, "remedy": remedy}
	message := sprintf("This release of karpaudit has no data on Karpenter %s, and judged it as %s. It may need more.", [
		input.karpenter.version,
		input.karpenter.judged_as,
	])
}

# What a running version lacks would show as a refusal. Nothing vouches for one that is yet to run.
default _severity_of_unknown_version := "low"

_severity_of_unknown_version := "medium" if input.karpenter.source in {"flag", "proposed"}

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
