# METADATA
# description: Instances that are not this controller's.
package lib.others

import data.lib.attempts

# METADATA
# description: A labelled attempt on each such instance on which the request may be allowed.
exposed_to(request) := array.concat(
	[_attempt(request, node, sprintf("the nodes of %s (%s)", [node.cluster, node.region])) |
		some node in iam.screen(input.controller, request, input.account.nodes)
		[node.cluster, node.region] != [input.cluster.name, input.cluster.region]

		# Nodes that name no cluster may well be this one's.
		node.cluster != ""
	],
	[_attempt(request, instance, label) |
		some label, instances in _unlisted
		some instance in iam.screen(input.controller, request, instances)
	],
)

_attempt(request, instance, label) := object.union(attempts.on(request.action, instance), {"label": label})

# Findings list Karpenter's live nodes only, so these have no ID.
_unlisted := {
	"any untagged instance": [_hypothetical_instance(input.cluster.region, {})],
	"untagged instances in other regions": [_hypothetical_instance(region, {}) |
		some region in input.account.regions
		region != input.cluster.region
	],
	"its cluster's node groups": _node_groups,
	"the nodes of any other Karpenter cluster in the region": input.hypothetical.other_cluster_nodes,
	"the nodes of another cluster that the policy names": _named_clusters,
}

_node_groups := [object.union(instance, {"id": "", "count": 0}) |
	some instance in array.concat(input.cluster.node_groups, [_minimal_node_group])
]

# A cluster that the policy names may have no node just now, or be out of scope.
_named_clusters := [_hypothetical_instance(input.cluster.region, example.resource_tags) |
	some example in iam.examples(input.controller, "ec2:TerminateInstances")
	named := {lower(_cluster_in(key, value)) | some key, value in example.resource_tags}
	count(named) > 0
	not lower(input.cluster.name) in named
]

_cluster_in(key, _) := name if {
	prefix := input.karpenter.ownership.cluster_key_prefix
	startswith(lower(key), prefix)
	name := substring(key, count(prefix), -1)
	regex.match(`^[^*?]+$`, name)
}

_cluster_in(key, value) := value if lower(key) in input.karpenter.ownership.name_keys

_minimal_node_group := _hypothetical_instance(input.cluster.region, {
	input.karpenter.ownership.cluster_key: "owned",
	"aws:autoscaling:groupName": "eks-system",
	"aws:eks:cluster-name": input.cluster.name,
	"eks:cluster-name": input.cluster.name,
	"eks:nodegroup-name": "system",
})

_hypothetical_instance(region, tags) := object.union(attempts.imagined(arn, tags), {"region": region, "context": context}) if {
	arn := sprintf("arn:%s:ec2:%s:%s:instance/i-00000000000000000", [input.account.partition, region, input.account.id])
	context := {"ec2:InstanceProfile": [], "ec2:ManagedResourceOperator": []}
}
