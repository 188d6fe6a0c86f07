package lib.targets

import data.lib.attempts

of(action, "own-parameter") := [attempts.on_arn(action, _parameter_arn(name), {"resource_tags_unread": true}) |
	some name in {name | some class in input.cluster.node_classes; some name in class.image_parameters}
]

# A name may end in a version or label, which is no part of the ARN. AWS's own parameters belong to no account.
_parameter_arn(name) := name if {
	startswith(name, "arn:")
} else := _parameter(trim_prefix(split(name, ":")[0], "/aws/service/")) if {
	startswith(name, "/aws/service/")
} else := attempts.regional_arn("ssm", concat("/", ["parameter", trim_prefix(split(name, ":")[0], "/")]))
