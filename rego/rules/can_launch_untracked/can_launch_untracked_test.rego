package rules.can_launch_untracked_test

import data.lib.fixture
import data.rules.can_launch_untracked as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

_with(action, resource, condition) := _checks({"statements": {"Extra": fixture.allow(action, resource, condition)}})

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_no_tags if contains(fixture.only(_with(["ec2:RunInstances", "ec2:CreateFleet"], "*", {})).message, "with no tags")

test_the_clusters_tag_alone if {
	finding := fixture.only(_with("ec2:RunInstances", "*", {"StringEquals": {"aws:RequestTag/kubernetes.io/cluster/prod": "owned"}}))
	contains(finding.message, "no tag but kubernetes.io/cluster/prod=owned")
}

test_a_grant_meant_for_templates_is_quiet if fixture.passes(_with("ec2:RunInstances", "*", fixture.owned("Resource")))

test_a_role_is_never_an_instance_profile if {
	fixture.passes(_with("ec2:RunInstances", "*", {"ArnEquals": {"ec2:InstanceProfile": fixture.node_role_arn}}))
}

test_unread_policy_is_unknown if {
	checks := _checks({"account": {"roles": {fixture.controller_arn: {"value": {"inline": {"state": "", "value": []}}}}}})
	fixture.brief(checks) == {["unknown", "identity:unread:", set()]}
}
