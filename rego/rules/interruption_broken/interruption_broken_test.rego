package rules.interruption_broken_test

import data.lib.fixture
import data.rules.interruption_broken as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_queue(changes) := _checks({"cluster": {"queue": {"value": changes}}})

_one_rule(pattern, enabled) := _queue({"rules": {"value": [{"arn": "rule/one", "enabled": enabled, "pattern": pattern}]}})

test_no_queue_at_all_is_fine if {
	fixture.passes(_checks({"statements": {"Queue": null}, "cluster": {"queue": fixture.absent}}))
}

test_queue_is_missing if fixture.only(_queue({"attributes": fixture.absent})).cause == "queue"

test_controller_may_not_read_it if {
	finding := fixture.only(_checks({"statements": {"Queue": null}}))
	finding.evidence.actions == {"sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"}
	finding.curable
}

test_rule_is_missing if {
	message := fixture.only(_one_rule(`{"source": ["aws.ec2"]}`, true)).message
	message == "No enabled EventBridge rule sends AWS Health Event to the queue prod."
}

test_disabled_rule_carries_nothing if fixture.only(_one_rule(`{}`, false)).cause == "rules"

test_one_rule_may_carry_everything if fixture.passes(_one_rule(`{"source": ["aws.ec2", "aws.health"]}`, true))

test_pattern_that_is_not_understood_is_unknown if {
	fixture.only(_one_rule(`{"source": [{"newer-operator": "aws."}]}`, true)).status == "unknown"
}

test_queue_is_closed_to_eventbridge if {
	fixture.only(_queue({"attributes": {"value": {"policy": ""}}})).message == "EventBridge cannot send to the queue prod."
}

test_queue_is_under_the_aws_managed_key if {
	fixture.only(_queue({"attributes": {"value": {"kmsKey": "alias/aws/sqs"}}})).cause == "key"
}

test_queue_that_nothing_feeds_is_low if {
	fixture.only(_queue({"attributes": fixture.absent, "rules": {"value": []}})).severity == "low"
}

test_rule_for_another_account_carries_nothing if fixture.only(_one_rule(`{"account": ["444455556666"]}`, true)).cause == "rules"

test_anything_but_is_understood if fixture.passes(_one_rule(`{"source": [{"anything-but": "aws.s3"}]}`, true))

_pattern(types) := json.marshal({"detail-type": types})

_on_demand_types := ["AWS Health Event", "EC2 Instance State-change Notification"]

_with_spot_node(pattern) := _checks({
	"nodes": [object.union(fixture.node("i-1", {}), {"spot": true})],
	"cluster": {"queue": {"value": {"rules": {"value": [{"arn": "rule/one", "enabled": true, "pattern": pattern}]}}}},
})

test_on_demand_nodes_need_no_spot_events if fixture.passes(_one_rule(_pattern(_on_demand_types), true))

test_spot_nodes_need_the_warning if {
	message := fixture.only(_with_spot_node(_pattern(_on_demand_types))).message
	message == "No enabled EventBridge rule sends EC2 Spot Instance Interruption Warning to the queue prod."
}

test_spot_nodes_need_no_rebalance_recommendation if {
	fixture.passes(_with_spot_node(_pattern(array.concat(_on_demand_types, ["EC2 Spot Instance Interruption Warning"]))))
}

_health_or(detail) := _one_rule(json.marshal({"$or": [{"source": ["aws.health"]}, {"detail": detail}]}), true)

test_filter_on_the_states_that_karpenter_acts_on if fixture.passes(_health_or({"state": ["stopping", "terminated"]}))

test_filter_that_drops_stopped_instances if {
	contains(fixture.only(_health_or({"state": ["terminated"]})).message, "Notification (stopping or stopped) to")
}

test_filter_on_an_instance_is_unknown if fixture.only(_health_or({"instance-id": ["i-1"]})).status == "unknown"

