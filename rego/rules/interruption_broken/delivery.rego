# A target sends either as EventBridge itself, or through a role of its own.
package rules.interruption_broken

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.text

_eventbridge := {"type": "Service", "id": "events.amazonaws.com"}

_delivers(rule, target) := _worst({
	{"whole": "yes", "rebuilt": "maybe", "replaced": "no"}[target.input],
	_may_send(rule, target),
	_answer(_sending_faults([rule], target)),
})

_may_send(rule, target) := "no" if {
	target.role.state == "absent"
} else := _answer(array.concat(_trust_faults(target.role, [rule]), _send_faults(target.role))) if {
	target.role
} else := "yes" if {
	not _queue.has_aws_managed_key
	count(_queue_policy_faults([rule])) == 0
} else := "maybe" if {
	rule.targets_state == "unread"
} else := "no" if {
	_queue.has_aws_managed_key
} else := _answer(_queue_policy_faults([rule]))

_answer(groups) := _worst({"yes"} | {{"fail": "no", "unknown": "maybe"}[group.status] | some group in groups})

_findings contains _on_queue(check.cured_by(check.finding(group, message), remedy)) if {
	some group in _queue_policy_faults(_rules_without_role)
	message := sprintf("EventBridge %s send to the queue %s.", [text.cannot(group), _name])
	remedy := "In the queue's policy, allow sqs:SendMessage for the service events.amazonaws.com."
}

_findings contains _on_queue(check.fail("key", message, {"remedy": remedy})) if {
	_queue.has_aws_managed_key
	count(_rules_without_role) > 0
	message := sprintf("The queue %s is encrypted with AWS's managed KMS key, which EventBridge cannot use.", [_name])
	remedy := "Use SQS-managed encryption, or a key of your own that admits events.amazonaws.com."
}

_findings contains _on_queue(object.union(check.unread("the targets of an EventBridge rule"), {
	"message": sprintf("EventBridge may be unable to send to the queue %s, unless the rules' targets have a role, %s", [
		_name,
		"and the targets could not be read.",
	]),
	"remedy": "Give the scanner events:ListTargetsByRule, then scan again.",
})) if {
	some route in _routes_at_fault
	route.rule.targets_state == "unread"
	_may_send(route.rule, route.target) != "yes"
}

_findings contains _on_queue(check.fail("target-role", message, {"role": role.arn, "remedy": remedy})) if {
	some role in _roles_at_fault
	role.state == "absent"
	message := sprintf("EventBridge cannot send to the queue %s: its target's role %s does not exist.", [_name, role.name])
	remedy := "Create the role, or take it off the target and allow events.amazonaws.com in the queue's policy."
}

_findings contains _on_queue(check.cured_by(check.finding(group, message), remedy)) if {
	some role in _roles_at_fault
	role.state != "absent"
	some group in _trust_faults(role, {route.rule | some route in _routes_at_fault; route.target.role == role})
	message := sprintf("EventBridge %s assume %s, through which it sends to the queue %s.", [
		text.cannot(group),
		role.name, _name,
	])
	remedy := sprintf("In the trust policy of %s, allow sts:AssumeRole for the service events.amazonaws.com.", [role.name])
}

_findings contains _on_queue(check.finding(group, message)) if {
	some role in _roles_at_fault
	role.state != "absent"
	some group in _send_faults(role)
	message := sprintf("%s, the role of an EventBridge target, %s send to the queue %s.", [
		role.name,
		text.cannot(group), _name,
	])
}

_findings contains _on_queue(check.fail("target-input", message, {"status": status, "remedy": remedy})) if {
	some change, status in {"replaced": "fail", "rebuilt": "unknown"}
	rules := {text.name(route.rule.arn) | some route in _routes_at_fault; route.target.input == change}
	count(rules) > 0
	message := sprintf("The EventBridge rule %s transforms its events, so Karpenter %s read them from the queue %s.", [
		text.list(rules),
		text.cannot({"status": status}), _name,
	])
	remedy := "Remove Input, InputPath and InputTransformer from the target, so that it sends the matched event."
}

_roles_at_fault contains route.target.role if some route in _routes_at_fault

_rules_without_role contains route.rule if {
	some route in _routes_at_fault
	not route.target.role
	route.rule.targets_state != "unread"
}

_queue_policy_faults(rules) := causes.refused("", _queue.policy, _eventbridge, [attempt |
	some rule in rules
	attempt := attempts.on_arn("sqs:SendMessage", _queue.arn, object.union(_on_behalf_of(rule), {"resource_tags_unread": true}))
])

_trust_faults(role, rules) := causes.refused(role.arn, role.trust, _eventbridge, [attempt |
	some rule in rules
	attempt := attempts.on_arn("sts:AssumeRole", role.arn, _on_behalf_of(rule))
])

_send_faults(role) := causes.refused_session(role.arn, _queue.policy, session, [attempt]) if {
	session := object.remove(role, ["trust", "sizes", "pod_identity"])
	attempt := attempts.on_arn("sqs:SendMessage", _queue.arn, {"resource_tags_unread": true})
}

_on_behalf_of(rule) := {"context": object.union(attempts.source_organization(_queue.policy), {
	"aws:SourceArn": [rule.arn],
	"aws:SourceAccount": [input.account.id],
	"aws:SecureTransport": ["true"],
})}
