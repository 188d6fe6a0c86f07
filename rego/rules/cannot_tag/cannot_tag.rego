# METADATA
# title: Karpenter cannot tag its nodes after launch
# description: |
#   Once a node joins, Karpenter adds its name and NodeClaim in one call, and after
#   an upgrade it brings older nodes' tags up to date. If that is denied it retries
#   for ever, and from 1.1 it cannot list nodes that lack eks:eks-cluster-name.
# custom:
#   severity: medium
#   controls: [CM-6, CM-8]
#   remedy: Allow ec2:CreateTags for those keys on instances that are already Karpenter's.
#   needs: [nodes]
package rules.cannot_tag

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.text

checks := check.or_pass(_findings) if input.controller

_findings contains check.finding(group, message) if {
	some group in causes.denied(input.controller, calls.lifecycle("tag"))
	message := sprintf("Karpenter %s %s add %s to %s.", [
		text.version, text.cannot(group),
		text.list({key | some attempt in group.attempts; some key, _ in attempt.request.request_tags}),
		text.list(_which(group)),
	])
}

_which(group) := {"new nodes" | some attempt in group.attempts; attempt.id == ""} | {text.counted(live, "running node") |
	live := causes.total(group.attempts)
	live > 0
}
