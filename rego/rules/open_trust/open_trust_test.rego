package rules.open_trust_test

import data.lib.fixture
import data.rules.open_trust as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

_trusting(role, statements) := _checks({"account": {"roles": {role: {"value": {"trust": fixture.document(statements)}}}}})

_controller(statements) := _trusting(fixture.controller_arn, statements)

_outcomes(checks) := {[result.status, result.cause, result.severity] | some result in checks; result.status != "pass"}

_anyone(condition) := {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole", "Condition": condition}

_open := {["fail", "anyone", "critical"]}

_federated(issuer, operator, claims) := {
	"Effect": "Allow",
	"Principal": {"Federated": concat("/", ["arn:aws:iam::111122223333:oidc-provider", issuer])},
	"Action": "sts:AssumeRoleWithWebIdentity",
	"Condition": {operator: {concat(":", [issuer, claim]): value | some claim, value in claims}},
}

_github := "token.actions.githubusercontent.com"

test_healthy_cluster_passes if fixture.passes(_checks({}))

test_conditions_that_do_not_limit[name] if {
	some name, condition in {
		"none": {},
		"if exists": {"StringEqualsIfExists": {"aws:PrincipalOrgID": "o-abcdefghij"}},
		"for all values": {"ForAllValues:StringLike": {"aws:PrincipalOrgPaths": "o-abcdefghij/*"}},
		"any organization": {"StringLike": {"aws:PrincipalOrgID": "o-*"}},
		"a role's name": {"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/ops/admin"}},
		"all but one": {"StringNotEquals": {"aws:PrincipalAccount": "444455556666"}},
		"a tag": {"StringEquals": {"aws:PrincipalTag/team": "platform"}},
		"an external ID": {"StringEquals": {"sts:ExternalId": "a:b/c"}},
		"MFA": {"Bool": {"aws:MultiFactorAuthPresent": true}},
		"a variable": {"StringEquals": {"sts:RoleSessionName": "${aws:username}"}},
	}
	_outcomes(_controller([_anyone(condition)])) == _open
}

test_conditions_that_limit[name] if {
	some name, condition in {
		"organization": {"StringEquals": {"aws:PrincipalOrgID": "o-abcdefghij"}},
		"unit": {"ForAnyValue:StringLike": {"aws:PrincipalOrgPaths": "o-abcdefghij/*"}},
		"account": {"StringEquals": {"aws:PrincipalAccount": "444455556666"}},
		"account, always present": {"StringEqualsIfExists": {"aws:PrincipalAccount": "444455556666"}},
		"own account": {"StringEquals": {"aws:PrincipalAccount": "${aws:ResourceAccount}"}},
		"roles of an account": {"StringLike": {"aws:PrincipalArn": "*:111122223333:role/*"}},
		"source": {"ArnLike": {"aws:SourceArn": "arn:aws:eks:us-east-1:111122223333:cluster/prod"}},
		"expired": {"DateLessThan": {"aws:CurrentTime": "2020-01-01T00:00:00Z"}},
	}
	fixture.passes(_controller([_anyone(condition)]))
}

test_named_principals_pass if {
	named := {"AWS": ["444455556666", "arn:aws:iam::111122223333:role/admin"]}
	fixture.passes(_controller([object.union(_anyone({}), {"Principal": named})]))
}

test_not_principal_admits_everyone_else if {
	_outcomes(_controller([{"Effect": "Allow", "NotPrincipal": {"AWS": "444455556666"}, "Action": "sts:*"}])) == _open
}

_deny(condition) := object.union(_anyone(condition), {"Effect": "Deny"})

test_a_deny_takes_it_back if {
	fixture.passes(_controller([_anyone({}), _deny({"StringNotEquals": {"aws:PrincipalOrgID": "o-abcdefghij"}})]))
}

test_a_deny_that_a_caller_can_avoid if {
	_outcomes(_controller([_anyone({}), _deny({"ArnNotLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/ci-*"}})])) == _open
}

test_an_unknowable_key_is_unknown if {
	fixture.only(_controller([_anyone({"StringEquals": {"aws:NewKey": "x"}})])).status == "unknown"
}

test_two_statements_of_one_cause_are_one_finding if {
	finding := fixture.only(_controller([_anyone({}), _anyone({"Bool": {"aws:SecureTransport": true}})]))
	{statement.statement | some statement in finding.evidence.statements} == {1, 2}
}

test_other_pods_are_high[name] if {
	some name, claims in {
		"no subject": {"aud": "sts.amazonaws.com"},
		"any namespace": {"sub": "system:serviceaccount:*:karpenter"},
		"any name": {"sub": "system:serviceaccount:kube-system:*"},
	}
	checks := _controller([_federated(fixture.issuer, "StringLike", claims)])
	_outcomes(checks) == {["fail", concat(":", ["issuer", fixture.issuer]), "high"]}
}

