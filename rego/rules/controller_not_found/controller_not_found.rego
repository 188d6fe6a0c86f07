# METADATA
# title: The controller's role was not found
# description: |
#   Without the role that Karpenter runs as, nothing can be said of what IAM lets
#   it do. It may use static keys, a role in another account, or one that left no trace.
# custom:
#   severity: high
#   controls: [AC-2]
#   remedy: Name the role with --controller-role CLUSTER=ROLE. If Karpenter uses access keys, give it a role.
package rules.controller_not_found

import data.lib.check
import data.lib.install
import data.lib.text

checks contains check.pass if input.cluster.controller.state == "found"

checks contains check.fail("", message, {"status": "unknown", "remedy": remedy}) if {
	input.cluster.controller.state != "found"
	not install.gone
	_may_be_running
	nodes := text.counted(input.cluster.node_count, "Karpenter node")
	message := sprintf("The cluster has %s, but no role was found for its controller, so its rights were not judged.", [nodes])
	remedy := sprintf("Name the role with --controller-role %s=ROLE.", [input.cluster.name])
}

_may_be_running if input.cluster.node_count > 0

_may_be_running if input.cluster.controller.state == "unread"
