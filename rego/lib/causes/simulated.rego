# Where SCPs cannot be read, AWS's simulator stands in for them. Its denial is unknown
# until CloudTrail shows AWS refusing the call.
package lib.causes

import data.lib.refusals

# The simulator's denial is an outcome of its own even where another layer denies the
# request too, so that one repair does not just expose the next.
_simulated_outcomes(principal, attempt, decision) := [_simulated_outcome(principal, attempt, decision, reason) |
	principal.scps_unread
	some reason in iam.simulated_denials(principal, attempt.request)
]

_simulated_outcome(principal, attempt, decision, reason) := outcome if {
	principal.arn == input.cluster.controller.role
	some refusal in refusals.current
	refusal.denied_action == attempt.request.action
	_names_the_type(refusal, attempt.request)
	not _is_other_tagging(refusal, attempt.request)
	_blames_an_scp(refusal, decision)
	outcome := _outcome(attempt, {"verdict": "denied"}, object.union(reason, {"kind": "deny"}))
} else := _outcome(attempt, {"verdict": "unknown"}, reason)

_names_the_type(refusal, _) if refusal.resource == ""

_names_the_type(refusal, request) if _type_of(refusal.resource) == _type_of(request.resource)

_type_of(arn) := regex.replace(arn, `^.*:|/.*$`, "")

# Tagging on create is refused under the creating call's name.
_is_other_tagging(refusal, request) if {
	refusal.action == "ec2:CreateTags"
	request.context["ec2:CreateAction"]
}

_blames_an_scp(refusal, _) if refusal.layer == "scp"

# A message that names no layer leaves only the SCPs, if nothing else may deny the call.
_blames_an_scp(refusal, decision) if {
	refusal.layer == ""
	{reason.kind | some reason in decision.reasons} == {"simulated-deny"}
}
