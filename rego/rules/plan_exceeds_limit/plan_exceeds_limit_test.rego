package rules.plan_exceeds_limit_test

import data.lib.fixture
import data.rules.plan_exceeds_limit as rule

_checks(write) := result if {
	usual := {"role": fixture.controller_arn, "name": "karpenter", "size": 100, "size_before": 0, "repeated_sid": ""}
	result := rule.checks with input as {"change": {"writes": [object.union(usual, write)]}}
}

test_managed_policy_one_character_too_long if {
	finding := fixture.only(_checks({"kind": "managed", "size": 6145}))
	finding.status == "fail"
	contains(finding.message, "karpenter would have 6,145 characters, and IAM allows at most 6,144.")
}

test_policies_at_their_limits_pass if {
	fixture.passes(_checks({"kind": "managed", "size": 6144}))
	fixture.passes(_checks({"kind": "inline", "size": 10240}))
}

test_quota_that_can_be_raised if {
	fixture.only(_checks({"kind": "attachments", "size": 11, "size_before": 10})).status == "unknown"
	fixture.passes(_checks({"kind": "attachments", "size": 12, "size_before": 11}))
	fixture.only(_checks({"kind": "attachments", "size": 26, "size_before": 25})).status == "fail"
}

test_repeated_sid if contains(fixture.only(_checks({"kind": "trust", "repeated_sid": "Pods"})).message, "Sid Pods")
