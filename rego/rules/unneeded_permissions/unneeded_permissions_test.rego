package rules.unneeded_permissions_test

import data.lib.fixture
import data.rules.unneeded_permissions as rule

_checks(changes) := result if {
	narrow := {"statements": {"Read": null, "Profiles": null, "Queue": null}}
	result := rule.checks with input as fixture.cluster(object.union(narrow, changes))
}

_with(action, resource, condition) := _checks({"statements": {"Extra": fixture.allow(action, resource, condition)}})

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_names_the_entries if {
	finding := fixture.only(_with(["route53:List*", "ec2:DescribeVpcs", "ec2:DescribeImages"], "*", {}))
	finding.evidence.actions == {"route53:List*", "ec2:DescribeVpcs"}
}

test_an_added_action_is_a_new_finding if {
	fixture.only(_with("ec2:DescribeVpcs", "*", {})).cause != fixture.only(_with(["ec2:DescribeVpcs", "s3:ListBucket"], "*", {})).cause
}

test_what_another_rule_reports_is_left_out if fixture.passes(_with("ec2:StopInstances", "*", {}))

test_a_disk_key_is_quiet if {
	fixture.passes(_with(["kms:GenerateDataKey*", "kms:CreateGrant"], "arn:aws:kms:us-east-1:111122223333:key/1234", {}))
}

test_a_deny_takes_it_back if fixture.passes(_checks({"statements": {
	"Extra": fixture.allow("route53:List*", "*", {}),
	"Fence": fixture.deny("route53:*", {}),
}}))

test_a_later_versions_call_counts_only_where_that_version_is_ruled_out if {
	later := {"statements": {"Extra": fixture.allow("ec2:DescribeInstanceStatus", "*", {})}}
	fixture.only(_checks(object.union(later, {"version": "1.0"}))).status == "fail"
	fixture.passes(_checks(object.union(later, {"cluster": {"trail": {"userAgent": ""}}})))
}

test_unread_policy_is_unknown if {
	checks := _checks({"account": {"roles": {fixture.controller_arn: {"value": {"inline": {"state": "", "value": []}}}}}})
	fixture.brief(checks) == {["unknown", "identity:unread:", set()]}
}
