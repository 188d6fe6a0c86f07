# METADATA
# title: The account has no service-linked role for spot instances
# description: |
#   The first spot launch in an account needs AWSServiceRoleForEC2Spot. If it is
#   missing and the controller may not create it, every spot launch fails.
#   It is high once CloudTrail shows one failing.
# custom:
#   severity: low
#   controls: [CM-6]
#   remedy: Run aws iam create-service-linked-role --aws-service-name spot.amazonaws.com.
#   needs: [spot_role]
#   auto_mode: true
package rules.spot_role_missing

import data.lib.attempts
import data.lib.check

checks := check.or_pass(_findings) if input.controller

_findings contains check.fail("", message, _in_effect) if {
	_creation_verdict == "denied"
	message := "AWSServiceRoleForEC2Spot does not exist. Spot launches would fail; on-demand ones are not affected."
}

_findings contains check.fail("", message, object.union(_in_effect, {"status": "unknown"})) if {
	_creation_verdict == "unknown"
	message := "AWSServiceRoleForEC2Spot does not exist, and the controller may be unable to create it. If so, spot launches would fail."
}

_creation_verdict := iam.decide(input.controller, _creation.request).verdict if {
	input.account.spot_role == "absent"
	not _no_pool_allows_spot
}

_no_pool_allows_spot if input.cluster.features.spot == "off"

_creation := attempts.on_arn(
	"iam:CreateServiceLinkedRole",
	attempts.iam_arn("role/aws-service-role/spot.amazonaws.com/AWSServiceRoleForEC2Spot"),
	{"region": input.account.iam_region, "context": {"iam:AWSServiceName": ["spot.amazonaws.com"]}},
)

# Later launches that succeed were on-demand, so an outlived refusal counts too.
_in_effect["severity"] := "high" if {
	some refusal in input.cluster.refusals
	refusal.denied_action == _creation.request.action
}
