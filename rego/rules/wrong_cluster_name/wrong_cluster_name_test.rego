package rules.wrong_cluster_name_test

import data.lib.fixture
import data.rules.wrong_cluster_name as rule

_with_conflict(other_role) := object.union(fixture.cluster({}), {"cluster": {"name_conflicts": [{
	"role": fixture.controller_arn,
	"host": "staging",
	"name": "prod",
	"other_role": other_role,
}]}})

test_two_controllers_under_one_name_are_one_finding if {
	checks := rule.checks with input as _with_conflict("arn:aws:iam::111122223333:role/first")
	fixture.brief(checks) == {["fail", "prod", set()]}
	contains(fixture.only(checks).message, "as does that cluster's own (first)")
	contains(fixture.only(checks).remedy, "of the Karpenter in staging to staging")
}

test_a_name_that_no_other_controller_has_yet if {
	checks := rule.checks with input as _with_conflict("")
	contains(fixture.only(checks).message, "launches nodes into staging under the cluster name prod")
}

test_its_own_name_passes if fixture.passes(rule.checks) with input as fixture.cluster({})
