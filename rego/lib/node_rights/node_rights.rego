# METADATA
# description: Judges node roles by the actions that they allow, whatever their policies are called.
package lib.node_rights

import data.lib.attempts
import data.lib.causes
import data.lib.check

# METADATA
# description: The node roles that exist.
roles := [role | some role in input.node_roles; role.state != "absent"]

# METADATA
# description: |
#   Why a role lacks some of `needs`, which maps each action to the resource that a fix
#   would name. `remedy` is the usual way to get them back.
lacking(role, needs, remedy) := [check.cured_by(group, remedy) |
	some group in causes.denied(role, [_attempt(role, action, grant) | some action, grant in needs])
]

# Where a call has one resource, such as the cluster, an Allow on another is not enough.
_attempt(role, action, grant) := attempts.on(action, resource) if {
	not contains(grant, "*")
	resource := object.union(attempts.imagined(grant, {}), {"tags_unread": true})
	count(iam.screen(role, {"action": action}, [resource])) == 0
	iam.decide(role, attempts.anywhere(action, grant).request).verdict != "denied"
} else := attempts.anywhere(action, grant)

# METADATA
# description: The ARN of one of AWS's managed policies.
aws_policy(name) := sprintf("arn:%s:iam::aws:policy/%s", [input.account.partition, name])

# METADATA
# description: A note, in place of a pass, where there is no node role to check.
none_found contains check.skip("No node role was found, so none was checked.") if {
	not "node_roles" in input.cluster.unread
	count(input.node_roles) == 0
}

# METADATA
# description: The same with an unknown check if the node roles are unread, for a rule without custom.needs.
doubts := none_found | {check.unread("the node roles") | "node_roles" in input.cluster.unread}

# METADATA
# description: The same as doubts, for rules about what only EKS asks of a node.
eks_doubts := doubts | {check.unread("the EKS cluster") | input.cluster.eks.state == "unread"}
