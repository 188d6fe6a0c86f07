# METADATA
# description: The resources of the controller's calls, other than those of a launch.
package lib.targets

import data.lib.attempts
import data.lib.features
import data.lib.node_rights

# METADATA
# description: The attempts of an action on one of the targets that karpenter.yaml names under `on`.
# scope: document
of(action, "") := [attempts.on_arn(action, "*", {})]

of(action, "pricing") := [attempts.on_arn(action, "*", {"region": _pricing_region})]

of(action, "cluster") := [attempts.on_arn(action, input.cluster.arn, {"resource_tags_unread": true}) |
	input.cluster.eks.state == "found"
]

of(action, "zonal-shift") := [attempts.on_arn(action, "*", {"context": context}) |
	input.cluster.eks.state == "found"
	context := {"arc-zonal-shift:ResourceIdentifier": [input.cluster.arn]}
]

of(action, "queue") := [object.union(attempt, {"layers": [queue.policy | queue.state == "found"]}) |
	queue := input.cluster.queue
	attempt := attempts.on_arn(action, queue.arn, {"resource_tags_unread": true})
]

of(action, "ami-parameter") := [object.union(_ami_lookup(action, family), {"grant": _parameter("*")}) |
	some family in _ami_families
]

of(action, "profile-path") := [object.union(attempts.on_arn(action, arn, fields), {"grant": "*"})] if {
	arn := attempts.iam_arn(concat("/", ["instance-profile", input.karpenter.profile_path]))
	fields := {"region": input.account.iam_region}
}

# Karpenter looks a profile up before it exists, so no tag can help.
of(action, "profile-name") := [object.union(attempts.on(action, untagged), {"grant": grant}) |
	some profile in _next_profiles
	untagged := object.union(object.remove(profile, ["tags"]), {"tags": {}})
	grant := attempts.any_of_type(profile.arn)
]

of(action, "new-profile") := [json.remove(attempt, ["request/resource_tags"]) |
	some attempt in _with_tags(action)
]

of(action, "new-profile-tags") := _with_tags(action)

of(action, "live-profile-tags") := [object.union(attempts.on_own(action, profile), {"request": {"request_tags": next.tags}}) |
	some profile in input.cluster.profiles
	profile.in_use
	some next in _next_profiles
]

of(action, "next-profile") := [attempts.on_own(action, profile) | some profile in _next_profiles]

of(action, "profile") := [attempts.on_own(action, profile) |
	some profile in array.concat(input.cluster.profiles, [launch.profile |
		"managed-profile" in features.in_use
		some launch in input.hypothetical.launches
	])
]

# Templates are short-lived, so the next one is judged too.
of(action, "launch-template") := [attempts.on_own(action, template) |
	some template in array.concat(input.cluster.launch_templates, [launch.template | some launch in input.hypothetical.launches])
]

of(action, "node") := [attempts.on_own(action, node) | some node in _live_and_next_nodes]

of(action, "node-missing-tags") := [object.union(attempts.on_own(action, node), {"request": {"request_tags": node.missing_tags}}) |
	some node in _live_and_next_nodes
	count(node.missing_tags) > 0
]

of(action, "node-role") := [object.union(attempt, {"id": role.arn, "count": 1, "request": {"action": action}}) |
	some role in node_rights.roles
	role.arn in input.cluster.passed_roles
	some service in _services_given_the_role
	attempt := attempts.pass_role(role.arn, service)
]

_services_given_the_role contains attempts.ec2_service

# Adding a role to a profile passes it to this name, even in China.
_services_given_the_role contains "ec2.amazonaws.com" if "managed-profile" in features.in_use

_live_and_next_nodes := array.concat(input.cluster.nodes, [launch.node | some launch in input.hypothetical.launches])

_with_tags(action) := [object.union(attempts.on_own(action, profile), {"request": {"request_tags": profile.tags}}) |
	some profile in _next_profiles
]

_next_profiles contains launch.profile if some launch in input.hypothetical.launches

_pricing_region := object.get(
	{"ap": "ap-south-1", "eu": "eu-central-1", "cn": "cn-northwest-1"},
	split(input.cluster.region, "-")[0],
	"us-east-1",
)

_ami_families contains _ami_family(image.name) if some image in input.cluster.images

_ami_families contains "" if count(input.cluster.images) == 0

_ami_family(name) := "bottlerocket/" if {
	startswith(name, "bottlerocket")
} else := "ami-windows-latest/" if {
	startswith(name, "Windows")
} else := "eks/" if {
	startswith(name, "amazon-eks")
} else := ""

# The whole path depends on the node class, so any in the family that the policy
# spells out will do.
_ami_lookup(action, family) := usable[0] if {
	usable := [attempt |
		some verdict in ["allowed", "unknown"]
		some attempt in _lookups_in_policy(action, family)
		iam.decide(input.controller, attempt.request).verdict == verdict
	]
	count(usable) > 0
} else := attempts.on_arn(action, _parameter(concat("", [object.get({"": "eks/"}, family, family), "image_id"])), {})

_lookups_in_policy(action, family) := [attempts.on_arn(action, _parameter(path), {}) |
	some example in iam.examples(input.controller, action)
	some pattern in example.resources
	[_, rest] := split(pattern, ":parameter/aws/service/")
	path := regex.replace(rest, `[*?]`, "x")
	startswith(path, family)
]

# AWS's own parameters are in no account.
_parameter(path) := sprintf("arn:%s:ssm:%s::parameter/aws/service/%s", [input.account.partition, input.cluster.region, path])
