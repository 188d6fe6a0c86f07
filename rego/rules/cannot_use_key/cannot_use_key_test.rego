package rules.cannot_use_key_test

import data.lib.fixture
import data.rules.cannot_use_key

_arn := "arn:aws:kms:us-east-1:111122223333:key/1234"

_open_to(principal) := [{"Effect": "Allow", "Principal": {"AWS": principal}, "Action": "kms:*", "Resource": "*"}]

_checks(statements, changes) := checks if {
	key := object.union(
		{
			"id": _arn, "arn": _arn, "region": "us-east-1", "count": 1, "context": {},
			"tags": {}, "tags_unread": false, "unknown_tags": [],
			"state": "found", "key_state": "Enabled", "spec": "SYMMETRIC_DEFAULT",
			"source": "region-default", "classes": ["default"], "has_nodes": true,
			"policy": {"kind": "key-policy", "policies": [{"name": "default", "document": fixture.document(statements)}]},
			"grants": {"kind": "key-grant"},
		},
		changes,
	)
	checks := cannot_use_key.checks with input as object.union(fixture.cluster({}), {"cluster": {"keys": [key], "keys_checked": true}})
}

test_keys_that_were_not_looked_for_do_not_pass if count(cannot_use_key.checks) == 0 with input as fixture.cluster({})

test_passes_if_the_key_policy_names_the_role if fixture.passes(_checks(_open_to(fixture.controller_arn), {}))

test_the_role_lacks_what_the_key_policy_leaves_to_iam if {
	finding := fixture.only(_checks(_open_to("111122223333"), {}))
	finding.cause == concat("", ["identity:allow::", _arn])
	finding.curable
}

test_the_key_policy_names_the_node_role if {
	finding := fixture.only(_checks(_open_to(fixture.node_role_arn), {}))
	not finding.curable
	json.unmarshal(finding.snippet).Principal.AWS == fixture.controller_arn
}

test_a_closed_key_that_is_also_disabled_has_two_causes if {
	count(fixture.brief(_checks(_open_to("111122223333"), {"key_state": "Disabled"}))) == 2
}

test_an_asymmetric_key if {
	contains(fixture.only(_checks(_open_to(fixture.controller_arn), {"spec": "RSA_2048"})).message, "symmetric")
}
