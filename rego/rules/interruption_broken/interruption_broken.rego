# METADATA
# title: Interruption warnings do not reach Karpenter
# description: |
#   Spot reclaims and scheduled maintenance travel from EventBridge rules through
#   an SQS queue to the controller. If a link is broken, nodes vanish without being
#   drained. A cluster with no queue at all passes.
# custom:
#   severity: medium
#   controls: [CM-6]
#   remedy: Restore the queue, its policy, its rules or the controller's right to read it.
#   needs: [queue]
package rules.interruption_broken

import data.lib.attempts
import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.events
import data.lib.features
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_queue := input.cluster.queue

_name := text.name(_queue.arn)

_findings contains check.unread("the queue's EventBridge rules") if {
	_queue.state != "absent"
	_queue.rules_state == "unread"
}

_findings contains check.unread("the interruption queue") if _queue.state == "unread"

_findings contains check.fail("queue", message, {"remedy": remedy, "severity": _missing_queue_severity}) if {
	_queue.state == "absent"
	message := sprintf("The interruption queue %s does not exist, though the controller is set up for it.", [_queue.arn])
	remedy := "Create the queue and its rules. If Karpenter is meant to run without one, drop it from the policy."
}

_findings contains object.union(check.finding(group, message), {"resources": [_queue.arn]}) if {
	some group in causes.denied(input.controller, calls.needed({"interruption"}))
	message := sprintf("Karpenter %s call %s on the interruption queue %s. %s", [
		text.cannot(group), text.list(group.evidence.actions),
		_name, calls.consequence(group),
	])
}

_findings contains check.fail("rules", message, {"resources": [_queue.arn], "remedy": remedy}) if {
	_queue.state == "found"
	_queue.rules_state == "found"
	lost := [event | some event in _events; count(_rules_matching(event, {"yes", "maybe"})) == 0]
	count(lost) > 0
	message := sprintf("No enabled EventBridge rule sends %s to the queue %s.", [
		text.list({event.type | some event in lost}),
		_name,
	])
	remedy := sprintf("Add or enable a rule that targets the queue for %s.", [text.list({pattern |
		some event in lost
		pattern := json.marshal({"source": [event.source], "detail-type": [event.type]})
	})])
}

_findings contains check.unread("the pattern of an EventBridge rule") if {
	some event in _events
	count(_rules_matching(event, {"yes"})) == 0
	count(_rules_matching(event, {"maybe"})) > 0
}

_findings contains object.union(check.cured_by(check.finding(group, message), remedy), {"resources": [_queue.arn]}) if {
	_queue.state == "found"
	some group in causes.refused("", _queue.policy, {"type": "Service", "id": "events.amazonaws.com"}, _deliveries)
	message := sprintf("EventBridge %s send to the queue %s.", [text.cannot(group), _name])
	remedy := "In the queue's policy, allow sqs:SendMessage for the service events.amazonaws.com."
}

_findings contains check.fail("key", message, {"resources": [_queue.arn], "remedy": remedy}) if {
	endswith(_queue.kms_key, "alias/aws/sqs")
	message := sprintf("The queue %s is encrypted with AWS's managed KMS key, which EventBridge may not use.", [_name])
	remedy := "Use SQS-managed encryption, or a key of your own that admits events.amazonaws.com."
}

# If no rule targets the queue, only the policy refers to it, and it may never have been in use.
default _missing_queue_severity := "medium"

_missing_queue_severity := "low" if [_queue.rules_state, _queue.rules] == ["found", []]

_events := [event | some event in input.karpenter.events; features.needed(event)]

_rules_matching(event, answers) := {rule.arn |
	some rule in _queue.rules
	rule.enabled
	events.matches(rule.pattern, event) in answers
}

_deliveries := [attempts.on_arn("sqs:SendMessage", _queue.arn, {"context": context}) |
	some rule in {arn | some event in _events; some arn in _rules_matching(event, {"yes"})}
	context := {"aws:SourceArn": [rule], "aws:SourceAccount": [input.account.id], "aws:SecureTransport": ["true"]}
]
