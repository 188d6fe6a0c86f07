# METADATA
# title: Karpenter can launch instances that it would never find again
# description: |
#   Karpenter lists and collects only instances that have its tags. One that is
#   launched without them, by a bug or by whoever takes over the pod, keeps running
#   and billing, and belongs to no cluster.
# custom:
#   severity: medium
#   remedy: Allow launches only with this cluster's ownership tag and Karpenter's pool tag in the request.
#   controls: [AC-6]
#   reach: true
package rules.can_launch_untracked

import data.lib.check
import data.lib.excess
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains object.union(group.finding, {"message": message}) if {
	some group in excess.groups(_reaches, _limit)
	message := sprintf("The controller %s launch an instance with %s, by calling %s. Karpenter's garbage collection would never find it.", [
		text.can(group),
		_tags(object.get(group.reaches[0].request, "request_tags", {})),
		text.list(group.finding.evidence.actions),
	])
}

_reaches := [object.union(reach, {"cause": reach.allow.scope}) |
	some action in ["ec2:RunInstances", "ec2:CreateFleet"]
	launch := object.union(excess.on_ec2(action, "instance", "i"), {"request_tags": "may", "own": "tagged"})
	some reach in excess.search(launch, [])
]

_tags(tags) := "no tags" if {
	count(tags) == 0
} else := sprintf("no tag but %s", [text.list([concat("=", [key, value]) | some key, value in tags])])

_limit := sprintf(
	"Allow a launch only where aws:RequestTag/%s is owned and aws:RequestTag/%s is set.",
	[input.karpenter.ownership.cluster_key, input.karpenter.pool_key],
)
