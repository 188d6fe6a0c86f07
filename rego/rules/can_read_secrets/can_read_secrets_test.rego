package rules.can_read_secrets_test

import data.lib.fixture
import data.rules.can_read_secrets as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(object.union({"statements": {"Read": null}}, changes))

_with(action, resource, condition) := _checks({"statements": {"Extra": fixture.allow(action, resource, condition)}})

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_any_parameter if {
	finding := fixture.only(_with("ssm:GetParameter", "arn:aws:ssm:*:*:parameter/*", {}))
	startswith(finding.message, "The controller can call ssm:GetParameter on any parameter,")
}

test_any_secret_and_any_object if count(fixture.brief(_with(["secretsmanager:Get*", "s3:GetObject"], "*", {}))) == 2

test_any_key_unless_through_ec2 if {
	startswith(fixture.only(_with("kms:Decrypt", "*", {})).message, "The controller can call kms:Decrypt on any key,")
	fixture.passes(_with(["kms:Decrypt", "kms:CreateGrant"], "*", {"StringLike": {"kms:ViaService": "ec2.*.amazonaws.com"}}))
}

test_named_folders_are_quiet if fixture.passes(_with(
	["ssm:GetParameter", "s3:GetObject"],
	["arn:aws:ssm:*:*:parameter/images/*", "arn:aws:ssm:*::parameter/*", "arn:aws:s3:::images/*"],
	{},
))

test_a_pattern_that_begins_with_a_wildcard_names_no_folder if {
	state := fixture.only(_with("s3:GetObject", "arn:aws:s3:::*/*.tfstate", {}))
	contains(state.message, "on any object that matches */*.tfstate,")
	fixture.only(_with("secretsmanager:GetSecretValue", "arn:aws:secretsmanager:*:*:secret:*password*", {})).status == "fail"
}

test_tagged_secrets_are_quiet if {
	fixture.passes(_with("secretsmanager:GetSecretValue", "*", {"StringEquals": {"aws:ResourceTag/for": "karpenter"}}))
}

test_unread_policy_is_unknown if {
	checks := _checks({"account": {"roles": {fixture.controller_arn: {"value": {"inline": {"state": "", "value": []}}}}}})
	fixture.brief(checks) == {["unknown", "identity:unread:", set()]}
}
