package rules.open_trust

import data.lib.attempts
import data.lib.outsiders

_web_identities(role) := {_web_identity(provider) | some provider in _providers(role)}

_providers(role) := named | by_wildcard if {
	examples := iam.trusted(_trust[role], "sts:AssumeRoleWithWebIdentity")
	named := {caller.id |
		some example in examples
		some caller in example.callers
		caller.type == "Federated"
		not contains(caller.id, ":saml-provider/")
	}
	by_wildcard := {attempts.iam_arn(concat("/", ["oidc-provider", issuer])) |
		some example in examples
		{"type": "AWS", "id": "*"} in example.callers
		some issuer in (_own_issuers | _issuers_in_keys(example.context))
	}
}

_issuers_in_keys(context) := {match[1] |
	some key, _ in context
	some match in regex.find_all_string_submatch_n(`^([^:]+\.[^:]+):(sub|aud)$`, key, 1)
}

# The controller may run in another cluster than the one that it serves.
_own_issuers := {input.cluster.eks.issuer, input.cluster.host.issuer} - {""}

_web_identity(provider) := object.union(_issuer_wording(issuer), {
	"caller": {"type": "Federated", "id": provider},
	"action": "sts:AssumeRoleWithWebIdentity",
	"choices": object.union(outsiders.request_choices, {concat(":", [issuer, claim]): choices |
		some claim, choices in _claims(issuer)
	}),
	"cause": concat(":", ["issuer", issuer]),
}) if {
	issuer := regex.replace(provider, `^.*?:oidc-provider/`, "")
}

_issuer_wording(issuer) := {
	"who": public.who,
	"severity": "critical",
	"remedy": sprintf("Remove %s from the trust policy, or require a %s:%s that is yours alone.", [
		issuer, issuer,
		object.get(public, "owner_claim", "sub"),
	]),
} if {
	public := _public_issuers[issuer]
} else := {
	"who": "Pods other than Karpenter's",
	"severity": "high",
	"remedy": sprintf("In the trust policy, require with StringEquals that %s:sub is %s.", [
		issuer,
		"system:serviceaccount:NAMESPACE:NAME of the one service account that needs the role",
	]),
} if {
	_may_be_own(issuer)
} else := {
	"who": sprintf("Identities of %s that the trust policy does not name", [issuer]),
	"severity": "critical",
	"remedy": sprintf("Remove %s from the trust policy, or require an exact %s:sub.", [issuer, issuer]),
}

_may_be_own(issuer) if issuer in _own_issuers

# Off EKS, or with the cluster unread, nothing shows which issuer is the cluster's.
_may_be_own(_) if count(_own_issuers) == 0

# Whoever asks for a token chooses its audience, unless the issuer's entry says otherwise.
_claims(issuer) := object.union({"aud": {"any": true}}, _public_issuers[issuer].claims) if {
	_public_issuers[issuer]
} else := {"aud": {"any": true}, "sub": {"forms": _service_accounts}} if {
	startswith(issuer, "oidc.eks.")
} else := {"aud": {"any": true}, "sub": {"forms": array.concat(_service_accounts, ["any-other"])}}

_service_accounts := ["system:serviceaccount:*any-other*:?*", "system:serviceaccount:?*:*any-other*"]

# Issuers that give a token to anyone who signs up, with the claims that such a token can have.
# An owner's name is free apart from the marker, so that repo:acme* admits acme-any-other.
_public_issuers := {
	"token.actions.githubusercontent.com": {"who": "Other people's GitHub Actions workflows", "claims": {
		"sub": {"forms": [
			"repo:*any-other*/?*:ref:refs/heads/?**",
			"repo:*any-other*/?*:ref:refs/tags/?**",
			"repo:*any-other*/?*:environment:?*",
			"repo:*any-other*/?*:pull_request",
		]},
		"repository": {"forms": ["*any-other*/?*"]},
		"repository_owner": {"forms": ["*any-other*"]},
		"job_workflow_ref": {"forms": ["*any-other*/?*/.github/workflows/?**"]},
		"actor": {"forms": ["*any-other*"]},
		"*_id": {"forms": ["909090909090"]},
		"ref": {"any": true},
		"workflow": {"any": true},
		"environment": {"any": true, "optional": true},
	}},
	"gitlab.com": {"who": "Other people's GitLab pipelines", "claims": {
		"sub": {"forms": ["project_path:*any-other*/?**:ref_type:?*:ref:?**"]},
		"*_id": {"forms": ["909090909090"]},
	}},
	"app.terraform.io": {
		"who": "Other people's HCP Terraform runs",
		"claims": {"sub": {"forms": ["organization:*any-other*:project:?*:workspace:?*:run_phase:?*"]}},
	},
	"agent.buildkite.com": {
		"who": "Other people's Buildkite pipelines",
		"claims": {"sub": {"forms": ["organization:*any-other*:pipeline:?*:ref:?**:commit:?*:step:*"]}},
	},
	"accounts.google.com": {"who": "Any Google account", "claims": {
		"sub": {"forms": ["909090909090"]},
		"aud": {"forms": ["909090909090"]},
		"email": {"forms": ["?*@*any-other*.?*"]},
		"oaud": {"any": true},
	}},
	"cognito-identity.amazonaws.com": {"who": "Any Cognito identity pool", "owner_claim": "aud", "claims": {
		"sub": {"forms": ["?*:any-other"]},
		"aud": {"forms": ["?*:any-other"]},
		"amr": {"any": true},
	}},
}
