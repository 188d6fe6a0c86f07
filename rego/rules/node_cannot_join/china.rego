package rules.node_cannot_join

import data.lib.attempts

# EC2's name in China ends in .cn, but nodes there are reported to work under the usual name too.
_trusts_usual_name_in_china(role) if {
	input.account.partition == "aws-cn"
	ec2 := {"type": "Service", "id": "ec2.amazonaws.com"}
	iam.admits(role.trust, ec2, attempts.on_arn("sts:AssumeRole", role.arn, {}).request).verdict == "allowed"
}
