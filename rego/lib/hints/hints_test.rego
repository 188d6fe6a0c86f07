package lib.hints_test

import data.lib.fixture
import data.lib.hints

_request := {
	"action": "ec2:TerminateInstances",
	"resource": "arn:aws:ec2:us-east-1:111122223333:instance/i-1",
	"resource_tags": fixture.launch_tags,
}

_for_resource(patterns) := hints.near_misses({"operator": "Resource", "wanted": patterns}, _request)

_for_tag(key) := result if {
	test := {"operator": "StringLike", "key": concat("/", ["aws:ResourceTag", key]), "wanted": ["*"], "found": []}
	result := hints.near_misses(test, _request) with input as fixture.cluster({})
}

test_only_iam_wildcards_are_special[region] if {
	some region in ["[", "{us-east-1,x}", "us-east-[0-9]", "us-east-\\1"]
	_for_resource([sprintf("arn:aws:ec2:%s:*:instance/*", [region])]) == {sprintf(
		"The statement names region %s, but this resource is in us-east-1.",
		[region],
	)}
}

test_fields_that_match_give_no_hint[patterns] if {
	some patterns in [["arn:aws:ec2:us-east-?:*:instance/x"], ["arn:aws:ec2:a:*:x", "arn:*:ec2:us-*:*:x"], ["instance"], []]
	_for_resource(patterns) == set()
}

test_variable_is_not_taken_for_a_field if {
	expected := {"The variable ${aws:PrincipalTag/a} in the Resource is not filled in for this request."}
	_for_resource(["arn:aws:ec2:us-east-1:${aws:PrincipalTag/a}:instance/*"]) == expected
}

test_absent_tag[key] if {
	some key, expected in {
		"karpenter.sh/node-pool": "The tag is spelt karpenter.sh/nodepool here",
		"kubernetes.io/cluster/dev": "The policy is for another cluster",
		"kubernetes.io/cluster/*": "A condition key takes no wildcards",
		"karpenter.sh/provisioner-name": "The policy is for another version of Karpenter: only provisioners",
		"karpenter.sh/nodepool/prod": "The policy looks for the tag karpenter.sh/nodepool/prod, and the nearest here is",
		"karpenter.sh/nodepol": "The policy looks for the tag karpenter.sh/nodepol, and the nearest here is",
		"kubernetes.io/cluster": "The policy looks for the tag kubernetes.io/cluster, and the nearest here is",
		"karpenter.sh/nodeclaim": "Karpenter adds karpenter.sh/nodeclaim only once",
		"Name": "Karpenter adds Name only once",
	}
	found := _for_tag(key)
	count(found) == 1
	startswith(min(found), expected)
}

test_unrelated_tag_gives_no_hint if _for_tag("team") == set()

test_wildcard_under_equals if {
	test := {"operator": "ForAnyValue:StringNotEqualsIgnoreCase", "key": "k", "wanted": ["a*"], "found": ["ab"]}
	endswith(min(hints.near_misses(test, _request)), " ForAnyValue:StringNotLike treats them as wildcards.")
}

test_malformed_arguments_give_no_hint_and_no_error[arguments] if {
	some arguments in [[{"operator": 1}, _request], [{"operator": "Resource"}, {"typo": true}], [{}, {}]]
	hints.near_misses(arguments[0], arguments[1]) == set()
}
