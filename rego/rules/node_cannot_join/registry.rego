# EKS keeps its images in accounts of its own. A role that may pull only from this
# account works if the add-ons are set to a mirror, which AWS's APIs do not show.
package rules.node_cannot_join

import data.lib.check
import data.lib.node_rights

_findings contains check.fail("registry", message, details) if {
	input.cluster.eks.state == "found"
	some role in node_rights.roles
	_pulls_only_from_this_account(role)
	message := sprintf("Nodes with the role %s may pull only this account's images. %s", [
		role.name,
		"They cannot join unless EKS's are mirrored here.",
	])
	policy := node_rights.aws_policy("AmazonEC2ContainerRegistryPullOnly")
	details := {
		"status": "unknown",
		"role": role.arn,
		"severity": _registry_severity,
		"remedy": sprintf("Unless the add-ons use a mirror, attach %s to the role.", [policy]),
	}
}

_pulls_only_from_this_account(role) if {
	patterns := {pattern | some example in iam.examples(role, "ecr:BatchGetImage"); some pattern in example.resources}
	count(patterns) > 0
	every pattern in patterns {
		split(pattern, ":")[4] == input.account.id
	}
}

default _registry_severity := "critical"

# Running nodes are a sign of a mirror, though they may be older than the policy.
_registry_severity := "low" if input.cluster.node_count > 0
