package rules.node_cannot_network

import data.lib.stale
import data.lib.text

_findings contains stale.finding(reference, _stale_annotation(reference), remedy) if {
	some reference in stale.references("cni-annotation")
	remedy := "Change the annotation and restart aws-node before its old rights go, or give the role through the vpc-cni add-on."
}

_stale_annotation(reference) := sprintf("The plan destroys %s, which the service account aws-node may still name.", [name]) if {
	reference.new == ""
	name := text.name(reference.old)
} else := sprintf("After the change the VPC CNI needs %s. The service account aws-node might not name it.", [text.name(reference.new)])
