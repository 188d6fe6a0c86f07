# The cluster role's managed policies allow a launch only under the session's tag.
package rules.cannot_assume_role

import data.lib.causes
import data.lib.check
import data.lib.entrance
import data.lib.text

_auto_mode_findings contains check.cured_by(check.finding(group, message), remedy) if {
	role := input.controller
	eks := entrance.by_auto_mode(role)
	some group in causes.refused(role.arn, role.trust, eks.caller, eks.attempts)
	message := sprintf("EKS Auto Mode %s assume the cluster role %s, and so launch nodes: its trust policy must let %s call %s.", [
		text.cannot(group), role.name,
		eks.caller.id, text.list(group.evidence.actions),
	])
	remedy := sprintf("In the role's trust policy, allow sts:AssumeRole and sts:TagSession for the service %s.", [eks.caller.id])
}
