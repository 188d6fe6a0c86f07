package rules.cannot_assume_role_test

import data.lib.fixture
import data.rules.cannot_assume_role as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_no_tags := fixture.trusting("pods.eks.amazonaws.com", "sts:AssumeRole")

_associations(lookup) := {"eks": {"value": {"associations": lookup}}}

_provider(issuer) := concat("/", ["arn:aws:iam::111122223333:oidc-provider", issuer])

_irsa(issuer, operator, subject, provider) := {
	"trust": {
		"Effect": "Allow",
		"Principal": {"Federated": _provider(issuer)},
		"Action": "sts:AssumeRoleWithWebIdentity",
		"Condition": {operator: {concat(":", [issuer, "sub"]): subject}},
	},
	"cluster": _associations({"value": []}),
	"account": {"oidcProviders": {_provider(fixture.issuer): provider}},
}

_registered := fixture.found({"clientIds": ["sts.amazonaws.com"]})

test_pod_identity_needs_tag_session if {
	finding := fixture.only(_checks({"trust": _no_tags}))
	finding.evidence.actions == {"sts:TagSession"}
	not finding.curable
}

test_tag_session_is_not_needed_without_session_tags if {
	association := {"namespace": "a", "serviceAccount": "b", "role": fixture.controller_arn, "disableSessionTags": true}
	fixture.passes(_checks({"trust": _no_tags, "cluster": _associations({"value": [association]})}))
}

test_association_is_gone if fixture.only(_checks({"cluster": _associations({"value": []})})).cause == "association"

test_unread_associations_are_unknown if {
	fixture.only(_checks({"cluster": _associations({"state": "", "value": []})})).status == "unknown"
}

test_irsa_with_any_service_account_is_quiet[subject] if {
	some subject in ["system:serviceaccount:ops:scaler", "system:serviceaccount:karpenter:*", "system:serviceaccount:*"]
	fixture.passes(_checks(_irsa(fixture.issuer, "StringLike", subject, _registered)))
}

test_irsa_star_under_string_equals if {
	finding := fixture.only(_checks(_irsa(fixture.issuer, "StringEquals", "system:serviceaccount:*:karpenter", _registered)))
	contains(concat("", finding.evidence.hints), "StringLike")
}

test_irsa_trusts_the_clusters_old_issuer if {
	finding := fixture.only(_checks(_irsa("oidc.example.com/id/OLD", "StringLike", "system:serviceaccount:a:b", _registered)))
	finding.status == "fail"
	contains(finding.remedy, fixture.issuer)
}

test_irsa_provider_is_missing if {
	fixture.only(_checks(_irsa(fixture.issuer, "StringLike", "*", fixture.absent))).cause == "provider"
}

test_irsa_provider_lacks_the_audience if {
	fixture.only(_checks(_irsa(fixture.issuer, "StringLike", "*", fixture.found({"clientIds": ["x"]})))).cause == "audience"
}

test_role_is_gone if {
	fixture.only(_checks({"account": {"roles": {fixture.controller_arn: fixture.absent}}})).cause == "role"
}

_via := "arn:aws:iam::111122223333:role/via"

_root := "arn:aws:iam::111122223333:root"

_trusting_role(principal, condition) := {"Effect": "Allow", "Principal": {"AWS": principal}, "Action": "sts:*", "Condition": condition}

_via_role(statements) := fixture.role(fixture.trusting("pods.eks.amazonaws.com", "sts:*"), statements)

_may_chain := {"Chain": fixture.allow("sts:*", fixture.controller_arn, {})}

_chained(via, trust) := _checks({
	"cluster": _associations({"value": [{"namespace": "a", "serviceAccount": "b", "role": _via, "targetRole": fixture.controller_arn}]}),
	"account": {"roles": {_via: via}},
	"trust": trust,
})

test_target_must_trust_the_role_before_it if {
	finding := fixture.only(_chained(_via_role({}), fixture.trusting("pods.eks.amazonaws.com", "sts:*")))
	[finding.status, finding.role, finding.cause] == ["fail", fixture.controller_arn, "trust:allow:"]
}

test_target_that_names_the_role_needs_no_allow if fixture.passes(_chained(_via_role({}), _trusting_role(_via, {})))

test_target_that_trusts_the_account_needs_an_allow if {
	finding := fixture.only(_chained(_via_role({}), _trusting_role(_root, {})))
	[finding.status, finding.role, finding.cause, finding.curable] == ["fail", _via, "identity:allow:", true]
	finding.evidence.actions == {"sts:AssumeRole", "sts:TagSession"}
	fixture.passes(_chained(_via_role(_may_chain), _trusting_role(_root, {})))
}

test_session_tags_need_their_own_allow if {
	via := _via_role({"Chain": fixture.allow("sts:AssumeRole", "*", {})})
	fixture.only(_chained(via, _trusting_role(_root, {}))).evidence.actions == {"sts:TagSession"}
}

test_first_role_has_the_session_tags if {
	condition := {"StringEquals": {"aws:PrincipalTag/kubernetes-namespace": "a"}}
	fixture.passes(_chained(_via_role(_may_chain), _trusting_role(_root, condition)))
}

test_first_role_is_gone if {
	finding := fixture.only(_chained(fixture.absent, _trusting_role(_root, {})))
	[finding.status, finding.role, finding.cause] == ["fail", _via, "role"]
}

test_unread_policies_of_the_first_role_are_unknown if {
	via := object.union(_via_role({}), {"value": {"attached": fixture.unread}})
	fixture.brief(_chained(via, _trusting_role(_root, {}))) == {["unknown", "identity:unread:", set()]}
}

_asks_for(id) := _chained(_via_role(_may_chain), _trusting_role(_root, {"StringEquals": {"sts:ExternalId": id}}))

test_external_id if {
	fixture.passes(_asks_for("us-east-1/111122223333/prod/a/b"))
	fixture.brief(_asks_for("us-east-1/111122223333/dev/a/b")) == {["fail", "trust:allow:sts:externalid", set()]}
}

_in_own_organization(organization) := _checks({
	"account": {"organization": organization},
	"trust": object.union(
		fixture.trusting("pods.eks.amazonaws.com", "sts:*"),
		{"Condition": {"StringEquals": {"aws:SourceOrgId": "${aws:ResourceOrgId}"}}},
	),
})

test_trust_limited_to_its_own_organization if {
	fixture.passes(_in_own_organization(fixture.found({"id": "o-1", "scps": fixture.absent})))
	fixture.only(_in_own_organization(fixture.absent)).status == "fail"
	fixture.only(_in_own_organization(fixture.unread)).status == "unknown"
}
