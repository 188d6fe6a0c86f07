# METADATA
# title: Karpenter can read any of the account's parameters, secrets or objects
# description: |
#   Karpenter reads only the parameters that name images. Whoever takes over its pod
#   can read the passwords, tokens and data of the whole account. The direct use of any
#   KMS key counts too. A grant on a named folder or resource is not reported, but
#   one on buckets or secrets whose name begins with a wildcard is.
# custom:
#   severity: medium
#   remedy: Allow ssm:GetParameter only on AWS's own parameters and on the folders that node classes name.
#   controls: [AC-3, AC-6]
#   reach: true
#   auto_mode: true
package rules.can_read_secrets

import data.lib.check
import data.lib.excess

checks := check.or_pass(excess.findings("can-read-secrets", _limit)) if input.controller

_limit := "EKS Auto Mode needs none of this." if {
	input.karpenter.auto_mode
} else := sprintf(
	concat(" ", [
		"Karpenter needs only ssm:GetParameter, on arn:%s:ssm:%s::parameter/aws/service/* and on any parameter",
		"that a node class names. It needs KMS keys only by name, or under kms:ViaService.",
	]),
	[input.account.partition, input.cluster.region],
)
