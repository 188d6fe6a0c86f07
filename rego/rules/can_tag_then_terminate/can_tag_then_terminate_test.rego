package rules.can_tag_then_terminate_test

import data.lib.fixture
import data.rules.can_tag_then_terminate as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

_messages(statements) := {result.message | some result in _checks({"statements": statements}); result.status == "fail"}

_instances := "arn:aws:ec2:*:*:instance/*"

_both_keys := "karpenter.sh/nodepool and kubernetes.io/cluster/prod"

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_open_tagging if _messages({"Open": fixture.allow("ec2:CreateTags", "*", {})}) == {
	sprintf("The controller can add %s to any instance, which would let it terminate them.", [_both_keys]),
	sprintf("The controller can add %s to any launch template, which would let it delete them.", [_both_keys]),
}

test_request_tags_without_create_action if {
	finding := fixture.only(_checks({"statements": {"TagAtLaunch": fixture.allow("ec2:CreateTags", _instances, fixture.owned("Request"))}}))
	finding.evidence.statements[0].sid == "TagAtLaunch"
	finding.cause == "identity:allow:aws:requesttag/karpenter.sh/nodepool"
}

test_harmless_keys_are_quiet if {
	harmless := fixture.allow("ec2:CreateTags", "*", {"ForAllValues:StringEquals": {"aws:TagKeys": ["Name"]}})
	fixture.passes(_checks({"statements": {"Open": harmless}}))
}

test_is_judged_beside_a_smaller_direct_reach if _messages({
	"Open": fixture.allow("ec2:CreateTags", _instances, {}),
	"Terminate": fixture.allow("ec2:TerminateInstances", "*", {"StringLike": {"aws:ResourceTag/team": "*"}}),
}) == {"The controller can add team to any instance, which would let it terminate them."}

test_tags_that_open_nothing_are_quiet if fixture.passes(_checks({"statements": {
	"Open": fixture.allow("ec2:*", "*", {}),
	"Terminate": null,
	"DeleteTemplates": null,
}}))

test_profiles if _messages({
	"Profiles": fixture.allow("iam:TagInstanceProfile", "*", {}),
	"DeleteProfiles": fixture.allow("iam:DeleteInstanceProfile", "*", fixture.owned("Resource")),
}) == {sprintf("The controller can add %s to any instance profile, which would let it empty or delete them.", [_both_keys])}

test_unread_policy_is_no_pass if {
	checks := _checks({"account": {"roles": {fixture.controller_arn: {"value": {"inline": {"state": "", "value": []}}}}}})
	fixture.brief(checks) == {["unknown", "identity:unread:", set()]}
}