test_named_service_accounts_pass[operator] if {
	some operator in ["StringEquals", "StringLike", "StringEqualsIfExists", "ForAllValues:StringEquals"]
	subjects := ["system:serviceaccount:karpenter:karpenter", "system:serviceaccount:kube-system:karpenter"]
	fixture.passes(_controller([_federated(fixture.issuer, operator, {"sub": subjects})]))
}

test_a_star_under_string_equals_is_no_wildcard if {
	fixture.passes(_controller([_federated(fixture.issuer, "StringEquals", {"sub": "system:serviceaccount:*"})]))
}

test_another_clusters_pods_are_critical if {
	statement := _federated("oidc.eks.us-east-1.amazonaws.com/id/OTHER", "StringLike", {"sub": "*"})
	fixture.only(_controller([statement])).severity == "critical"
}

test_other_peoples_repositories[name] if {
	some name, claims in {
		"audience": {"aud": "sts.amazonaws.com"},
		"any": {"sub": "repo:*"},
		"any owner": {"sub": "repo:*/infra:ref:refs/heads/main"},
		"an owner's prefix": {"sub": "repo:acme*"},
		"a branch": {"ref": "refs/heads/main"},
	}
	checks := _controller([_federated(_github, "StringLike", claims)])
	_outcomes(checks) == {["fail", concat(":", ["issuer", _github]), "critical"]}
}

test_own_repositories_pass[name] if {
	some name, claims in {
		"owner": {"sub": "repo:acme/*"},
		"repository": {"sub": "repo:acme/infra:*"},
		"owner's ID": {"sub": "repo:*", "repository_owner_id": "1234"},
	}
	fixture.passes(_controller([_federated(_github, "StringLike", claims)]))
}

test_each_other_service_is_a_cause if {
	services := ["pods.eks.amazonaws.com", "lambda.amazonaws.com", "ec2.amazonaws.com"]
	_outcomes(_controller([fixture.trusting(services, "sts:AssumeRole")])) == {
		["fail", "service:lambda.amazonaws.com", "medium"],
		["fail", "service:ec2.amazonaws.com", "medium"],
	}
}

test_a_service_named_in_a_condition if {
	statement := _anyone({"StringEquals": {"aws:PrincipalServiceName": "lambda.amazonaws.com"}})
	fixture.only(_controller([statement])).cause == "service:lambda.amazonaws.com"
}

test_a_controller_on_its_instances_role_passes if fixture.passes(_checks({
	"trust": fixture.trusting("ec2.amazonaws.com", "sts:AssumeRole"),
	"cluster": {"eks": {"value": {"associations": {"value": []}}}},
}))

test_ec2_with_unread_associations_is_unknown if {
	finding := fixture.only(_checks({
		"trust": fixture.trusting(["ec2.amazonaws.com", "pods.eks.amazonaws.com"], "sts:AssumeRole"),
		"cluster": {"eks": {"value": {"associations": {"state": "", "value": []}}}},
	}))
	finding.status == "unknown"
}

test_node_role_that_pods_can_take if {
	services := ["ec2.amazonaws.com", "pods.eks.amazonaws.com"]
	finding := fixture.only(_checks({"node_trust": fixture.trusting(services, "sts:AssumeRole")}))
	[finding.role, finding.cause] == [fixture.node_role_arn, "service:pods.eks.amazonaws.com"]
}

test_first_role_of_a_chain if {
	first := "arn:aws:iam::111122223333:role/first"
	association := {"namespace": "a", "serviceAccount": "b", "role": first, "targetRole": fixture.controller_arn}
	finding := fixture.only(_checks({
		"trust": object.union(_anyone({}), {"Principal": {"AWS": first}}),
		"cluster": {"eks": {"value": {"associations": {"value": [association]}}}},
		"account": {"roles": {first: fixture.role(_anyone({}), {})}},
	}))
	[finding.status, finding.role] == ["fail", first]
}

test_unread_trust_is_unknown if {
	finding := fixture.only(_checks({"account": {"roles": {fixture.node_role_arn: {"value": {"trust": ""}}}}}))
	[finding.status, finding.role] == ["unknown", fixture.node_role_arn]
}

test_pods_of_the_hub_that_runs_the_controller_are_high if {
	hub := "oidc.eks.us-east-1.amazonaws.com/id/HUB"
	spoke := fixture.cluster({"trust": _federated(hub, "StringLike", {"sub": "*"})})
	checks := rule.checks with input as object.union(spoke, {"cluster": {"host": {"issuer": hub}}})
	fixture.only(checks).severity == "high"
}

test_services_on_a_node_role if {
	usual := ["ec2.amazonaws.com", "ssm.amazonaws.com", "eks.amazonaws.com"]
	fixture.passes(_checks({"node_trust": fixture.trusting(usual, "sts:AssumeRole")}))
	unusual := fixture.trusting(["ec2.amazonaws.com", "lambda.amazonaws.com"], "sts:AssumeRole")
	_outcomes(_checks({"node_trust": unusual})) == {["fail", "service:lambda.amazonaws.com", "low"]}
}
