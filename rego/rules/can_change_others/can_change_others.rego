# METADATA
# title: Karpenter can change resources that are not its own
# description: |
#   A bug in Karpenter, or anyone who takes over its pod, can delete, stop, empty,
#   drain or retag what others rely on: launch templates, instance profiles,
#   instances, queues, subnets, security groups, rules and keys.
# custom:
#   severity: medium
#   remedy: Allow the action only on this cluster's own resources, or not at all.
#   controls: [AC-6]
#   reach: true
package rules.can_change_others

import data.lib.check
import data.lib.excess

checks := check.or_pass(excess.findings("can-change-others", _limit)) if input.controller

_limit := "Allow the action only on this cluster's own resources, or not at all."
