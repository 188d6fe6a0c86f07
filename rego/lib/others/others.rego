# METADATA
# description: What is this controller's own, and the known resources that are not.
package lib.others

import data.lib.attempts
import data.lib.text

# METADATA
# description: |
#   By kind of resource, the exceptions for iam.search that describe the controller's own.
#   An instance is its own if it has one of Karpenter's tags and one that names a cluster
#   which the role serves.
own := {
	"": [],
	"tagged": [_tagged],
	"instance": [_tagged, [[{"key": "ec2:InstanceProfile", "like": profile.arn} |
		some profile in input.cluster.profiles
		_may_be_named(profile)
	]]],
	"launch-template": [_tagged, [[{"tag": input.karpenter.tag_keys.template_cluster, "like": name} | some name in _served]]],
	"instance-profile": [_tagged, [[{"like": arn} | some arn in _own_profiles]]],
	"queue": [[[{"like": concat("", ["*:", name])} | some name in _own_queue_names]]],
}

_tagged := [
	[{"tag": key, "like": "*"} | some key in input.karpenter.ownership.marker_keys],
	array.concat(
		[{"tag": concat("", [input.karpenter.ownership.cluster_key_prefix, name]), "like": "*"} | some name in _served],
		[{"tag": key, "like": name} | some name in _served; some key in _owner_keys],
	),
]

# What the role does as another install's controller is that install's own work. That
# it can terminate the other's nodes is still reported, since those are known resources.
_sharing := [peer | some peer in input.account.clusters; peer.controller == input.cluster.controller.role]

_served := {input.cluster.name} | {peer.name | some peer in _sharing; _is_named(peer.name)}

# A grant can be limited to a name only if a policy or tag spells it out. Leaving out the
# other names keeps the cost of a search from growing with the clusters that share a role.
_is_named(name) if contains(_controller_text, lower(name))

# A JSON escape, or a variable joined to more of a name, can spell any.
_is_named(_) if _spells_indirectly

# It matches \u escapes of letters, digits and dashes, and ${...} with such a character beside it.
_spells_indirectly if regex.match(`\\\\u00(2d|3[0-9]|[4-7])|[\w-]\$\{|\$\{[^}]*\}[\w$-]`, _controller_text)

# The controller's policies and tags in lower case, with its own tags filled in as variables.
_controller_text := strings.replace_n(
	{sprintf("${aws:principaltag/%s}", [lower(key)]): lower(value) | some key, value in input.controller.tags},
	lower(json.marshal(input.controller)),
)

# Skipped profiles can be a thousand, so one counts only if a policy names it.
_may_be_named(profile) if not profile.skipped

_may_be_named(profile) if contains(_controller_text, lower(profile.arn))

# A user's own tag, such as ClusterName, names the cluster as well as Karpenter's do.
_owner_keys := array.concat(input.karpenter.ownership.owner_keys, ["*cluster", "*clustername", "*cluster?name"])

# Karpenter starts a profile's name with the cluster's, and from 1.7 puts it under this path.
_own_profiles contains attempts.iam_arn(sprintf(pattern, [name])) if {
	some name in _served
	some pattern in ["instance-profile/%s_*", "instance-profile/*/%s_*", "instance-profile/karpenter/*/%s/*"]
}

# The ready-made profile of Karpenter's older guides, which may have no node just now.
_own_profiles contains attempts.iam_arn(sprintf("instance-profile/KarpenterNodeInstanceProfile-%s", [name])) if {
	some name in _served
}

_own_profiles contains node.profile if some node in input.cluster.nodes

_own_queue_names contains text.name(input.cluster.queue.arn)

_own_queue_names contains text.name(peer.queue) if {
	some peer in _sharing
	peer.queue != ""
	_is_named(text.name(peer.queue))
}

_own_queue_names contains input.cluster.granted_queue if input.cluster.granted_queue != ""

# Installers name the queue after the cluster, and some add a suffix that their policy leaves open.
_own_queue_names contains sprintf(pattern, [name]) if {
	some name in _served
	some pattern in ["%s", "?arpenter-%s", "?arpenter-%s-*", "%s-?arpenter*"]
}

