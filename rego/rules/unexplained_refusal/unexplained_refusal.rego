# METADATA
# title: AWS refuses the controller a call, and no finding says why
# description: |
#   AWS denied a call, and has not allowed the same one since. The cause may be
#   something that a scan cannot read, such as a VPC endpoint policy or a resource
#   control policy, or a request that differs from the one replayed. It is critical
#   if the call is needed to start, launch or terminate, and otherwise medium.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Read the refusal in CloudTrail or Karpenter's log. If the cause was just repaired, scan again once Karpenter has retried.
#   auto_mode: true
package rules.unexplained_refusal

import data.lib.check
import data.lib.refusals
import data.rules.cannot_assume_role
import data.rules.cannot_delete_instance_profile
import data.rules.cannot_delete_launch_template
import data.rules.cannot_launch
import data.rules.cannot_manage_instance_profile
import data.rules.cannot_pass_role
import data.rules.cannot_read
import data.rules.cannot_tag
import data.rules.cannot_terminate
import data.rules.cannot_use_key
import data.rules.interruption_broken
import data.rules.spot_role_missing

checks := {check.skip("AWS's recent refusals were under the live policies, so they cannot show whether the change works.")} if {
	input.proposed
	count(refusals.current) > 0
} else := check.or_pass(_findings) if {
	input.controller
	_has_evidence
}

_has_evidence if input.cluster.cloudtrail == "found"

_has_evidence if count(refusals.current) > 0

_findings contains _finding(alike) if {
	unexplained := [refusal | some refusal in refusals.current; not _explained(refusal)]
	some cause in {_cause(refusal) | some refusal in unexplained}
	alike := [refusal | some refusal in unexplained; _cause(refusal) == cause]
}

# A finding and not a gap, so that whoever runs so busy an account can waive it.
_findings contains {
	"status": "unknown",
	"cause": "cut-short",
	"severity": "medium",
	"message": "CloudTrail's last half hour holds more calls than a scan reads, so AWS may be refusing the controller a call unseen.",
	"remedy": "Pipe the controller's log to `karpaudit explain -`. If the account is always this busy, waive this id.",
} if {
	input.cluster.refusals_cut_short
	not input.proposed
}

_cause(refusal) := lower(concat(":", [refusal.denied_action, refusal.layer]))

_finding(alike) := {
	"status": "unknown",
	"cause": _cause(alike[0]),
	"role": input.controller.arn,
	"severity": _severity(alike[0]),
	"message": sprintf("%s shows AWS refusing %s to the controller%s, and no finding accounts for it.", [
		_where_seen(alike[0]),
		_request(alike[0]),
		_blamed(alike[0]),
	]),
	"evidence": {
		"actions": {action | some refusal in alike; some action in [refusal.action, refusal.denied_action]},
		"refusals": [refusals.citation(refusal) | some refusal in alike],
	},
}

_where_seen(refusal) := "CloudTrail" if {
	refusal.source == "cloudtrail"
} else := sprintf("The status of %s", [refusal.object])

_request(refusal) := concat("", array.flatten([
	refusal.denied_action,
	[sprintf(" on %s", [refusal.resource]) | refusal.resource != ""],
	[sprintf(" (for %s)", [refusal.action]) | refusal.action != refusal.denied_action],
]))

_blamed(refusal) := "" if {
	refusal.layer == ""
} else := sprintf(", because of the %s", [iam.layer(refusal.layer).label])

_severity(refusal) := "low" if {
	refusal.state == "unverified" # a later call may have passed
} else := "critical" if {
	some call in array.concat(input.karpenter.calls, input.karpenter.lifecycle_calls)
	call.action == refusal.action
	call.effect != "degraded"
} else := "critical" if {
	_for_credentials(refusal)
} else := "critical" if {
	_for_a_disk_key(refusal)
} else := "medium"

_for_credentials(refusal) if startswith(refusal.action, "sts:AssumeRole")

_for_a_disk_key(refusal) if {
	startswith(refusal.action, "kms:")
	refusal.invoked_by != "sqs.amazonaws.com"
}

_explained(refusal) if {
	some result in _checks_that_replay(refusal)
	some statement in result.evidence.statements
	refusal.layer in {"", statement.layer}
	some action in result.evidence.actions
	action in refusals.suspected_actions(refusal)
}

# A missing role, provider or association is a finding that cites no statement.
_explained(refusal) if {
	_for_credentials(refusal)
	some result in cannot_assume_role.checks
	result.status == "fail"
}

_explained(refusal) if {
	refusal.denied_action == "iam:CreateServiceLinkedRole"
	some result in spot_role_missing.checks
	result.status in {"fail", "unknown"}
}

# KMS blames the layer that it looked at last, and names no statement for a disabled key.
_explained(refusal) if {
	_for_a_disk_key(refusal)
	some result in cannot_use_key.checks
	result.status in {"fail", "unknown"}
	_may_be_about(result, refusal.resource)
}

# A refusal may name no key, and a finding on the key that AWS manages names none.
_may_be_about(_, "")

_may_be_about(result, key) if key in result.resources

_may_be_about(result, _) if count(result.resources) == 0

# Tagging during a launch and after it are the same action under different conditions.
_checks_that_replay(refusal) := _checks_of_creating if {
	refusal.action in refusals.calls_with_several_actions
} else := _checks_of_creating | _other_checks

_checks_of_creating := union({cannot_launch.checks, cannot_manage_instance_profile.checks, cannot_pass_role.checks})

_other_checks contains result if some result in cannot_assume_role.checks

_other_checks contains result if some result in cannot_delete_instance_profile.checks

_other_checks contains result if some result in cannot_delete_launch_template.checks

_other_checks contains result if some result in cannot_read.checks

_other_checks contains result if some result in cannot_tag.checks

_other_checks contains result if some result in cannot_terminate.checks

_other_checks contains result if some result in interruption_broken.checks
