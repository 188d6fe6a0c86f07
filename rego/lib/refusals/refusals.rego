# METADATA
# description: The calls that AWS was seen to deny to the controller.
package lib.refusals

# METADATA
# description: Those that may still be a fault. No later call outlived them, and their node is still there.
current := [refusal | some refusal in input.cluster.refusals; refusal.state in {"standing", "unverified"}]

# METADATA
# description: The current refusals of some actions, as a finding's evidence lists them.
cited(actions) := [citation(refusal) | some refusal in current; refusal.denied_action in actions]

# METADATA
# description: A refusal as a finding's evidence lists it.
citation(refusal) := object.union(
	{"action": refusal.denied_action, "at": refusal.at, "code": refusal.code},
	{"object": refusal.object | refusal.object != ""},
)

# METADATA
# description: |
#   The actions of which a denial would give this refusal. AWS names the call itself
#   when it denies tagging on create, and some messages name nothing.
suspected_actions(refusal) := {refusal.denied_action} | object.get(_also_authorized, refusal.denied_action, set())

# METADATA
# description: The calls that IAM judges as more actions than their own.
calls_with_several_actions := object.keys(_also_authorized)

_also_authorized := {
	"ec2:CreateFleet": {"ec2:CreateTags", "ec2:RunInstances", "iam:PassRole"},
	"ec2:CreateLaunchTemplate": {"ec2:CreateTags"},
	"ec2:RunInstances": {"ec2:CreateTags", "iam:PassRole"},
	"iam:AddRoleToInstanceProfile": {"iam:PassRole"},
	"iam:CreateInstanceProfile": {"iam:TagInstanceProfile"},
}
