# METADATA
# title: Interruption warnings do not reach Karpenter
# description: |
#   Spot reclaims and scheduled maintenance travel from EventBridge rules through
#   an SQS queue to the controller. If a link is broken, nodes vanish without being
#   drained. It is critical where the controller exits at start without its queue,
#   as 0.33 to 1.3 do. A cluster with no queue at all passes.
# custom:
#   severity: medium
#   controls: [CM-6]
#   remedy: Restore the queue, its policy, its key, its rules or the controller's right to read it.
#   needs: [queue]
package rules.interruption_broken

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) | _notes if input.controller

_queue := input.cluster.queue

_name := text.name(_queue.arn)

_on_queue(finding) := object.union(finding, {"resources": [_queue.arn]})

_findings contains check.unread("the queue's EventBridge rules") if {
	_queue.state != "absent"
	_queue.rules_state == "unread"
}

_findings contains check.unread("the interruption queue") if _queue.state == "unread"

_findings contains check.fail("queue", message, {"remedy": remedy, "severity": _missing_queue.severity}) if {
	_queue.state == "absent"
	message := sprintf("The interruption queue %s does not exist, though the controller is set up for it.%s", [
		_queue.arn,
		_missing_queue.effect,
	])
	remedy := "Create the queue and its rules. If Karpenter is meant to run without one, drop it from the policy."
}

_findings contains _on_queue(object.union(check.finding(group, message), {"severity": calls.severity(group)})) if {
	some group in causes.denied(input.controller, calls.needed({"interruption"}))
	message := sprintf("Karpenter %s call %s on the interruption queue %s. %s", [
		text.cannot(group), text.list(group.evidence.actions),
		_name, calls.consequence(group),
	])
}

default _missing_queue := {"severity": "medium", "effect": ""}

# If no rule targets the queue, only the policy refers to it, and it may never have been in use.
_missing_queue := {"severity": "low", "effect": ""} if {
	[_queue.rules_state, _queue.rules] == ["found", []]
	not _queue.fed_before_change
	not _queue.in_settings
} else := {"severity": "critical", "effect": " It exits at start."} if {
	some call in input.karpenter.calls
	[call.job, call.effect] == ["interruption", "fatal"]
}
