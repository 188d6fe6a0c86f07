# METADATA
# title: Nodes cannot be reached through Systems Manager
# description: |
#   Nodes join without it, but Session Manager is usually the only way into one
#   that misbehaves. The attachment tends to vanish when Terraform re-keys it.
# custom:
#   severity: low
#   controls: [CM-6]
#   remedy: Attach AmazonSSMManagedInstanceCore to the node role.
#   needs: [node_roles, eks]
package rules.node_lacks_ssm

import data.lib.check
import data.lib.node_rights
import data.lib.text

checks := check.or_pass(_findings | node_rights.none_found) if input.cluster.eks.state != "absent"

_findings contains check.finding(group, message) if {
	input.cluster.eks.state == "found"
	some role in node_rights.roles
	remedy := sprintf("Attach %s to the role.", [node_rights.aws_policy("AmazonSSMManagedInstanceCore")])
	some group in node_rights.lacking(role, _needs, remedy)
	message := sprintf("Nodes with the role %s %s register with Systems Manager or open sessions.", [role.name, text.cannot(group)])
}

_needs := {
	"ssm:UpdateInstanceInformation": "*",
	"ssmmessages:CreateControlChannel": "*",
	"ssmmessages:CreateDataChannel": "*",
	"ssmmessages:OpenControlChannel": "*",
	"ssmmessages:OpenDataChannel": "*",
}
