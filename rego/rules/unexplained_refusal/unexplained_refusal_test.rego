package rules.unexplained_refusal_test

import data.lib.fixture
import data.rules.unexplained_refusal as rule

_refusal(action, state) := {
	"action": action, "denied_action": action, "state": state, "source": "cloudtrail", "invoked_by": "",
	"at": "2026-11-30T23:00:00Z", "code": "AccessDenied", "resource": "", "layer": "", "explicit": false,
}

_checks(changes, refusals) := result if {
	seen := object.union(fixture.cluster(changes), {"cluster": {"cloudtrail": "found", "refusals": refusals}})
	result := rule.checks with input as seen
}

test_no_refusal_passes if fixture.passes(_checks({}, []))

test_unread_cloudtrail_is_no_pass if not rule.checks with input as fixture.cluster({})

test_each_action_is_a_finding if {
	checks := _checks({}, [_refusal("ec2:CreateFleet", "standing"), _refusal("ec2:DeleteLaunchTemplate", "standing")])
	{[result.status, result.cause, result.severity] | some result in checks} == {
		["unknown", "ec2:createfleet:", "critical"],
		["unknown", "ec2:deletelaunchtemplate:", "medium"],
	}
}

test_refusal_that_is_over_is_quiet if fixture.passes(_checks({}, [_refusal("ec2:CreateFleet", "outlived")]))

test_refusal_that_may_be_over_is_low if fixture.only(_checks({}, [_refusal("ec2:CreateFleet", "unverified")])).severity == "low"

test_refusal_with_a_finding_is_quiet if {
	fixture.passes(_checks({"statements": {"Terminate": null}}, [_refusal("ec2:TerminateInstances", "standing")]))
	fixture.passes(_checks({"statements": {"Pass": null}}, [_refusal("ec2:RunInstances", "standing")]))
}

_key_checks(finding, changes) := checks if {
	refusal := object.union(_refusal("kms:CreateGrant", "standing"), changes)
	checks := _checks({}, [refusal]) with data.rules.cannot_use_key.checks as {object.union({"status": "fail"}, finding)}
}

test_a_closed_key_explains_its_own_refusal if {
	fixture.passes(_key_checks({"resources": ["disks"]}, {"resource": "disks"}))
	fixture.passes(_key_checks({"resources": ["disks"]}, {}))
	fixture.passes(_key_checks({"resources": []}, {"resource": "of-aws"}))
}

test_a_closed_key_explains_no_other_keys_refusal if {
	fixture.only(_key_checks({"resources": ["disks"]}, {"resource": "other"})).status == "unknown"
	fixture.only(_key_checks({"resources": ["disks"]}, {"invoked_by": "sqs.amazonaws.com"})).status == "unknown"
}
