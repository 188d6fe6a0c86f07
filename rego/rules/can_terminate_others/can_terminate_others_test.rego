package rules.can_terminate_others_test

import data.lib.fixture
import data.rules.can_terminate_others as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_neighbour(name, region) := {"name": name, "region": region, "nodes": fixture.found([fixture.node("i-9", {
	"kubernetes.io/cluster/prod": null,
	concat("", ["kubernetes.io/cluster/", name]): "owned",
	"eks:eks-cluster-name": name,
})])}

_when(condition, neighbours) := {
	"statements": {"Terminate": fixture.allow("ec2:TerminateInstances", "*", condition)},
	"neighbours": neighbours,
}

test_no_condition_reaches_everything if {
	finding := fixture.only(_checks(_when({}, [])))
	[finding.cause, finding.message] == ["identity:allow:", "The controller can terminate any instance."]
}

_on_team(teams) := _when({"StringEquals": {"aws:ResourceTag/team": teams}}, [])

test_what_a_deny_leaves_is_shown if {
	fence := fixture.deny("ec2:TerminateInstances", {"StringEquals": {"aws:ResourceTag/team": "a"}})
	finding := fixture.only(_checks(object.union(_on_team(["a", "b"]), {"statements": {"Fence": fence}})))
	finding.message == "The controller can terminate any instance with team=b."
	contains(finding.remedy, "karpaudit fix --replace")
}

test_another_value_is_another_cause if {
	fixture.only(_checks(_on_team(["a", "b"]))).cause == fixture.only(_checks(_on_team(["b", "a"]))).cause
	fixture.only(_checks(_on_team(["a", "b"]))).cause != fixture.only(_checks(_on_team(["a", "c"]))).cause
}

test_pool_tag_with_a_users_cluster_tag_is_quiet if {
	fixture.passes(_checks(_when(
		{"StringEquals": {"aws:ResourceTag/ClusterName": "prod"}, "Null": {"aws:ResourceTag/karpenter.sh/nodepool": "false"}},
		[],
	)))
}

test_claim_tag_with_the_cluster_tag_is_quiet if {
	tags := {"aws:ResourceTag/kubernetes.io/cluster/prod": "owned", "aws:ResourceTag/karpenter.sh/nodeclaim": "*"}
	fixture.passes(_checks(_when({"StringLike": tags}, [])))
}

test_pool_tag_alone_reaches_other_clusters if {
	checks := _checks(_when({"StringLike": {"aws:ResourceTag/karpenter.sh/nodepool": "*"}}, [_neighbour("dev", "us-east-1")]))
	fixture.brief(checks) == {["fail", "identity:allow:aws:resourcetag/karpenter.sh/nodepool", {"i-9"}]}
}

test_cluster_tag_alone_reaches_node_groups if {
	finding := fixture.only(_checks(_when({"StringLike": {"aws:ResourceTag/kubernetes.io/cluster/prod": "*"}}, [])))
	finding.message == "The controller can terminate any instance with the tag kubernetes.io/cluster/prod and its cluster's node groups."
	finding.resources == set()
}

test_namesake_in_another_region_is_reached_without_a_region if {
	fixture.only(_checks({"neighbours": [_neighbour("prod", "eu-west-1")]})).resources == {"i-9"}
}

test_neighbour_with_a_similar_name_is_quiet if fixture.passes(_checks({"neighbours": [_neighbour("prod-2", "us-east-1")]}))

test_deny_that_narrows_a_broad_allow_is_quiet if {
	fixture.passes(_checks({"statements": {
		"Terminate": fixture.allow("ec2:TerminateInstances", "*", {}),
		"Fence": fixture.deny("ec2:TerminateInstances", {"StringNotEquals": {"aws:ResourceTag/eks:eks-cluster-name": "prod"}}),
		"PoolFence": fixture.deny("ec2:TerminateInstances", {"Null": {"aws:ResourceTag/karpenter.sh/nodepool": "true"}}),
	}}))
}

test_pool_name_is_no_scope if {
	finding := fixture.only(_checks(_when({"StringEquals": {"aws:ResourceTag/karpenter.sh/nodepool": "general"}}, [])))
	contains(finding.message, "any other Karpenter cluster")
}

test_named_cluster_need_have_no_nodes if {
	finding := fixture.only(_checks(_when({"StringEquals": {"aws:ResourceTag/kubernetes.io/cluster/dev": "owned"}}, [])))
	endswith(finding.message, "the nodes of another cluster that the policy names.")
}

test_open_in_another_region if {
	elsewhere := fixture.allow("ec2:TerminateInstances", "arn:aws:ec2:eu-west-1:*:instance/*", {})
	finding := fixture.only(_checks({"statements": {"Elsewhere": elsewhere}, "account": {"regions": ["eu-west-1", "us-east-1"]}}))
	finding.message == "The controller can terminate any instance in eu-west-1 and untagged instances in other regions."
}

test_scope_by_instance_profile_is_quiet if fixture.passes(_checks(_when({"ArnEquals": {"ec2:InstanceProfile": fixture.profile_arn}}, [])))

test_unread_instances_are_no_pass if fixture.only(_checks({"cluster": {"nodes": fixture.unread}})).status == "unknown"
