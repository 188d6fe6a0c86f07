package rules.can_pass_any_role_test

import data.lib.fixture
import data.rules.can_pass_any_role as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_any_role if {
	finding := fixture.only(_checks({"statements": {"Pass": fixture.allow("iam:PassRole", "*", {})}}))
	startswith(finding.remedy, "Narrow statement Pass of main. Allow iam:PassRole only on arn:aws:iam::111122223333:role/node.")
}

test_any_role_with_a_path if {
	fixture.only(_checks({"statements": {"More": fixture.allow("iam:PassRole", "arn:aws:iam::*:role/*/*", {})}})).status == "fail"
}

test_family_of_node_roles_is_quiet if {
	fixture.passes(_checks({"statements": {"Pass": fixture.allow("iam:PassRole", "arn:aws:iam::*:role/node*", {})}}))
}

test_any_role_for_another_service_is_quiet if {
	lambda := fixture.allow("iam:PassRole", "*", {"StringEquals": {"iam:PassedToService": "lambda.amazonaws.com"}})
	fixture.passes(_checks({"statements": {"Other": lambda}}))
}

_beside_edge(resource) := result if {
	edge := {"name": "edge", "region": "us-east-1", "controller": "", "queue": "", "node_roles": ["arn:aws:iam::111122223333:role/node-edge"]}
	cluster := fixture.cluster({"statements": {"More": fixture.allow("iam:PassRole", resource, {})}})
	result := rule.checks with input as cluster with input.account.clusters as [edge]
}

test_wildcard_that_takes_in_another_clusters_node_role if {
	contains(fixture.only(_beside_edge("arn:aws:iam::*:role/node*")).message, "with node-edge, and so join another cluster")
	fixture.passes(_beside_edge("arn:aws:iam::111122223333:role/node-edge"))
}
