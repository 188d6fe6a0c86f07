# METADATA
# description: Advice that differs where the controller is the cluster role of EKS Auto Mode.
package lib.auto_mode

import data.lib.check
import data.lib.node_rights

# METADATA
# description: Gives a group of denials the remedy of attaching AWS's launch policy, if the cluster role lacks it.
with_remedy(group) := check.cured_by(group, sprintf("Attach %s to the cluster role.", [_launch_policy])) if {
	input.karpenter.auto_mode
	group.curable
	not _launch_policy in {policy.arn | some policy in input.controller.sizes}
} else := group

_launch_policy := node_rights.aws_policy(input.karpenter.auto_mode.launch_policy)
