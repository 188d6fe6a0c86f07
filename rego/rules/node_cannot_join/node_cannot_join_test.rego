package rules.node_cannot_join_test

import data.lib.fixture
import data.rules.node_cannot_join as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_entry(mode, entry) := _checks({"cluster": {"eks": {"value": {
	"authenticationMode": mode,
	"accessEntries": {fixture.node_role_arn: entry},
}}}})

test_registry_rights_are_gone if {
	finding := fixture.only(_checks({"node_statements": {"Registry": null}}))
	finding.role == fixture.node_role_arn
	finding.remedy == "Attach arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly to the role."
}

test_right_to_describe_only_another_cluster if {
	elsewhere := fixture.deny("eks:DescribeCluster", {})
	statements := {"Here": object.union(elsewhere, {"Resource": "arn:aws:eks:*:*:cluster/prod"}), "NoAuth": fixture.deny("eks-auth:*", {})}
	contains(fixture.only(_checks({"node_statements": statements})).message, "cannot call eks:DescribeCluster")
}

test_registry_rights_in_this_account_alone_are_unknown if {
	mirror := fixture.allow("ecr:*", "arn:aws:ecr:us-east-1:111122223333:repository/mirror/*", {})
	statements := {"Registry": mirror, "Token": fixture.allow("ecr:GetAuth*", "*", {})}
	finding := fixture.only(_checks({"node_statements": statements}))
	[finding.status, finding.severity] == ["unknown", "low"]
	fixture.only(_checks({"node_statements": statements, "nodes": []})).severity == "critical"
}

test_usual_service_principal_in_china_is_quiet if fixture.passes(_checks({"account": {"partition": "aws-cn"}}))

_in_china(service) := _checks({"account": {"partition": "aws-cn"}, "node_trust": fixture.trusting(service, "sts:AssumeRole")})

test_either_service_principal_does_in_china if {
	fixture.passes(_in_china("ec2.amazonaws.com"))
	fixture.passes(_in_china("ec2.amazonaws.com.cn"))
	finding := fixture.only(_in_china("eks.amazonaws.com"))
	finding.remedy == "In the role's trust policy, allow sts:AssumeRole for the service ec2.amazonaws.com.cn."
}

test_no_access_entry_in_api_mode if fixture.only(_entry("API", fixture.absent)).cause == "access-entry"

test_access_entry_of_the_wrong_type if {
	contains(fixture.only(_entry("API_AND_CONFIG_MAP", fixture.found("STANDARD"))).message, "type STANDARD, not EC2_LINUX")
}

test_aws_auth_is_quiet if fixture.passes(_entry("API_AND_CONFIG_MAP", fixture.absent))

test_unread_access_entry_is_unknown if fixture.only(_entry("API", fixture.unread)).status == "unknown"

test_cluster_off_eks_needs_no_eks_rights if {
	fixture.passes(_checks({"node_statements": {"Registry": null}, "cluster": {"eks": fixture.absent}}))
}

test_worker_rights_are_gone if {
	fixture.only(_checks({"node_statements": {"Worker": fixture.allow("ec2:Describe*", "*", {})}})).evidence.actions == {"eks:DescribeCluster"}
}

test_minimal_worker_rights_are_quiet if {
	fixture.passes(_checks({"node_statements": {"Worker": fixture.allow(["ec2:Describe*", "eks-auth:*"], "*", {})}}))
}

test_profile_was_emptied if {
	checks := _checks({"account": {"instanceProfiles": {fixture.profile_arn: {"value": {"role": ""}}}}})
	fixture.brief(checks) == {["fail", "profile", {"i-1"}]}
	contains(fixture.only(checks).message, "of 2 nodes")
}

test_imdsv2_guard_is_settled_by_the_nodes if {
	fixture.passes(_checks({"node_statements": {"Guard": fixture.deny("*", {"NumericLessThan": {"ec2:RoleDelivery": "2.0"}})}}))
}

test_denied_cluster_lookup_is_no_failure_while_an_unread_policy_may_replace_it if {
	checks := _checks({
		"node_statements": {"NoLookup": fixture.deny("eks:DescribeCluster", {})},
		"account": {"roles": {fixture.node_role_arn: {"value": {"attached": fixture.unread}}}},
	})
	{result.status | some result in checks} == {"unknown"}
}