# METADATA
# description: The roles that only the nodes of clusters with another controller have.
node_roles := {arn | some peer in input.account.clusters; some arn in peer.node_roles} - _own_node_roles

_own_node_roles := {role.arn | some role in input.node_roles} | {arn | some peer in _sharing; some arn in peer.node_roles}

# METADATA
# description: The regions for iam.search, the cluster's first.
regions := array.concat([input.cluster.region], input.account.regions)

# METADATA
# description: Others' instances, live or not, on which the request may be allowed. `label` names one.
instances(request) := array.concat(
	[node |
		some node in iam.screen(input.controller, request, input.account.nodes)
		[node.cluster, node.region] != [input.cluster.name, input.cluster.region]

		# Nodes that name no cluster may well be this one's.
		node.cluster != ""
	],
	iam.screen(input.controller, request, _labelled),
)

# METADATA
# description: What messages call one of the resources of this package.
label(resource) := resource.label if {
	"label" in object.keys(resource)
} else := sprintf("the nodes of %s (%s)", [resource.cluster, resource.region])

# METADATA
# description: A labelled attempt on each of others' instances on which the request may be allowed.
exposed_to(request) := [object.union(attempts.on(request.action, instance), {"label": label(instance)}) |
	some instance in instances(request)
]

# METADATA
# description: The real resources that actions.yaml names under `also`.
# scope: document
also("") := []

also("roles") := [object.union(attempts.imagined(role.arn, role.tags), {"label": whose, "tags_unread": role.tags_unread}) |
	some [role, whose] in _roles
]

also("policies") := [object.union(attempts.imagined(arn, {}), {"label": name, "tags_unread": true}) |
	some [role, whose] in _roles
	some arn in _policy_arns(role)
	name := concat(" ", ["a policy of", whose])
]

also("other-accounts") := [object.union(attempts.imagined(arn, {}), {"label": sprintf("any role of account %s", [account])}) |
	some account in ({split(pattern, ":")[4] | some pattern in _role_patterns("sts:AssumeRole")} - {input.account.id})
	regex.match(`^\d+$`, account)
	arn := sprintf("arn:%s:iam::%s:role/0unnamed", [input.account.partition, account])
]

_roles contains [input.controller, "its own role"]

_roles contains [role, "a node role"] if some role in input.node_roles

# Rights that it adds to a role are its own if it can then launch with that role, or assume it.
_roles contains [{"arn": arn, "tags": {}, "tags_unread": true, "sizes": [], "layers": []}, whose] if {
	some action, verb in {"iam:PassRole": "pass", "sts:AssumeRole": "assume"}
	some pattern in _role_patterns(action)
	name := regex.replace(pattern, `^.*?:role/`, "")
	not name in {"*", pattern}
	arn := attempts.iam_arn(concat("/", ["role", regex.replace(name, `[*?]`, "x")]))
	not arn in {role.arn | some role in array.concat([input.controller], input.node_roles)}
	iam.decide(input.controller, _use_of_role(action, arn).request).verdict == "allowed"
	whose := sprintf("%s, which it can %s", [name, verb])
}

_role_patterns(action) := {pattern |
	some example in iam.examples(input.controller, action)
	some pattern in example.resources
	regex.match(`^arn:[^:]+:iam::[^:]+:(role/|\*)`, pattern)
}

_use_of_role("iam:PassRole", arn) := attempts.pass_role(arn, attempts.ec2_service)

_use_of_role("sts:AssumeRole", arn) := attempts.on_arn("sts:AssumeRole", arn, {})

# No account can change a policy that AWS manages. A boundary is known only by its name.
_policy_arns(role) := {policy.arn | some policy in role.sizes; startswith(policy.arn, attempts.iam_arn(""))} | {arn |
	some layer in role.layers
	layer.kind == "boundary"
	arn := attempts.iam_arn(concat("/", ["policy", layer.policies[0].name]))
}

_labelled := [object.union(instance, {"label": name}) |
	some name, unlisted in _unlisted
	some instance in unlisted
]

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
