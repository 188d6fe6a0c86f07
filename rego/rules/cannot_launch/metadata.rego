# The account's defaults for instance metadata refuse a launch that IAM allows.
package rules.cannot_launch

import data.lib.check
import data.lib.text

_defaults := input.cluster.metadata_defaults

_findings contains check.fail("metadata-tags", message, {"status": status, "remedy": remedy}) if {
	_defaults.tags
	status := {"account-default": "fail", "unknown": "unknown"}[_defaults.karpenter_tags]
	message := sprintf("Karpenter %s %s launch nodes: %s, and EC2 then refuses tag keys with a slash, as Karpenter's have.", [
		text.version, text.cannot({"status": status}),
		"the region puts tags in instance metadata by default",
	])
	remedy := sprintf("Turn instance metadata tags off in %s. From 1.1 Karpenter turns them off itself.", [_where_set])
}

_findings contains check.fail("metadata-tokens", message, {"remedy": remedy}) if {
	_defaults.tokens_enforced
	refused := [launch |
		some launch in input.hypothetical.launches
		launch.node.context["ec2:MetadataHttpTokens"] == ["optional"]
	]
	count(refused) > 0
	message := sprintf(
		"Karpenter cannot launch nodes%s: the node class allows IMDSv1, and the region enforces IMDSv2.",
		[_where({"attempts": refused})],
	)
	remedy := sprintf("Set spec.metadataOptions.httpTokens to required, or stop enforcing it in %s.", [_where_set])
}

default _where_set := "the account's defaults (aws ec2 modify-instance-metadata-defaults)"

_where_set := "the organization's declarative policy for EC2" if _defaults.declarative
