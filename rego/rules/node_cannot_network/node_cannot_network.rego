# METADATA
# title: No role has the rights that the VPC CNI needs
# description: |
#   The VPC CNI gives pods their addresses through its own role or the node's, and
#   IPv6 takes other rights than IPv4, and version 1.22 more than earlier ones.
#   Without them nodes never become ready. It is high if the CNI only cannot give
#   addresses back, and low without the vpc-cni add-on, since the cluster may run another CNI.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Attach the CNI policy for the cluster's IP family to the CNI's role or the node role.
#   needs: [node_roles, eks]
package rules.node_cannot_network

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.entrance
import data.lib.node_rights
import data.lib.text

checks := check.or_pass(_findings | node_rights.none_found) if input.cluster.eks.state != "absent"

_family := input.cluster.eks.ip_family

_findings contains object.union_n([check.finding(group, message), _effect(group), _overrides]) if {
	input.cluster.eks.state == "found"
	some role in _roles_to_check
	some group in _lacking(role)
	message := sprintf("The VPC CNI %s give pods %s addresses: that needs %s for %s.", [
		text.cannot(group), {"ipv4": "IPv4", "ipv6": "IPv6"}[_family],
		text.list(group.evidence.actions), role.name,
	])
}

_findings contains check.finding(group, message) if {
	input.cni_role.pod_identity.state == "found"
	some role in _linux_roles
	remedy := sprintf("Attach %s to the role.", [node_rights.aws_policy("AmazonEKSWorkerNodePolicy")])
	some group in node_rights.lacking(role, {"eks-auth:AssumeRoleForPodIdentity": input.cluster.arn}, remedy)
	message := sprintf("Nodes with the role %s %s fetch the VPC CNI's Pod Identity credentials.", [role.name, text.cannot(group)])
}

_findings contains check.cured_by(check.finding(group, message), remedy) if {
	input.cluster.eks.state == "found"
	not input.cluster.cni_role_by_trust
	some group in causes.refused(input.cni_role.arn, input.cni_role.trust, _assume_role.caller, _assume_role.attempts)
	message := sprintf("The VPC CNI %s assume its role %s.", [text.cannot(group), input.cni_role.name])
	remedy := sprintf("In the role's trust policy, allow %s for %s.", [text.list(group.evidence.actions), _assume_role.caller.id])
}

_assume_role := entrance.by_pod_identity(input.cni_role) if {
	[input.cni_role.pod_identity.state, input.cni_role.pod_identity.via] == ["found", ""]
} else := entrance.by_irsa(input.cni_role, entrance.cluster_provider, subject, "sts.amazonaws.com") if {
	input.cni_role.pod_identity.state == "absent"
	subject := "system:serviceaccount:kube-system:aws-node"
}

# A role that merely trusts the CNI may be unused, so node roles with the rights will do.
default _roles_to_check := []

_roles_to_check := _linux_roles if {
	not input.cni_role
} else := [input.cni_role] if {
	not input.cluster.cni_role_by_trust
} else := [input.cni_role] if {
	some role in _linux_roles
	count(_lacking(role)) > 0
}

# On Windows the control plane assigns the addresses.
_linux_roles := [role | some role in node_rights.roles; input.cluster.eks.access_entries[role.arn].type != "EC2_WINDOWS"]

_effect(group) := {"severity": "high"} if {
	group.evidence.actions - {"ec2:DeleteNetworkInterface", "ec2:DetachNetworkInterface", "ec2:UnassignPrivateIpAddresses"} == set()
} else := {}

_overrides["severity"] := "low" if input.cluster.eks.cni_addon == "absent"

_overrides["status"] := "unknown" if "cni_role" in input.cluster.unread

# The CNI may be using a node role whose rights could not be decided.
_overrides["status"] := "unknown" if {
	input.cni_role
	input.cluster.cni_role_by_trust
	not "fail" in {group.status | some role in _linux_roles; some group in _lacking(role)}
}

_lacking(role) := node_rights.lacking(role, object.union_n([_common_needs, _needs[_family], _discovery_needs]), _remedies[_family])

_common_needs := {
	"ec2:CreateTags": _interfaces,
	"ec2:DescribeInstances": "*",
	"ec2:DescribeInstanceTypes": "*",
	"ec2:DescribeNetworkInterfaces": "*",
	"ec2:DescribeTags": "*",
}

# From 1.22 the CNI looks for tagged subnets and security groups, and fails to start if it cannot.
_discovery_needs[action] := "*" if {
	input.cluster.eks.cni_subnet_discovery
	some version in regex.find_n(`\d+\.\d+\.\d+`, input.cluster.eks.cni_version, 1)
	semver.compare(version, "1.22.0") >= 0
	some action in ["ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"]
}

_needs := {
	"ipv4": {
		"ec2:AssignPrivateIpAddresses": _interfaces,
		"ec2:UnassignPrivateIpAddresses": _interfaces,
		"ec2:DeleteNetworkInterface": _interfaces,
		# These also name instances, subnets or security groups.
		"ec2:AttachNetworkInterface": attempts.regional_arn("ec2", "*"),
		"ec2:CreateNetworkInterface": attempts.regional_arn("ec2", "*"),
		"ec2:DetachNetworkInterface": attempts.regional_arn("ec2", "*"),
		"ec2:ModifyNetworkInterfaceAttribute": attempts.regional_arn("ec2", "*"),
	},
	"ipv6": {"ec2:AssignIpv6Addresses": _interfaces},
}

_interfaces := attempts.regional_arn("ec2", "network-interface/*")

_remedies := {
	"ipv4": sprintf("Attach %s to the role.", [node_rights.aws_policy("AmazonEKS_CNI_Policy")]),
	"ipv6": sprintf(
		"AWS has no managed policy for IPv6. Create %s in this account and attach it to the role.",
		[attempts.iam_arn("policy/AmazonEKS_CNI_IPv6_Policy")],
	),
}
