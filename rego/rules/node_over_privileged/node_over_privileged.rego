# METADATA
# title: A node role can terminate instances, pass roles or change IAM
# description: |
#   Any pod that reaches the instance metadata service holds the node role. Rights
#   that belong to the controller make each such pod an administrator of the fleet.
# custom:
#   severity: high
#   controls: [AC-6, AC-6(10)]
#   remedy: Move these rights to a role that only the workload needing them can assume.
#   reach: true
#   needs: [node_roles]
#   auto_mode: true
package rules.node_over_privileged

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.excess
import data.lib.node_rights
import data.lib.text

checks := check.or_pass(_findings | node_rights.none_found)

_findings contains _with_remedy(check.finding(group, message), role) if {
	some role in node_rights.roles

	# One stray policy grants many of these, under different conditions.
	some group in causes.allowed(role, [object.union(attempts.anywhere(action, ""), {"cause": "identity"}) |
		some action in _dangerous
	])
	message := sprintf("Any pod that reaches the metadata service of a node with the role %s %s call %s.", [
		role.name, text.can(group),
		text.list(group.evidence.actions),
	])
}

_with_remedy(finding, role) := object.union(finding, {"remedy": remedy}) if {
	finding.status == "fail"
	remedy := excess.removal(role, finding.evidence.statements, "")
} else := finding

_dangerous := [
	"ec2:TerminateInstances",
	"iam:PassRole",
	"iam:AddRoleToInstanceProfile",
	"iam:AddUserToGroup",
	"iam:AttachGroupPolicy",
	"iam:AttachRolePolicy",
	"iam:AttachUserPolicy",
	"iam:CreateAccessKey",
	"iam:CreateLoginProfile",
	"iam:CreatePolicyVersion",
	"iam:CreateRole",
	"iam:CreateUser",
	"iam:DeleteRole",
	"iam:DeleteRolePermissionsBoundary",
	"iam:DeleteRolePolicy",
	"iam:DetachRolePolicy",
	"iam:PutGroupPolicy",
	"iam:PutRolePermissionsBoundary",
	"iam:PutRolePolicy",
	"iam:PutUserPolicy",
	"iam:SetDefaultPolicyVersion",
	"iam:UpdateAssumeRolePolicy",
	"iam:UpdateLoginProfile",
]
