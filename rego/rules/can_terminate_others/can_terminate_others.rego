# METADATA
# title: Karpenter can terminate instances that are not its own
# description: |
#   A bug in Karpenter, a wrong cluster name or anyone who takes over its pod can
#   then destroy other clusters' nodes, the node group that Karpenter itself runs
#   on, or any instance at all.
# custom:
#   severity: high
#   controls: [AC-6]
#   remedy: Allow ec2:TerminateInstances only on this cluster's ownership tag together with Karpenter's pool tag.
#   reach: true
#   needs: [nodes]
package rules.can_terminate_others

import data.lib.check
import data.lib.termination
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains _with_remedy(check.finding(group, message)) if {
	some group in termination.overreach
	message := sprintf("The controller %s terminate %s.", [
		text.can(group),
		text.list({attempt.label | some attempt in group.attempts}),
	])
}

_with_remedy(finding) := object.union(finding, {"remedy": remedy}) if {
	finding.status == "fail"
	remedy := sprintf(
		"%s Limit it to %s where aws:ResourceTag/%s is owned and aws:ResourceTag/%s is set.",
		[finding.remedy, input.cluster.region, input.karpenter.ownership.cluster_key, input.karpenter.pool_key],
	)
} else := finding
