package rules.can_change_others_test

import data.lib.fixture
import data.rules.can_change_others as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(object.union({"statements": {"Profiles": null}}, changes))

_with(action, resource, condition) := _checks({"statements": {"Extra": fixture.allow(action, resource, condition)}})

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_any_template if {
	finding := fixture.only(_with("ec2:DeleteLaunchTemplate", "*", {}))
	startswith(finding.message, "The controller can call ec2:DeleteLaunchTemplate on any launch template, and so")
}

test_other_clusters_templates if {
	finding := fixture.only(_with("ec2:DeleteLaunchTemplate", "*", {"StringLike": {"aws:ResourceTag/karpenter.sh/nodepool": "*"}}))
	contains(finding.message, "any launch template with the tag karpenter.sh/nodepool")
}

test_retagging_one_type if {
	contains(fixture.only(_with("ec2:CreateTags", "arn:aws:ec2:*:*:subnet/*", {})).message, "ec2:CreateTags on any subnet,")
}

test_profiles_by_name if {
	fixture.passes(_with("iam:DeleteInstanceProfile", "arn:aws:iam::*:instance-profile/prod_*", {}))
	finding := fixture.only(_with("iam:DeleteInstanceProfile", "arn:aws:iam::*:instance-profile/team-*", {}))
	contains(finding.message, "any instance profile like instance-profile/team-*")
}

test_another_queue if {
	contains(fixture.only(_with("sqs:DeleteMessage", "arn:aws:sqs:us-east-1:111122223333:orders", {})).message, "the queue orders")
}

test_a_named_key_is_quiet if {
	fixture.passes(_with("kms:*", "arn:aws:kms:us-east-1:111122223333:key/1234", {}))
	fixture.only(_with("kms:*", "*", {})).status == "fail"
}

test_a_network_condition_is_unknown if {
	finding := fixture.only(_with("ec2:StopInstances", "*", {"StringEquals": {"aws:SourceVpc": "vpc-1"}}))
	[finding.status, finding.remedy] == ["unknown", "Give the value of aws:SourceVpc with --context KEY=VALUE, then scan again."]
}

test_unread_policy_is_unknown if {
	checks := _checks({"account": {"roles": {fixture.controller_arn: {"value": {"inline": {"state": "", "value": []}}}}}})
	fixture.brief(checks) == {["unknown", "identity:unread:", set()]}
}

test_actions_towards_one_end_are_one_finding_and_an_added_one_is_new if {
	two := fixture.only(_with(["iam:DeleteInstanceProfile", "iam:RemoveRoleFromInstanceProfile"], "*", {}))
	endswith(two.message, "iam:DeleteInstanceProfile and iam:RemoveRoleFromInstanceProfile on any instance profile.")
	two.cause != fixture.only(_with("iam:DeleteInstanceProfile", "*", {})).cause
}

test_work_for_another_cluster_of_the_same_role_is_its_own if {
	queue := "arn:aws:sqs:us-east-1:111122223333:events"
	cluster := fixture.cluster({"statements": {"Profiles": null, "Spoke": fixture.allow("sqs:DeleteMessage", queue, {})}})
	spoke := {"name": "spoke", "region": "us-east-1", "controller": fixture.controller_arn, "queue": queue, "node_roles": []}
	fixture.passes(rule.checks) with input as cluster with input.account.clusters as [spoke]

	stranger := object.union(spoke, {"controller": "arn:aws:iam::111122223333:role/other"})
	fixture.only(rule.checks).status == "fail" with input as cluster with input.account.clusters as [stranger]
}
