package rules.cannot_terminate_new_node_test

import data.lib.fixture
import data.rules.cannot_terminate_new_node as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_when(condition) := {"statements": {"Terminate": fixture.allow("ec2:TerminateInstances", "*", condition)}}

_team := _when({"StringEquals": {"aws:ResourceTag/team": "data"}})

test_name_arrives_too_late if {
	checks := _checks(_when({"StringLike": {"aws:ResourceTag/Name": "*.internal"}}))
	fixture.brief(checks) == {["fail", "identity:allow:aws:resourcetag/name", set()]}
	contains(concat("", fixture.only(checks).evidence.hints), "only once a node has joined")
}

test_name_set_by_the_node_class_is_there_from_launch if {
	changes := object.union(_when({"StringEquals": {"aws:ResourceTag/Name": "worker"}}), {"nodes": [
		fixture.node("i-1", {"Name": "worker"}),
		fixture.node("i-2", {"Name": "worker"}),
	]})
	fixture.passes(_checks(changes))
}

test_next_node_inherits_its_pools_user_tags if {
	fixture.passes(_checks(object.union(_team, {"nodes": [fixture.node("i-1", {"team": "data"})]})))
}

test_tag_on_every_node_and_not_on_the_template_is_unknown if {
	template := {"arn": "arn:aws:ec2:us-east-1:111122223333:launch-template/lt-1", "tags": fixture.launch_tags}
	changes := {"nodes": [fixture.node("i-1", {"team": "data"})], "cluster": {"launchTemplates": {"value": [template]}}}
	fixture.brief(_checks(object.union(_team, changes))) == {["unknown", "identity:allow:aws:resourcetag/team", set()]}
}

test_cause_that_strands_live_nodes_is_neither_repeated_nor_passed if count(_checks(_team)) == 0

test_user_tag_is_no_failure_with_no_node_to_learn_from if fixture.passes(_checks(object.union(_team, {"nodes": []})))

test_upgrade_changes_the_tags if {
	managed := {"eks:eks-cluster-name": null, "karpenter.sh/managed-by": "prod"}
	changes := object.union(_when({"StringEquals": {"aws:ResourceTag/karpenter.sh/managed-by": "prod"}}), {
		"nodes": [fixture.node("i-1", managed)],
		"version": "1.0",
	})
	fixture.brief(_checks(changes)) == {["fail", "identity:allow:aws:resourcetag/karpenter.sh/managed-by", set()]}
}

test_unread_nodes_do_not_make_an_old_cause_new if {
	checks := _checks({"statements": {"Terminate": null}, "cluster": {"nodes": fixture.unread}})
	fixture.brief(checks) == {["unknown", "unread:the nodes", set()]}
}
