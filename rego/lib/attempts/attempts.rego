# METADATA
# description: |
#   Builds attempts. An attempt is a request for IAM, with the live resource that it
#   concerns (id, count) and what a fix for it may name (grant, owned).
package lib.attempts

# METADATA
# description: An action on one of the input's resources.
on(action, resource) := {
	"id": resource.id,
	"count": resource.count,
	"request": {
		"action": action,
		"resource": resource.arn,
		"region": resource.region,
		"resource_tags": resource.tags,
		"resource_tags_unread": resource.tags_unread,
		"unknown_tags": resource.unknown_tags,
		"context": resource.context,
	},
}

# METADATA
# description: An action on something of Karpenter's own, which a fix allows by its ownership tags.
on_own(action, resource) := object.union(on(action, resource), {"owned": true, "grant": any_of_type(resource.arn)})

# METADATA
# description: An action on an ARN or on "*". `fields` are further fields of the request.
on_arn(action, arn, fields) := {
	"id": "",
	"count": 0,
	"request": object.union({"action": action, "resource": arn, "region": input.cluster.region}, fields),
}

# METADATA
# description: Asks whether an action is allowed on any resource at all. A fix for it names `grant`.
anywhere(action, grant) := object.union(on_arn(action, "", {}), {"grant": grant})

# METADATA
# description: A resource that does not exist.
imagined(arn, tags) := {
	"id": "",
	"count": 0,
	"arn": arn,
	"region": input.cluster.region,
	"tags": tags,
	"tags_unread": false,
	"unknown_tags": [],
	"context": {},
}

# METADATA
# description: An ARN in the cluster's account and region.
regional_arn(service, path) := concat(":", [
	"arn", input.account.partition, service,
	input.cluster.region, input.account.id, path,
])

# METADATA
# description: An IAM ARN in the cluster's account.
iam_arn(path) := concat(":", ["arn", input.account.partition, "iam", "", input.account.id, path])

# METADATA
# description: The pattern for every resource of an ARN's type, account and region.
any_of_type(arn) := concat("", [split(arn, "/")[0], "/*"])

# METADATA
# description: EC2's service principal.
# scope: document
default ec2_service := "ec2.amazonaws.com"

ec2_service := "ec2.amazonaws.com.cn" if input.account.partition == "aws-cn"

# METADATA
# description: Giving a role to an instance, through one of EC2's service principals.
pass_role(arn, service) := on_arn("iam:PassRole", arn, {"context": {
	"iam:PassedToService": [service],
	"iam:AssociatedResourceArn": [regional_arn("ec2", "instance/*")],
}})

# METADATA
# description: The organization keys of a service that acts for the same account that a trust or queue policy is in.
source_organization(layer) := {replace(key, "aws:Resource", "aws:Source"): values | some key, values in layer.context}
