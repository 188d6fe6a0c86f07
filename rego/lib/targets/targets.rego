# METADATA
# description: The resources of the controller's calls, other than those of a launch.
package lib.targets

import data.lib.attempts
import data.lib.features
import data.lib.node_rights
import data.lib.text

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

of(action, "profile-path") := [_listing(action, attempts.iam_arn(concat("/", ["instance-profile", input.karpenter.profile_path])))]

of(action, "class-profile-path") := [_listing(action, path) |
	some path in {trim_suffix(profile.arn, text.name(profile.arn)) | some profile in _next_profiles}
]

# Karpenter looks a profile up by name before it exists, so it has neither a path nor tags.
of(action, "profile-name") := [object.union(attempts.on(action, missing), {"grant": attempts.any_of_type(missing.arn)}) |
	some name in {text.name(profile.arn) | some profile in _next_profiles}
	missing := object.union(
		attempts.imagined(attempts.iam_arn(concat("/", ["instance-profile", name])), {}),
		{"region": input.account.iam_region},
	)
]

of(action, "made-profile") := [object.union(attempts.on(action, profile), {"grant": attempts.any_of_type(profile.arn)}) |
	some profile in _next_profiles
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
	not profile.skipped
]

# Templates are short-lived, so the next one is judged too.
of(action, "launch-template") := [attempts.on_own(action, template) |
	some template in array.concat(input.cluster.launch_templates, [launch.template | some launch in input.hypothetical.launches])
]

of(action, "node") := [attempts.on_own(action, _once_started(node)) | some node in _live_and_next_nodes]

of(action, "node-missing-tags") := [object.union(attempts.on_own(action, node), {"request": {"request_tags": node.missing_tags}}) |
	some node in _live_and_next_nodes
	count(node.missing_tags) > 0
]

of(action, "node-role") := [_on_role(action, role, attempt) |
	some role in _passed_roles
	some attempt in _passes_at_launch(role.arn)
]

# IAM makes this request, so it names no region, and this service even in China.
of(action, "role-for-profile") := [_on_role(action, role, object.union(attempt, {"request": {"context": anywhere}})) |
	anywhere := {"iam:AssociatedResourceArn": [sprintf("arn:%s:ec2:*:%s:instance/*", [input.account.partition, input.account.id])]}
	some role in _passed_roles
	_goes_in_made_profile(role)
	attempt := object.union(attempts.pass_role(role.arn, "ec2.amazonaws.com"), {"label": "instance-profile"})
]

_passed_roles contains role if {
	some role in node_rights.roles
	role.arn in input.cluster.passed_roles
}

_on_role(action, role, attempt) := object.union(attempt, {"id": role.arn, "count": 1, "request": {"action": action}})

_goes_in_made_profile(_) if count(input.cluster.profiles) == 0

_goes_in_made_profile(role) if role.arn in {profile.role | some profile in input.cluster.profiles}

# EC2 authorizes the pass in its own region, and AWS does not say whether
# aws:RequestedRegion is then EC2's or IAM's. A verdict that turns on it is unverified.
_passes_at_launch(arn) := [object.union(attempt, {"label": label}) | some attempt in both] if {
	pass := attempts.pass_role(arn, attempts.ec2_service)
	both := {object.union(pass, {"request": {"context": {"aws:RequestedRegion": [region]}}}) |
		some region in [input.cluster.region, input.account.iam_region]
	}
	verdicts := {iam.decide(input.controller, attempt.request).verdict | some attempt in both}
	label := {1: "launch", 2: "unverified"}[count(verdicts)]
}

_listing(action, path) := object.union(attempts.on_arn(action, path, {"region": input.account.iam_region}), {"grant": "*"})

_live_and_next_nodes := array.concat(input.cluster.nodes, [launch.node | some launch in input.hypothetical.launches])

# A node that is still starting is judged with the tags that it is about to get. The
# next node stands for one that never gets them.
_once_started(node) := object.union(node, {"tags": node.missing_tags}) if {
	node.starting
} else := node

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

# The rest of the path depends on the node class, so any of the family and the cluster's
# Kubernetes version that the policy spells out will do.
_ami_lookup(action, family) := usable[0] if {
	usable := [attempt |
		some verdict in ["allowed", "unknown"]
		some attempt in array.concat([_usual_lookup(action, family)], _lookups_in_policy(action, family))
		iam.decide(input.controller, attempt.request).verdict == verdict
	]
	count(usable) > 0
} else := _usual_lookup(action, family)

_usual_lookup(action, family) := attempts.on_arn(action, _parameter(_usual_path(family)), {})

_lookups_in_policy(action, family) := [attempts.on_arn(action, _parameter(path), {}) |
	some example in iam.examples(input.controller, action)
	some pattern in example.resources
	[_, rest] := split(pattern, ":parameter/aws/service/")
	path := strings.replace_n({"*": _kubernetes, "?": "x"}, rest)
	startswith(path, family)
	_fits_kubernetes(path)
]

_fits_kubernetes(_) if input.cluster.eks.version == ""

_fits_kubernetes(path) if _kubernetes in regex.find_n(`\d+\.\d+`, path, 1)

default _kubernetes := "x"

_kubernetes := input.cluster.eks.version if input.cluster.eks.version != ""

_usual_path(family) := sprintf(
	object.get(
		{
			"bottlerocket/": "bottlerocket/aws-k8s-%s/x86_64/latest/image_id",
			"ami-windows-latest/": "ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-%s/image_id",
		},
		family,
		"eks/optimized-ami/%s/amazon-linux-2023/x86_64/standard/recommended/image_id",
	),
	[_kubernetes],
)

# AWS's own parameters are in no account.
_parameter(path) := sprintf("arn:%s:ssm:%s::parameter/aws/service/%s", [input.account.partition, input.cluster.region, path])
