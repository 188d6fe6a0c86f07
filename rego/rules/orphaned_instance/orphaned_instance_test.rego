package rules.orphaned_instance_test

import data.lib.fixture
import data.rules.orphaned_instance as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_cluster_and_controller_are_gone if {
	checks := _checks({"cluster": {"eks": fixture.absent, "controller": fixture.absent}})
	fixture.brief(checks) == {["fail", "", {"i-1"}]}
	contains(fixture.only(checks).message, "2 Karpenter nodes")
}

test_cluster_off_eks_is_quiet if fixture.passes(_checks({"cluster": {"eks": fixture.absent}}))

test_unread_cluster_is_not_a_missing_one if {
	fixture.only(_checks({"cluster": {"eks": fixture.unread, "controller": fixture.absent}})).status == "unknown"
}
