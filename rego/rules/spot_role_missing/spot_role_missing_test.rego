package rules.spot_role_missing_test

import data.lib.fixture
import data.rules.spot_role_missing as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_missing := {"account": {"spotRole": "absent"}}

test_role_is_missing if fixture.brief(_checks(_missing)) == {["fail", "", set()]}

test_controller_that_may_create_it_is_quiet if {
	fixture.passes(_checks(object.union(_missing, {"statements": {"Link": fixture.allow("iam:CreateServiceLinkedRole", "*", {})}})))
}

test_unread_policy_is_no_failure if {
	roles := {fixture.controller_arn: {"value": {"attached": fixture.unread}}}
	fixture.brief(_checks({"account": {"spotRole": "absent", "roles": roles}})) == {["unknown", "", set()]}
}

test_unread_role_is_no_pass if {
	fixture.brief(_checks({"account": {"spotRole": ""}})) == {["unknown", "unread:the spot service-linked role", set()]}
}
