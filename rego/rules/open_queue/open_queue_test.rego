package rules.open_queue_test

import data.lib.fixture
import data.rules.open_queue as rule

_with_attributes(attributes) := result if {
	result := rule.checks with input as fixture.cluster({"cluster": {"queue": {"value": {"attributes": attributes}}}})
}

_checks(statements) := _with_attributes({"value": {"policy": fixture.document(statements)}})

_anyone(condition) := object.union(fixture.allow("sqs:Send*", fixture.queue_arn, condition), {"Principal": "*"})

_open := {["fail", "anyone", {fixture.queue_arn}]}

_own_rules := "arn:aws:events:us-east-1:111122223333:rule/*"

test_the_installers_policy_passes if fixture.passes(_checks([
	fixture.trusting(["events.amazonaws.com", "sqs.amazonaws.com"], "sqs:SendMessage"),
	object.union(fixture.deny("sqs:*", {"Bool": {"aws:SecureTransport": false}}), {"Principal": "*"}),
]))

test_no_queue_passes if {
	fixture.passes(rule.checks) with input as json.remove(fixture.cluster({}), ["cluster/queue"])
}

test_no_policy_passes if fixture.passes(_with_attributes({"value": {"policy": ""}}))

test_conditions_that_do_not_limit[name] if {
	some name, condition in {
		"none": {},
		"TLS": {"Bool": {"aws:SecureTransport": true}},
		"if exists": {"ArnLikeIfExists": {"aws:SourceArn": _own_rules}},
		"for all values": {"ForAllValues:StringEquals": {"aws:SourceAccount": "111122223333"}},
		"any account's rule": {"ArnLike": {"aws:SourceArn": "arn:aws:events:us-east-1:*:rule/karpenter-*"}},
		"the queue's own account": {"StringEquals": {"aws:ResourceAccount": "111122223333"}},
		"every address": {"IpAddress": {"aws:SourceIp": "0.0.0.0/0"}},
	}
	fixture.brief(_checks([_anyone(condition)])) == _open
}

test_conditions_that_limit[name] if {
	some name, condition in {
		"own rules": {"ArnLike": {"aws:SourceArn": _own_rules}},
		"source account": {"StringEquals": {"aws:SourceAccount": "111122223333"}},
		"account": {"StringEquals": {"aws:PrincipalAccount": "111122223333"}},
		"organization": {"StringEquals": {"aws:PrincipalOrgID": "o-abcdefghij"}},
		"service": {"StringEquals": {"aws:PrincipalServiceName": "events.amazonaws.com"}},
		"endpoint": {"StringEquals": {"aws:SourceVpce": "vpce-1a2b3c4d"}},
		"addresses": {"IpAddress": {"aws:SourceIp": "203.0.113.0/24"}},
	}
	fixture.passes(_checks([_anyone(condition)]))
}

test_a_deny_takes_it_back if {
	deny := object.union(_anyone({"ArnNotLike": {"aws:SourceArn": _own_rules}}), {"Effect": "Deny"})
	fixture.passes(_checks([_anyone({}), deny]))
}

test_a_statement_for_another_queue_passes if {
	fixture.passes(_checks([object.union(_anyone({}), {"Resource": "arn:aws:sqs:us-east-1:111122223333:other"})]))
}

test_unsigned_requests_depend_on_encryption if {
	condition := {"ArnLikeIfExists": {"aws:PrincipalArn": fixture.controller_arn}, "Null": {"aws:SourceArn": true}}
	finding := fixture.only(_checks([_anyone(condition)]))
	finding.status == "unknown"
	contains(finding.message, "unsigned")
}

test_a_key_may_keep_senders_out if {
	policy := fixture.document([_anyone({})])
	fixture.only(_with_attributes({"value": {"policy": policy, "kmsKey": "alias/own"}})).status == "unknown"
	fixture.passes(_with_attributes({"value": {"policy": policy, "kmsKey": "alias/aws/sqs"}}))
}

test_unread_is_unknown if {
	fixture.only(_with_attributes(fixture.unread)).status == "unknown"
	fixture.only(_with_attributes({"value": {"policy": "{"}})).status == "unknown"
}

test_a_service_that_sends_for_any_account if {
	topics := fixture.trusting(["events.amazonaws.com", "sns.amazonaws.com"], "sqs:SendMessage")
	finding := fixture.only(_checks([topics]))
	[finding.status, finding.cause, finding.severity] == ["fail", "service:sns.amazonaws.com", "medium"]
	fixture.passes(_checks([object.union(topics, {"Condition": {"StringEquals": {"aws:SourceAccount": "111122223333"}}})]))
}

test_any_account_takes_the_messages if {
	reading := object.union(_anyone({}), {"Action": ["sqs:ReceiveMessage", "sqs:DeleteMessage"]})
	fixture.brief(_checks([reading])) == {["fail", "readers", {fixture.queue_arn}]}
	fixture.brief(_checks([object.union(reading, {"Action": "sqs:*"})])) == _open
	fixture.passes(_checks([object.union(reading, {"Condition": {"StringEquals": {"aws:PrincipalAccount": "111122223333"}}})]))
}
