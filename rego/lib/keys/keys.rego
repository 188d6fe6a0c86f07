# METADATA
# description: The calls that EC2 makes to KMS when it launches a node with an encrypted disk.
package lib.keys

import data.lib.attempts

# METADATA
# description: The value of kms:ViaService. It has this suffix in every partition.
via_ec2 := sprintf("ec2.%s.amazonaws.com", [input.cluster.region])

# METADATA
# description: The attempts that EC2 makes on one of input.cluster.keys with the controller's rights.
uses(key) := [object.union(_on(action, key), {"layers": [key.policy, key.grants], "request": {"context": _via_service}}) |
	some action in _actions(key)
]

# METADATA
# description: |
#   Whether every launch makes the call. The EBS guide asks for the other actions too,
#   and does not say when they are checked.
# scope: document
is_certain(key, action) if {
	not key.only_decrypts
	action in _at_every_launch
}

is_certain(key, "kms:ReEncryptFrom") if key.only_decrypts

# METADATA
# description: |
#   How the host of a new instance unlocks its disk. It does so through the grant that EC2
#   has just made, as a role of EC2's own and from outside the account's networks.
by_host(key) := {
	"session": {
		"arn": _host_role,
		"layers": [layer | some layer in input.controller.layers; layer.kind == "scp"],
		"context": object.union(object.filter(input.controller.context, _account_keys), _no_network),
	},
	"layer": with_statement(key.policy, {"Effect": "Allow", "Principal": {"AWS": _host_role}, "Action": "*", "Resource": "*"}),
	"attempts": [_on("kms:Decrypt", key)],
}

# METADATA
# description: |
#   The attempts that every launch makes on aws/ebs, the key that AWS manages. They name no
#   resource, since asking for its ARN could create it, so a Deny applies if it covers every key.
uses_of_aws_key := [object.union(_on(action, _aws_key), {"request": {"context": _via_service}}) |
	some action in _at_every_launch
]

# METADATA
# description: A key's policy with one more statement.
with_statement(layer, statement) := object.union(layer, {"policies": array.concat(layer.policies, [added])}) if {
	added := {"name": "added", "document": json.marshal({"Version": "2012-10-17", "Statement": statement})}
}

_at_every_launch := {"kms:CreateGrant", "kms:GenerateDataKeyWithoutPlaintext"}

_aws_key := object.union(attempts.imagined("", {}), {"context": {"kms:ResourceAliases": ["alias/aws/ebs"]}})

_actions(key) := ["kms:CreateGrant", "kms:Decrypt", "kms:DescribeKey", "kms:ReEncryptFrom"] if {
	key.only_decrypts
} else := [
	"kms:CreateGrant", "kms:GenerateDataKeyWithoutPlaintext",
	"kms:Decrypt", "kms:DescribeKey", "kms:ReEncryptFrom", "kms:ReEncryptTo",
]

_on(action, key) := object.union(attempts.on(action, key), {"request": {"context": {
	"kms:CallerAccount": [input.account.id],
	"kms:ViaService": [via_ec2],
	"kms:GrantIsForAWSResource": ["true" | action == "kms:CreateGrant"],
	"kms:EncryptionContextKeys": ["aws:ebs:id" | action != "kms:DescribeKey"],
	"kms:EncryptionContext:aws:ebs:id": ["vol-00000000000000000" | action != "kms:DescribeKey"],
}}})

_via_service := {"aws:ViaAWSService": ["true"], "aws:CalledVia": [attempts.ec2_service]}

_host_role := attempts.iam_arn("role/aws:ec2-infrastructure")

_account_keys := {"aws:CurrentTime", "aws:EpochTime", "aws:PrincipalOrgID", "aws:PrincipalOrgPaths"}

_no_network := {"aws:SourceIp": [], "aws:SourceVpc": [], "aws:SourceVpce": []}
