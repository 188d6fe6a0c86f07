package rules.later_version_needs_test

import data.lib.fixture
import data.rules.later_version_needs as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

_without(action) := {"statements": {"No": fixture.deny(action, {})}}

# The profile's path shows 1.7 or later.
_unseen := {"cluster": {"trail": {"userAgent": ""}}}

test_policy_for_every_later_version_passes if fixture.passes(_checks(_unseen))

test_read_of_a_later_version_is_denied if {
	finding := fixture.only(_checks(object.union(_unseen, _without("ec2:DescribeInstanceStatus"))))
	finding.status == "unknown"
	contains(finding.message, "If it is 1.12 or later, it also needs ec2:DescribeInstanceStatus,")
}

test_known_version_is_quiet if {
	fixture.passes(_checks(_without("ec2:DescribeInstanceStatus")))
	fixture.passes(_checks(object.union_n([_unseen, _without("ec2:DescribeInstanceStatus"), {"version": "1.8"}])))
}

test_unused_feature_is_quiet if fixture.passes(_checks(object.union(_unseen, _without("ec2:DescribePlacementGroups"))))

test_denial_that_is_certain_is_left_to_its_own_rule if {
	no_profiles := {"cluster": {"instanceProfiles": fixture.found([])}}
	fixture.passes(_checks(object.union_n([_unseen, no_profiles, _without("ec2:CreateFleet")])))
}

test_upgrade_to_an_unknown_version_is_no_pass if {
	finding := fixture.only(_checks({"version": "1.99"}))
	[finding.status, finding.severity] == ["unknown", "medium"]
}

test_running_an_unknown_version_is_low if {
	finding := fixture.only(_checks({"cluster": {"trail": {"userAgent": "karpenter.sh-1.99.0"}}}))
	[finding.status, finding.severity] == ["unknown", "low"]
}