test_health_events_of_another_service if {
	pattern := `{"$or": [{"source": ["aws.ec2"]}, {"detail": {"service": ["RDS"]}}]}`
	contains(fixture.only(_one_rule(pattern, true)).message, "sends AWS Health Event to")
}

test_denied_queue_is_critical_where_the_controller_exits if {
	deny := {"NoUrl": fixture.deny("sqs:GetQueueUrl", {})}
	fixture.only(_checks({"statements": deny, "version": "1.3.0"})).severity == "critical"
	fixture.only(_checks({"statements": deny, "version": "1.4.0"})).severity == "medium"
}

test_missing_queue_is_critical_where_the_controller_exits if {
	missing := {"queue": {"value": {"attributes": fixture.absent}}}
	fixture.only(_checks({"cluster": missing, "version": "0.33.0"})).severity == "critical"
	fixture.only(_checks({"cluster": missing, "version": "1.4.0"})).severity == "medium"
}

_sender := "arn:aws:iam::111122223333:role/sender"

_send := {"Send": fixture.allow("sqs:SendMessage", fixture.queue_arn, {})}

_trusts_events := fixture.trusting("events.amazonaws.com", "sts:AssumeRole")

_with_targets(targets, attributes, role) := _checks({
	"account": {"roles": {_sender: role}},
	"cluster": {"queue": {"value": {"attributes": {"value": attributes}, "rules": {"value": [{
		"arn": "rule/one", "enabled": true, "pattern": `{"source": [{"prefix": "aws."}]}`,
		"targets": targets,
	}]}}}},
})

_through(role, attributes) := _with_targets(fixture.found([{"role": _sender}]), attributes, role)

test_role_stands_in_for_the_queue_policy_and_may_use_the_aws_managed_key if {
	fixture.passes(_through(fixture.role(_trusts_events, _send), {"policy": "", "kmsKey": "alias/aws/sqs"}))
}

test_queue_policy_does_not_stand_in_for_the_role if {
	finding := fixture.only(_through(fixture.role(_trusts_events, {"Other": fixture.allow("sns:*", "*", {})}), {}))
	[finding.status, finding.role, finding.curable] == ["fail", _sender, true]
}

test_role_does_not_trust_eventbridge if {
	role := fixture.role(fixture.trusting("scheduler.amazonaws.com", "sts:AssumeRole"), _send)
	startswith(fixture.only(_through(role, {})).message, "EventBridge cannot assume sender")
}

test_role_trusts_another_rule if {
	trust := object.union(_trusts_events, {"Condition": {"StringEquals": {"aws:SourceArn": "rule/two"}}})
	fixture.only(_through(fixture.role(trust, _send), {})).status == "fail"
}

test_queue_policy_denies_the_role if {
	policy := fixture.document([object.union(fixture.deny("sqs:SendMessage", {}), {"Principal": "*"})])
	fixture.only(_through(fixture.role(_trusts_events, _send), {"policy": policy})).cause == "resource:deny:"
}

test_role_is_gone if fixture.only(_through(fixture.absent, {})).cause == "target-role"

test_role_is_unread if {
	{status | some [status, _, _] in fixture.brief(_through(fixture.unread, {}))} == {"unknown"}
}

_with_inputs(inputs) := _with_targets(fixture.found([{"input": change} | some change in inputs]), {}, fixture.absent)

test_replaced_input_fails if fixture.brief(_with_inputs(["replaced"])) == {["fail", "target-input", {fixture.queue_arn}]}

test_route_that_may_work_makes_it_unknown if fixture.only(_with_inputs(["replaced", "rebuilt"])).status == "unknown"

test_one_working_route_is_enough if fixture.passes(_with_inputs(["replaced", ""]))

_refused := {"failures": [{"operation": "events:ListTargetsByRule", "error": "denied", "refusal": "not-granted"}]}

test_unread_targets_matter_only_behind_a_closed_queue if {
	fixture.passes(_with_targets(_refused, {}, fixture.absent))
	fixture.only(_with_targets(_refused, {"policy": ""}, fixture.absent)).status == "unknown"
}
