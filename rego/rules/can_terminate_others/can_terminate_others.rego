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
import data.lib.excess
import data.lib.others
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains object.union(group.finding, {"message": message}) if {
	some group in excess.groups(_reaches, _limit)
	message := sprintf("The controller %s terminate %s.", [text.can(group), text.list(group.labels)])
}

_reaches := [object.union(reach, {"cause": excess.instance_cause(reach)}) |
	query := excess.on_ec2("ec2:TerminateInstances", "instance", "i")
	some reach in excess.search(query, others.instances({"action": query.action}))
]

_limit := sprintf(
	"Limit it to %s where aws:ResourceTag/%s is owned and aws:ResourceTag/%s is set.",
	[input.cluster.region, input.karpenter.ownership.cluster_key, input.karpenter.pool_key],
)
