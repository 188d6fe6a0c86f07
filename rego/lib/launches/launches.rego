# METADATA
# description: The requests behind a launch. IAM judges each resource of a call alone.
package lib.launches

import data.lib.attempts

# METADATA
# description: The attempts behind one call, for each pool's next launch.
of(call) := [object.union(attempt, {"pool": real.pool}) |
	some real in input.hypothetical.launches
	launch := _as_made_by(call.job, real)
	some attempt in array.concat(_creations(call, launch), _references(call, launch))
]

_as_made_by("launch", launch) := launch

_as_made_by("validate", launch) := object.union(launch, {"tags": no_pool, "template": {"tags": no_pool}}) if {
	no_pool := {input.karpenter.tag_keys.node_pool: ""}
}

_creations(call, launch) := [attempt |
	some type in call.creates
	some action, context in {
		call.action: _context(call, type, launch),
		"ec2:CreateTags": object.union(_instance_keys(type, launch), {"ec2:CreateAction": [trim_prefix(call.action, "ec2:")]}),
	}
	[action, call.maybe_untagged] != ["ec2:CreateTags", true]
	arn := attempts.regional_arn("ec2", concat("/", [type, "*"]))
	attempt := object.union({"owned": true, "label": type}, attempts.on_arn(action, arn, {
		"request_tags": _tags(type, launch),
		"unknown_tags": launch.node.unknown_tags,
		"context": context,
	}))
]

_tags(type, launch) := launch.template.tags if {
	type == "launch-template"
} else := launch.tags

_context(call, type, launch) := object.union(_run_context(call, launch), _instance_keys(type, launch)) if {
	call.action == "ec2:RunInstances"
} else := object.filter(_instance_keys(type, launch), _fleet_keys)

_instance_keys(type, launch) := launch.node.context if {
	type == "instance"
} else := {}

# In a real launch it is the fleet that runs instances, on the controller's behalf.
_run_context(call, launch) := {
	"ec2:LaunchTemplate": [launch.template.arn],
	"aws:ViaAWSService": [{"launch": "true", "validate": "false"}[call.job]],
}

_fleet_keys := {"ec2:AvailabilityZone", "ec2:InstanceProfile", "ec2:InstanceType", "ec2:Tenancy"}

_references(call, launch) := [object.union(attempt, {
	"label": type,
	"owned": type == "launch-template",
	"grant": attempts.any_of_type(resource.arn),
	"request": {"context": _context(call, type, launch)},
}) |
	some type in call.uses
	some resource in _used(type, launch)
	attempt := attempts.on(call.action, resource)
]

_used(type, launch) := [launch.template] if {
	type == "launch-template"
} else := _live[type] if {
	count(_live[type]) > 0
} else := [object.union(attempts.imagined(_placeholder(type), {}), {"tags_unread": type != "spot-instances-request"})]

_live := {
	"subnet": input.cluster.subnets,
	"security-group": input.cluster.security_groups,
	"image": input.cluster.images,
}

# An image's ARN names no account.
_placeholder(type) := sprintf("arn:%s:ec2:%s::image/*", [input.account.partition, input.cluster.region]) if {
	type == "image"
} else := attempts.regional_arn("ec2", concat("/", [type, "*"]))
