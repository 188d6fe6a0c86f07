package rules.node_cannot_join

import data.lib.calls
import data.lib.causes
import data.lib.check
import data.lib.refusals
import data.lib.text

_findings contains check.fail("access-entry:windows", message, details) if {
	some role, entry in _eks.access_entries
	entry.type == "EC2_LINUX"
	nodes := [node | some node in input.cluster.nodes; node.windows; node.role == role]
	count(nodes) > 0
	message := sprintf("The node role %s has an access entry of type EC2_LINUX, and kube-proxy on its %s needs EC2_WINDOWS.", [
		text.name(role),
		text.counted(causes.total(nodes), "Windows node"),
	])
	details := {
		"role": role,
		"resources": {node.id | some node in nodes},
		"remedy": "Give Windows nodes a role of their own, with an access entry of type EC2_WINDOWS.",
	}
}

# The nodes themselves show what a scan cannot read, such as aws-auth or the network.
_unexplained contains finding if {
	count(_unjoined) > 0
	not _explained
	finding := {
		"status": "unknown",
		"cause": "never-joined",
		# Whether a proposed change cures it cannot be told.
		"severity": {true: "low", false: "critical"}[input.proposed],
		"resources": {node.id | some node in _unjoined},
		"message": sprintf("%s had time to join the cluster and shows no sign of it, nor does any newer node of the same pool.", [_subject]),
		"remedy": "Check the node role's row in aws-auth, the nodes' route to the cluster's endpoint, and the kubelet's log.",
	}
}

_unjoined := [node | some node in input.cluster.nodes; node.unjoined]

_subject := "A node" if {
	causes.total(_unjoined) == 1
} else := sprintf("Each of %d nodes", [causes.total(_unjoined)])

_explained if {
	roles := {finding.role | some finding in _findings; finding.status == "fail"} | {""}
	every node in _unjoined {
		node.role in roles
	}
}

# The sign of joining is a tag, so it is no evidence where tagging fails.
_explained if count(causes.denied(input.controller, calls.lifecycle("tag"))) > 0

_explained if count(refusals.cited({"ec2:CreateTags"})) > 0
