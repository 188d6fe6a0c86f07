package rules.node_over_privileged_test

import data.lib.fixture
import data.rules.node_over_privileged as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_controllers_rights_are_one_finding if {
	finding := fixture.only(_checks({"node_statements": {
		"Terminate": fixture.allow("ec2:TerminateInstances", "*", fixture.owned("Resource")),
		"Pass": fixture.allow("iam:PassRole", fixture.node_role_arn, {}),
	}}))
	finding.role == fixture.node_role_arn
	finding.evidence.actions == {"ec2:TerminateInstances", "iam:PassRole"}
}

test_reading_iam_is_quiet if {
	fixture.passes(_checks({"node_statements": {"Read": fixture.allow(["iam:Get*", "iam:List*"], "*", {})}}))
}

test_a_policy_that_aws_manages_is_detached_not_edited if {
	arn := "arn:aws:iam::aws:policy/AdministratorAccess"
	finding := fixture.only(_checks({"account": {
		"roles": {fixture.node_role_arn: {"value": {"attached": fixture.found([arn])}}},
		"policies": {arn: fixture.found({"name": "AdministratorAccess", "document": fixture.document([fixture.allow("*", "*", {})])})},
	}}))
	finding.remedy == "Detach AdministratorAccess, which AWS manages."
}
