package rules.cannot_assume_role

import data.lib.causes
import data.lib.check
import data.lib.entrance
import data.lib.text

_trusted_providers contains caller.id if {
	some caller in _trusted("sts:AssumeRoleWithWebIdentity")
	caller.type == "Federated"
}

# Off EKS, or in another account, nothing shows the host's issuer, so the trust policy is taken at its word.
_providers := {entrance.host_provider} if {
	input.cluster.host.eks == "found"
} else := {provider | input.cluster.host.eks == "absent"; some provider in _trusted_providers}

_irsa_findings(provider) := (_provider_findings(provider) | _web_identity_findings(provider)) | _sts_endpoint_findings(provider)

_provider(arn) := object.get(input.account.oidc_providers, arn, {"state": "unread", "client_ids": []})

_provider_findings(arn) := {check.unread("the OIDC provider")} if {
	_provider(arn).state == "unread"
} else := {check.fail("provider", sprintf("The OIDC provider %s does not exist, so IRSA cannot work.", [arn]), {
	"role": input.controller.arn,
	"remedy": "Create the provider for the cluster's issuer, with the audience sts.amazonaws.com.",
})} if {
	_provider(arn).state == "absent"
} else := {check.fail("audience", sprintf("The OIDC provider %s does not list the audience sts.amazonaws.com.", [arn]), {
	"role": input.controller.arn,
	"resources": [arn],
	"remedy": "Add sts.amazonaws.com to the provider's client IDs.",
})} if {
	input.cluster.host.eks == "found"
	not "sts.amazonaws.com" in _provider(arn).client_ids
} else := set()

# Unless Kubernetes shows the pod's service account, any that the policy names will do.
_web_identity_findings(provider) := set() if {
	some token in _tokens(provider)
	iam.admits(input.controller.trust, token.caller, token.attempts[0].request).verdict == "allowed"
} else := {check.cured_by(check.finding(group, message), remedy) |
	token := _tokens(provider)[0]
	some group in causes.refused(input.controller.arn, input.controller.trust, token.caller, token.attempts)
	message := sprintf("%s %s assume %s through IRSA.", [_who, text.cannot(group), input.controller.name])
	remedy := sprintf(
		"Trust %s for sts:AssumeRoleWithWebIdentity, with :aud sts.amazonaws.com and :sub Karpenter's service account.",
		[provider],
	)
}

_tokens(provider) := [entrance.by_irsa(input.controller, provider, subject, audience) |
	some subject in _subjects
	some audience in array.concat(["sts.amazonaws.com"], [id |
		input.cluster.host.eks == "absent"
		some id in _provider(provider).client_ids
	])
]

_pod_subject := concat(":", ["system:serviceaccount", _service_account])

default _who := "The cluster's service accounts"

_who := sprintf("Karpenter's pod, as %s,", [_pod_subject])

_subjects := [_pod_subject] if {
	_pod_subject
} else := array.concat(_subjects_in_policy, ["system:serviceaccount:kube-system:karpenter"])

_subjects_in_policy := [subject |
	some example in iam.trusted(input.controller.trust, "sts:AssumeRoleWithWebIdentity")
	some key, values in example.context
	endswith(key, ":sub")
	some subject in values
	regex.match(`^system:serviceaccount:[a-z0-9-]+:[a-z0-9.-]+$`, subject)
]
