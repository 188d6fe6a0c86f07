package rules.cannot_read_test

import data.lib.fixture
import data.rules.cannot_read as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_denying(action, version) := _checks({"statements": {"No": fixture.deny(action, {})}, "version": version})

test_severity_follows_the_effect if {
	fixture.only(_denying("ec2:DescribeSubnets", "")).severity == "critical"
	fixture.only(_denying("pricing:GetProducts", "")).severity == "medium"
}

test_read_counts_from_the_version_that_makes_it if {
	fixture.passes(_denying("ec2:DescribeInstanceStatus", "1.11"))
	fixture.only(_denying("ec2:DescribeInstanceStatus", "1.12")).evidence.actions == {"ec2:DescribeInstanceStatus"}
}

test_read_of_some_patches_is_not_demanded_of_the_whole_minor if {
	fixture.passes(_denying("ec2:DescribeAvailabilityZones", "0.32"))
	fixture.only(_denying("ec2:DescribeAvailabilityZones", "0.32.1")).status == "fail"
}

test_optional_read_is_a_note_until_it_is_used if {
	checks := _denying("ec2:DescribePlacementGroups", "")
	fixture.passes(checks)
	some note in checks
	contains(note.message, "ec2:DescribePlacementGroups")

	placed := object.union(fixture.node("i-1", {}), {"placementGroup": "hpc"})
	fixture.only(_checks({"statements": {"No": fixture.deny("ec2:DescribePlacementGroups", {})}, "nodes": [placed]}))
}

test_cluster_off_eks_needs_no_eks_read if {
	fixture.passes(_checks({"statements": {"No": fixture.deny("eks:*", {})}, "cluster": {"eks": fixture.absent}}))
}

_parameters(arn) := _checks({"statements": {
	"Read": fixture.allow(["ec2:Describe*", "eks:*", "pricing:*"], "*", {}),
	"Images": fixture.allow("ssm:GetParameter", arn, {}),
}})

test_one_ami_family_is_quiet if fixture.passes(_parameters("arn:aws:ssm:*::parameter/aws/service/eks/optimized-ami/*/amazon-linux-2023/*"))

test_aws_parameters_are_in_no_account if {
	contains(fixture.only(_parameters("arn:aws:ssm:*:111122223333:parameter/aws/service/*")).message, "This does not apply if")
}

test_one_ami_family_under_an_unknown_condition_is_no_failure if {
	arn := "arn:aws:ssm:*::parameter/aws/service/eks/optimized-ami/*/amazon-linux-2023/*"
	checks := _checks({"statements": {
		"Read": fixture.allow(["ec2:Describe*", "eks:DescribeCluster", "pricing:GetProducts"], "*", {}),
		"Images": fixture.allow("ssm:GetParameter", arn, {"StringEquals": {"aws:SourceVpce": "vpce-1"}}),
	}})
	fixture.only(checks).status == "unknown"
}
