package rules.plan_outcome_unknown_test

import data.lib.fixture
import data.rules.plan_outcome_unknown as rule

_checks(doubts) := result if result := rule.checks with input as {"plan": {}, "change": {"doubts": doubts}}

test_plan_without_doubts_passes if fixture.passes(_checks([]))

test_doubt_is_unknown if {
	checks := _checks([{"cause": "aws_cloudformation_stack.k", "message": "It changes.", "remedy": ""}])
	fixture.brief(checks) == {["unknown", "aws_cloudformation_stack.k", set()]}
}
