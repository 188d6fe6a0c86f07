# METADATA
# description: The requests behind a launch. IAM judges each resource of a call alone.
package lib.launches

import data.lib.attempts
import data.lib.features

# METADATA
# description: The attempts behind one call, for each pool's next launch.
of(call) := [object.union(attempt, {"pool": real.pool, "pools": real.pools, "classes": object.get(real, "classes", [])}) |
	some real in features.launches_of(call)
	launch := _with_disks_of(call, _as_made_by(call.job, real))
	some certain in array.concat(_creations(call, launch), _references(call, launch))
	attempt := _with_unknown_tags(launch.unconfirmed_tags, certain)
]

# A tag that was seen only on instances may satisfy a condition. It cannot be the
# certain cause of a denial, since another tool may add it after the launch.
_with_unknown_tags(keys, attempt) := object.union(object.remove(attempt, ["request"]), {"request": doubted}) if {
	count(keys) > 0
	iam.decide(input.controller, attempt.request).verdict == "denied"
	dropped := [some_keys |
		some some_keys in array.concat([[key] | some key in keys], [keys])
		iam.decide(input.controller, _without_tags(attempt.request, some_keys)).verdict != "denied"
	][0]
	unknown := array.concat(attempt.request.unknown_tags, dropped)
	doubted := object.union(_without_tags(attempt.request, dropped), {"unknown_tags": unknown})
} else := attempt

_without_tags(request, keys) := object.union(object.remove(request, object.keys(kept)), kept) if {
	kept := {field: object.remove(request[field], keys) | some field in ["request_tags", "resource_tags"]}
}

_as_made_by("launch", launch) := launch

_as_made_by("validate", launch) := object.union(launch, {
	"tags": no_pool,
	"template": {"tags": no_pool},
	"node": {"context": {"ec2:InstanceMarketType": ["on-demand"]}},
}) if {
	no_pool := {input.karpenter.tag_keys.node_pool: ""}
}

_with_disks_of(call, launch) := object.union(launch, {"volumes": [{"ec2:Encrypted": ["false"]}]}) if {
	call.image_disks
} else := launch

_creations(call, launch) := [attempt |
	some type in call.creates
	some keys in _keys_of_each(type, launch)
	some action, context in {
		call.action: _context(call, keys, launch),
		"ec2:CreateTags": _tagging_context(call, keys),
	}
	[action, call.maybe_untagged] != ["ec2:CreateTags", true]
	arn := attempts.regional_arn("ec2", concat("/", [type, "*"]))
	attempt := object.union({"owned": true, "label": type}, attempts.on_arn(action, arn, {
		"request_tags": _tags(type, launch),
		"unknown_tags": launch.unknown_tags,
		"context": context,
	}))
]

_tags(type, launch) := launch.template.tags if {
	type == "launch-template"
} else := launch.tags

_context(call, keys, launch) := object.union(_run_context(call, launch), keys) if {
	call.action == "ec2:RunInstances"
} else := object.filter(keys, _fleet_keys)

_tagging_context(call, keys) := object.union(
	object.remove(keys, ["ec2:AssociatePublicIpAddress"]),
	{"ec2:CreateAction": [trim_prefix(call.action, "ec2:")]},
)

# The condition keys of each resource of a type that a launch creates.
_keys_of_each(type, launch) := object.get(
	{"instance": [launch.node.context], "volume": launch.volumes, "network-interface": [launch.network_interface]},
	type,
	[{}],
)

# In a real launch it is the fleet that runs instances, on the controller's behalf.
_run_context(call, launch) := {
	"ec2:LaunchTemplate": [launch.template.arn],
	"aws:ViaAWSService": [{"launch": "true", "validate": "false"}[call.job]],
}

_fleet_keys := {
	"ec2:AvailabilityZone", "ec2:InstanceProfile", "ec2:InstanceType", "ec2:Tenancy",
	"ec2:Encrypted", "ec2:VolumeIops", "ec2:VolumeSize", "ec2:VolumeThroughput", "ec2:VolumeType",
}

_references(call, launch) := [object.union(attempt, {
	"label": type,
	"owned": type == "launch-template",
	"grant": attempts.any_of_type(resource.arn),
	"request": {"context": _context(call, {}, launch)},
}) |
	some type in call.uses
	some resource in _used(type, launch)
	attempt := attempts.on(call.action, resource)
]

_used(type, launch) := [launch.template] if {
	type == "launch-template"
} else := live if {
	ids := launch[_fields[type]]
	live := [resource | some id in ids; resource := _by_id[id]]
	count(live) > 0
} else := [object.union(attempts.imagined(_placeholder(type), {}), {"tags_unread": type != "spot-instances-request"})]

_fields := {"subnet": "subnets", "security-group": "security_groups", "image": "images"}

_by_id[resource.id] := resource if {
	some resources in [input.cluster.subnets, input.cluster.security_groups, input.cluster.images]
	some resource in resources
}

# An image's ARN names no account.
_placeholder(type) := sprintf("arn:%s:ec2:%s::image/*", [input.account.partition, input.cluster.region]) if {
	type == "image"
} else := attempts.regional_arn("ec2", concat("/", [type, "*"]))
