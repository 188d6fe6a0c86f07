package rules.cannot_launch_test

import data.lib.fixture
import data.rules.cannot_launch as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_launches := ["ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances"]

_named_pools := {"Create": fixture.allow(_launches, "*", {"StringEquals": {"aws:RequestTag/karpenter.sh/nodepool": "general"}})}

_no_spot := {"NoSpot": object.union(fixture.deny("ec2:RunInstances", {}), {"Resource": "arn:aws:ec2:*:*:spot-instances-request/*"})}

test_tagging_on_create_is_part_of_a_launch if {
	fixture.only(_checks({"statements": {"TagAtLaunch": null, "TagLater": null}})).evidence.actions == {"ec2:CreateTags"}
}

test_one_cause_is_one_finding if {
	old := fixture.allow(_launches, "*", {"StringLike": {"aws:RequestTag/karpenter.sh/provisioner-name": "*"}})
	finding := fixture.only(_checks({"statements": {"Create": old}}))
	finding.cause == "identity:allow:aws:requesttag/karpenter.sh/provisioner-name"
}

test_validation_sends_an_empty_pool if {
	finding := fixture.only(_checks({"statements": _named_pools}))
	contains(finding.message, "validate its node classes")
	contains(concat("", finding.evidence.hints), "empty pool name")
}

test_named_pools_are_quiet_before_validation if fixture.passes(_checks({"statements": _named_pools, "version": "1.2"}))

test_shared_subnet_is_in_its_owners_account if {
	shared := [{"arn": "arn:aws:ec2:us-east-1:444455556666:subnet/subnet-9"}]
	checks := _checks({"cluster": {"subnets": {"value": shared}}})
	{id | some finding in checks; some id in finding.resources} == {"subnet-9"}
}

test_spot_counts_only_where_it_is_used if {
	fixture.passes(_checks({"statements": _no_spot}))
	spot := object.union(fixture.node("i-1", {}), {"spot": true})
	contains(fixture.only(_checks({"statements": _no_spot, "nodes": [spot]})).message, "launch spot nodes")
}

test_launch_is_judged_with_the_nodes_own_settings if {
	guard := object.union(
		fixture.deny("ec2:RunInstances", {"StringNotEquals": {"ec2:MetadataHttpTokens": "required"}}),
		{"Resource": "arn:aws:ec2:*:*:instance/*"},
	)
	fixture.passes(_checks({"statements": {"Guard": guard}}))
}

test_unread_subnets_are_no_pass if fixture.only(_checks({"cluster": {"subnets": fixture.unread}})).status == "unknown"

test_spot_is_judged_where_tags_leave_the_version_open if {
	beta := object.union(fixture.node("i-1", {"eks:eks-cluster-name": null, "karpenter.sh/managed-by": "prod"}), {"spot": true})
	no_traces := {"trail": {"userAgent": ""}, "launchTemplates": {"value": []}, "instanceProfiles": {"value": []}}
	contains(fixture.only(_checks({"statements": _no_spot, "nodes": [beta], "cluster": no_traces})).message, "0.32+ cannot launch spot")
}

test_tagging_standard_names_the_pool_and_the_tag if {
	untagged := fixture.deny("ec2:RunInstances", {"Null": {"aws:RequestTag/team": "true"}})
	standard := object.union(untagged, {"Resource": "arn:*:*:*:*:instance/*"})
	nodes := [fixture.node("i-1", {"team": "a"}), fixture.node("i-2", {"karpenter.sh/nodepool": "gpu"})]
	finding := fixture.only(_checks({"statements": {"Standard": standard}, "nodes": nodes, "cluster": {"launchTemplates": {"value": []}}}))
	contains(finding.message, "in the pool gpu")
	contains(finding.remedy, "Set the tag team in the node class's spec.tags")
}

test_only_validation_runs_instances_directly if {
	indirect := {"Indirect": fixture.deny("ec2:RunInstances", {"Bool": {"aws:ViaAWSService": "false"}})}
	fixture.passes(_checks({"statements": indirect, "version": "1.2"}))
	contains(fixture.only(_checks({"statements": indirect})).message, "validate")
}

_forbidding_patch_tag := {"Patching": fixture.deny("ec2:CreateTags", {"Null": {"aws:RequestTag/patch": "false"}})}

_patched := [fixture.node("i-1", {"patch": "a"})]

test_tag_seen_only_on_instances_is_no_certain_cause if {
	checks := _checks({"statements": _forbidding_patch_tag, "nodes": _patched, "cluster": {"launchTemplates": {"value": []}}})
	fixture.brief(checks) == {["unknown", "identity:allow:aws:requesttag/patch", set()]}
}

test_tag_on_the_launch_template_is_a_certain_cause if {
	checks := _checks({"statements": _forbidding_patch_tag, "nodes": _patched})
	fixture.brief(checks) == {["fail", "identity:deny:aws:requesttag/patch", set()]}
}
