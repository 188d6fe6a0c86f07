# METADATA
# title: Nodes cannot join the cluster
# description: |
#   A node needs a role that EC2 may assume, the right to describe itself and its
#   cluster and to pull images, and an access entry of a node type. Without one of
#   them it launches, never becomes ready, and is replaced by another like it.
#   Nodes that are overdue to join for no reason that AWS shows make it unknown.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Restore the node role's trust, its worker and registry rights, or its access entry.
#   needs: [node_roles, eks]
#   auto_mode: true
package rules.node_cannot_join

import data.lib.attempts
import data.lib.causes
import data.lib.check
import data.lib.install
import data.lib.node_rights
import data.lib.text

checks := check.or_pass(union({_findings, _unexplained, node_rights.none_found})) | _notes if not install.gone

_eks := input.cluster.eks

_findings contains check.fail("role", message, {"role": role.arn, "remedy": "Create it, or name another."}) if {
	some role in input.node_roles
	role.state == "absent"
	message := sprintf("The node role %s does not exist.", [role.name])
}

_findings contains check.fail("profile", message, {"resources": {node.id | some node in nodes}, "remedy": remedy}) if {
	nodes := [node | some node in input.cluster.nodes; node.profile_state != "unread"; node.role == ""]
	count(nodes) > 0
	affected := text.counted(causes.total(nodes), "node")
	message := sprintf("The instance profile of %s is gone or holds no role, which leaves them without credentials.", [affected])
	remedy := "Put the node role back in the profile, or replace the nodes."
}

_findings contains check.cured_by(check.finding(group, message), remedy) if {
	some role in node_rights.roles
	count(_refusing(role, "ec2.amazonaws.com")) > 0 # in China, nodes are reported to work under either name
	some group in _refusing(role, attempts.ec2_service)
	message := sprintf("EC2 %s assume the node role %s, which leaves nodes without credentials.", [text.cannot(group), role.name])
	remedy := sprintf("In the role's trust policy, allow sts:AssumeRole for the service %s.", [attempts.ec2_service])
}

_findings contains check.finding(group, message) if {
	_eks.state == "found"
	some role in node_rights.roles
	some lacking in node_rights.lacking(role, _needs_of(role), "")
	policies := {node_rights.aws_policy(name) | some name, needs in _needs; some action in lacking.evidence.actions; needs[action]}
	group := check.cured_by(_with_status(lacking, role), sprintf("Attach %s to the role.", [text.list(policies)]))
	message := sprintf("Nodes with the role %s %s call %s, which they need to join the cluster and pull its images.", [
		role.name, text.cannot(group),
		text.list(group.evidence.actions),
	])
}

_findings contains check.fail("access-entry", message, {"role": role.arn, "remedy": remedy}) if {
	not input.karpenter.auto_mode
	some role in node_rights.roles
	message := sprintf("The node role %s %s, so the cluster rejects its nodes.", [
		role.name,
		_entry_fault(_eks.access_entries[role.arn]),
	])
	remedy := sprintf("Give the role an access entry of type EC2_LINUX (EC2_WINDOWS for Windows) in %s.", [input.cluster.name])
}

_findings contains check.fail("aws-auth", message, {"role": role.arn, "remedy": remedy}) if {
	some role in node_rights.roles
	_eks.access_entries[role.arn].state == "absent"
	message := sprintf("The node role %s has no access entry and %s, so the cluster rejects its nodes.", [
		role.name,
		_row_fault(_eks.aws_auth[role.arn]),
	])
	remedy := "Map the role's ARN, without its path, in aws-auth to the groups system:bootstrappers and system:nodes."
}

_findings contains check.unread("the access entries") if {
	_eks.authentication_mode in {"API", "API_AND_CONFIG_MAP"}
	some role in node_rights.roles
	_eks.access_entries[role.arn].state == "unread"
}

_refusing(role, service) := causes.refused(role.arn, role.trust, {"type": "Service", "id": service}, [assume_role]) if {
	# An RCP against confused deputies spares EC2 whether or not it names its source.
	source := {key: values | count(role.trust.rcps) > 0; some key, values in attempts.source_organization(role.trust)}
	assume_role := attempts.on_arn("sts:AssumeRole", role.arn, {"resource_tags": role.tags, "context": source})
}

# By the managed policy that usually grants them. EKS's own images are in other accounts.
_needs := {
	"AmazonEKSWorkerNodePolicy": {"ec2:DescribeInstances": "*", "eks:DescribeCluster": input.cluster.arn},
	"AmazonEC2ContainerRegistryPullOnly": {
		"ecr:GetAuthorizationToken": "*",
		"ecr:BatchGetImage": _repositories,
		"ecr:GetDownloadUrlForLayer": _repositories,
	},
}

# AWS's minimal worker policy has only the Pod Identity right, and nodes join with
# it, since Karpenter hands them the cluster's endpoint. Auto Mode's nodes only pull images.
_needs_of(role) := object.remove(object.union_n([needs | some needs in _needs]), {"eks:DescribeCluster" |
	_pod_identity_verdict(role) == "allowed"
}) if {
	not input.karpenter.auto_mode
} else := _needs.AmazonEC2ContainerRegistryPullOnly

_with_status(group, role) := object.union(group, {"status": "unknown"}) if {
	group.evidence.actions == {"eks:DescribeCluster"}
	_pod_identity_verdict(role) == "unknown"
} else := group

_pod_identity_verdict(role) := iam.decide(role, attempts.anywhere("eks-auth:AssumeRoleForPodIdentity", "").request).verdict

_repositories := sprintf("arn:%s:ecr:%s:*:repository/*", [input.account.partition, input.cluster.region])

_entry_fault(entry) := "has no access entry, and the authentication mode API ignores aws-auth" if {
	entry.state == "absent"
	_eks.authentication_mode == "API"
}

# An access entry overrides aws-auth, so a wrong one is conclusive in either mode.
_entry_fault(entry) := sprintf("has an access entry of type %s, not EC2_LINUX", [entry.type]) if {
	entry.state == "found"
	_eks.authentication_mode != "CONFIG_MAP"
	not entry.type in _node_entry_types
}

_row_fault(row) := "no row in aws-auth" if row.state == "absent"

_row_fault(row) := "its row in aws-auth lacks the group system:nodes" if {
	row.state == "found"
	not "system:nodes" in row.groups
}

_node_entry_types := {"EC2_LINUX", "EC2_WINDOWS"} | {"EC2" | _eks.auto_mode}

_notes contains check.skip("The aws-auth ConfigMap was not read, so the node role's row in it was not checked.") if {
	not input.karpenter.auto_mode
	_eks.state == "found"
	_eks.authentication_mode != "API"
	some role, entry in _eks.access_entries
	entry.state != "found"
	object.get(_eks, ["aws_auth", role, "state"], "unread") == "unread"
}
