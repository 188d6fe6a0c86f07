# METADATA
# title: A node is invisible to Karpenter's garbage collection
# description: |
#   Karpenter finds leaked instances by their tags. One that lacks a tag of that
#   filter is never collected: once its NodeClaim is gone it runs for good.
# custom:
#   severity: high
#   controls: [CM-8]
#   remedy: Drain and terminate the instance, or restore the tag knowing that Karpenter may then collect it.
#   needs: [nodes]
package rules.untracked_instance

import data.lib.causes
import data.lib.check
import data.lib.install
import data.lib.text

checks := check.or_pass(_findings) if not install.gone

_findings contains check.fail(lower(tag.key), message, details) if {
	some i, tag in input.karpenter.listing
	nodes := [node | some node in input.cluster.nodes; not node.starting; _first_missing(node) == i]
	count(nodes) > 0
	message := sprintf("Karpenter %s lists its instances by the tag %s, which is missing from %s. Its garbage collection skips them.", [
		text.version, _label(tag),
		text.counted(causes.total(nodes), "node"),
	])
	details := {"resources": {node.id | some node in nodes}, "remedy": _remedy(nodes[0])}
}

# A node is reported once, however many tags it lacks.
_first_missing(node) := min({i | some i, tag in input.karpenter.listing; not _has(_tags(node), tag)})

# After an upgrade the controller brings its older nodes' tags up to date.
_tags(node) := object.union(node.tags, node.missing_tags) if {
	input.karpenter.upgrade
} else := node.tags

_has(tags, tag) if tag.value in {"", tags[tag.key]}

_label(tag) := tag.key if {
	tag.value == ""
} else := concat("=", [tag.key, tag.value])

_remedy(node) := "Replace these provisioner nodes with nodes of a node pool before running this version." if {
	keys := input.karpenter.tag_keys
	node.tags[keys.provisioner]
	not node.tags[keys.node_pool]
	input.karpenter.pool_key != keys.provisioner
}

else := concat(" ", [
	"Drain and terminate them, or put the tag back.",
	"With the tag, Karpenter's garbage collection may terminate any that has no NodeClaim.",
])
