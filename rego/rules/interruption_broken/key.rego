# SQS calls KMS with the rights of whoever sends or receives a message.
package rules.interruption_broken

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.text

_key := _queue.key

_key_name := sprintf("the KMS key %s of the queue %s", [_key.arn, _name])

_findings contains _on_queue(_unusable_key)

_findings contains _on_key(check.cured_by(check.finding(group, message), remedy)) if {
	_has_usable_key
	some group in causes.denied(input.controller, [_by_role("kms:Decrypt")])
	message := sprintf("Karpenter %s call kms:Decrypt on %s, which it needs to receive a message.", [text.cannot(group), _key_name])
	remedy := "Allow kms:Decrypt for the controller's role in the key policy."
}

_findings contains _on_key(check.cured_by(check.finding(group, message), remedy)) if {
	some sender, routes in karpaudit.group_by([_sender(route.target) | some route in _routes_in_order], _routes_in_order)
	some group in _sending_faults({route.rule | some route in routes}, routes[0].target)
	message := sprintf("%s %s use %s, which it needs to send an event.", [sender.name, text.cannot(group), _key_name])
	remedy := sprintf("Allow kms:GenerateDataKey and kms:Decrypt for %s in the key policy.", [sender.principal])
}

_routes_in_order := sort(_routes_at_fault)

_sender(target) := {"name": target.role.name, "principal": target.role.arn} if {
	target.role
} else := {"name": "EventBridge", "principal": _eventbridge.id}

_on_key(finding) := _on_queue(object.union(finding, {"cause": concat(":", ["key", finding.cause])}))

_unusable_key := _key_state(sprintf("does not exist in %s", [input.cluster.region])) if {
	_key.state == "absent"
} else := object.union(check.unread(_key_name), {"remedy": "Scan the key's account along with this one, with --account or --org."}) if {
	_key.outside_scan
} else := check.unread(_key_name) if {
	_key.state == "unread"
} else := _key_state(sprintf("is in the state %s", [_key.key_state])) if {
	not _key.key_state in {"Enabled", "Updating"}
} else := check.unread(_key_name) if {
	some policy in _key.policy.policies
	object.get(policy, "document", "") == ""
}

_key_state(fault) := check.fail("key-state", message, {"remedy": "Restore and enable the key, or use SQS-managed encryption."}) if {
	message := sprintf("No message can be sent or received, because %s %s.", [_key_name, fault])
}

_sending_faults(rules, target) := [] if {
	not _has_usable_key
} else := causes.refused("", _key.policy, _eventbridge, _by_eventbridge(rules)) if {
	not target.role
} else := [] if {
	target.role.state == "absent"
} else := causes.denied(target.role, [_by_role(action) | some action in _to_send])

_has_usable_key if {
	_key
	not _unusable_key
}

# AWS does not say whether kms:ViaService is set when a service sends, so it is left unknown.
_by_eventbridge(rules) := [object.union(_on_message(action), {"request": _on_behalf_of(rule)}) |
	some rule in rules
	some action in _to_send
]

_to_send := ["kms:GenerateDataKey", "kms:Decrypt"]

_by_role(action) := object.union(_on_message(action), {"layers": [_key.policy, _key.grants], "request": {"context": {
	"kms:CallerAccount": [input.account.id],
	"kms:ViaService": [sprintf("sqs.%s.amazonaws.com", [input.cluster.region])],
	"aws:ViaAWSService": ["true"],
	"aws:CalledVia": ["sqs.amazonaws.com"],
}}})

_on_message(action) := object.union(attempts.on(action, _key), {"request": {"context": {
	"kms:EncryptionContextKeys": ["aws:sqs:arn"],
	"kms:EncryptionContext:aws:sqs:arn": [_queue.arn],
}}})
