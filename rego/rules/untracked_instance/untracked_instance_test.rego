package rules.untracked_instance_test

import data.lib.fixture
import data.rules.untracked_instance as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_beta := fixture.node("i-1", {"eks:eks-cluster-name": null, "karpenter.sh/managed-by": "prod"})

test_missing_class_tag if {
	checks := _checks({"nodes": [fixture.node("i-1", {}), fixture.node("i-2", {"karpenter.k8s.aws/ec2nodeclass": null})]})
	fixture.brief(checks) == {["fail", "karpenter.k8s.aws/ec2nodeclass", {"i-2"}]}
	contains(fixture.only(checks).remedy, "may terminate")
}

test_old_node_under_a_new_controller if {
	fixture.brief(_checks({"nodes": [_beta]})) == {["fail", "eks:eks-cluster-name", {"i-1"}]}
}

test_upgrade_retags_old_nodes if {
	fixture.passes(_checks({"nodes": [_beta], "version": "1.14", "cluster": {"trail": {"userAgent": "karpenter.sh-0.37.0"}}}))
}

test_ownership_tag_is_not_listed_by_from_1_1 if {
	fixture.passes(_checks({"nodes": [fixture.node("i-1", {"kubernetes.io/cluster/prod": null})]}))
}
