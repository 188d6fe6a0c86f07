package rules.can_escalate_test

import data.lib.fixture
import data.rules.can_escalate as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

_with(action, resource, condition) := _checks({"statements": {"Extra": fixture.allow(action, resource, condition)}})

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_attaching_to_its_own_role if {
	finding := fixture.only(_with("iam:AttachRolePolicy", fixture.controller_arn, {}))
	finding.message == "The controller can call iam:AttachRolePolicy on its own role, and so attach an administrator's policy."
}

test_a_wildcard_is_one_finding if {
	finding := fixture.only(_with("*", "*", {}))
	object.subset(finding.evidence.actions, {"iam:PutRolePolicy", "sts:AssumeRole", "ssm:SendCommand", "eks:AssociateAccessPolicy"})
}

test_an_added_action_is_a_new_finding_and_keeps_the_first if {
	before := fixture.brief(_with("iam:AttachRolePolicy", "*", {}))
	after := fixture.brief(_with(["iam:PutRolePolicy", "iam:AttachRolePolicy"], "*", {}))
	[count(after), before & after] == [2, before]
}

test_a_named_role_is_quiet if {
	every action in ["sts:AssumeRole", "iam:AttachRolePolicy"] {
		fixture.passes(_with(action, "arn:aws:iam::111122223333:role/reports", {}))
	}
}

test_a_pattern_is_no_named_role if {
	every action in ["sts:AssumeRole", "iam:UpdateAssumeRolePolicy"] {
		every account in ["111122223333", "*"] {
			finding := fixture.only(_with(action, sprintf("arn:aws:iam::%s:role/Admin*", [account]), {}))
			contains(finding.message, "on any role that matches role/Admin*,")
		}
	}
}

test_widening_a_role_that_it_can_use if {
	every row in [["sts:AssumeRole", "app", "assume"], ["iam:PassRole", "app-*", "pass"]] {
		[action, name, verb] := row
		finding := fixture.only(_with([action, "iam:AttachRolePolicy"], sprintf("arn:aws:iam::111122223333:role/%s", [name]), {}))
		contains(finding.message, sprintf("iam:AttachRolePolicy on %s, which it can %s,", [name, verb]))
	}
}

test_any_role_of_another_account if {
	fixture.passes(_with("sts:AssumeRole", "arn:aws:iam::999988887777:role/reports", {}))
	finding := fixture.only(_with("sts:AssumeRole", "arn:aws:iam::999988887777:role/*", {}))
	contains(finding.message, "any role of account 999988887777")
}

test_a_condition_that_the_action_never_meets_is_quiet if {
	fixture.passes(_with("iam:*", "*", {"StringEquals": {"iam:AWSServiceName": "spot.amazonaws.com"}}))
}

test_commands_on_its_own_nodes_are_quiet if fixture.passes(_with("ssm:SendCommand", "*", fixture.owned("Resource")))

test_a_new_function_counts_only_with_a_role_to_pass if {
	fixture.passes(_with("lambda:CreateFunction", "*", {}))
	fixture.only(_with(["lambda:CreateFunction", "iam:PassRole"], "*", {})).status == "fail"
}

test_a_policy_that_aws_manages_is_detached_not_edited if {
	arn := "arn:aws:iam::aws:policy/AdministratorAccess"
	finding := fixture.only(_checks({"account": {
		"roles": {fixture.controller_arn: {"value": {"attached": fixture.found([arn])}}},
		"policies": {arn: fixture.found({"name": "AdministratorAccess", "document": fixture.document([fixture.allow("*", "*", {})])})},
	}}))
	startswith(finding.remedy, "Detach AdministratorAccess, which AWS manages. `karpaudit fix --replace`")
}

test_unread_policy_is_unknown if {
	checks := _checks({"account": {"roles": {fixture.controller_arn: {"value": {"inline": {"state": "", "value": []}}}}}})
	fixture.brief(checks) == {["unknown", "identity:unread:", set()]}
}
