package rules.cannot_terminate_test

import data.lib.fixture
import data.rules.cannot_terminate as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_when(condition) := {"statements": {"Terminate": fixture.allow("ec2:TerminateInstances", "*", condition)}}

_hints(changes) := fixture.only(_checks(changes)).evidence.hints

test_name_pattern_misses_us_east_1 if {
	finding := fixture.only(_checks(_when({"StringLike": {"ec2:ResourceTag/Name": "*compute.internal"}})))
	finding.message == "Karpenter cannot terminate 2 of its 2 nodes. Such nodes keep running, and billing."
	[finding.resources, finding.evidence.statements[0].alike] == [{"i-1"}, 1]
	finding.curable
	finding.evidence.statements[0].sid == "Terminate"
	finding.evidence.statements[0].tests == [{
		"operator": "StringLike",
		"key": "ec2:ResourceTag/Name",
		"wanted": ["*compute.internal"],
		"found": ["ip-i-1.ec2.internal"],
		"outcome": "fails",
	}]
	finding.evidence.hints == {"In us-east-1 nodes are named *.ec2.internal. Only other regions use *.compute.internal."}
}

test_key_in_another_case_is_quiet if {
	fixture.passes(_checks(_when({"StringEquals": {"AWS:resourcetag/KUBERNETES.IO/cluster/prod": "owned"}})))
}

test_names_only_the_nodes_that_are_stuck if {
	checks := _checks({"nodes": [fixture.node("i-1", {}), fixture.node("i-2", {"kubernetes.io/cluster/prod": "Owned"})]})
	fixture.brief(checks) == {["fail", "identity:allow:aws:resourcetag/kubernetes.io/cluster/prod", {"i-2"}]}
	fixture.only(checks).evidence.hints == {"Values are case-sensitive: the policy wants owned and found Owned."}
}

test_names_the_near_miss[hint] if {
	some hint, condition in {
		"StringLike treats them as wildcards": {"StringEquals": {"aws:ResourceTag/karpenter.sh/nodepool": "*"}},
		"takes no wildcards": {"StringLike": {"aws:ResourceTag/kubernetes.io/cluster/*": "owned"}},
		"carries no request tags": {"StringEquals": {"aws:RequestTag/kubernetes.io/cluster/prod": "owned"}},
		"for another cluster": {"StringEquals": {"aws:ResourceTag/kubernetes.io/cluster/dev": "owned"}},
		"another version of Karpenter": {"StringLike": {"aws:ResourceTag/karpenter.sh/provisioner-name": "*"}},
		"is spelt karpenter.sh/nodepool": {"StringLike": {"aws:ResourceTag/karpenter.sh/node-pool": "*"}},
		"never writes karpenter.sh/discovery": {"StringEquals": {"aws:ResourceTag/karpenter.sh/discovery": "prod"}},
	}
	contains(concat(" ", _hints(_when(condition))), hint)
}

test_names_the_wrong_region if {
	statement := fixture.allow("ec2:TerminateInstances", "arn:aws:ec2:eu-*:*:instance/*", {})
	_hints({"statements": {"Terminate": statement}}) == {"The statement names region eu-*, but this resource is in us-east-1."}
}

test_deny_is_not_curable_by_an_allow if {
	finding := fixture.only(_checks({"statements": {"Freeze": fixture.deny("ec2:Terminate*", {})}}))
	finding.cause == "identity:deny:"
	not finding.curable
	contains(finding.remedy, "statement Freeze of main")
}

test_deny_on_the_network_is_unknown if {
	fence := fixture.deny("*", {"StringNotEquals": {"aws:SourceVpc": "vpc-1"}})
	finding := fixture.only(_checks({"statements": {"Fence": fence}}))
	finding.status == "unknown"
	contains(finding.remedy, "--context")
}

test_unread_nodes_are_no_pass if {
	fixture.brief(_checks({"cluster": {"nodes": fixture.unread}})) == {["unknown", "unread:the nodes", set()]}
}

test_refusals_in_cloudtrail_are_attached if {
	refusal := {"action": "ec2:TerminateInstances", "at": "2026-11-30T00:00:00Z", "code": "Client.UnauthorizedOperation"}
	other := object.union(refusal, {"action": "ec2:CreateFleet"})
	checks := _checks({"statements": {"Terminate": null}, "cluster": {"trail": {"refusals": [other, refusal]}}})
	fixture.only(checks).evidence.refusals == [refusal]
}

test_exemption_that_names_the_session_misses if {
	exempt := {"ArnNotLike": {"aws:PrincipalArn": "arn:aws:sts::*:assumed-role/controller/*"}}
	contains(concat("", _hints({"statements": {"Guard": fixture.deny("ec2:TerminateInstances", exempt)}})), "the role's own ARN")
}

test_session_tag_overrides_a_role_tag_in_any_case if {
	abac := _when({"StringEquals": {"aws:ResourceTag/eks:eks-cluster-name": "${aws:PrincipalTag/eks-cluster-name}"}})
	tagged := {"account": {"roles": {fixture.controller_arn: {"value": {"tags": {"value": {"EKS-Cluster-Name": "old"}}}}}}}
	fixture.passes(_checks(object.union(abac, tagged)))
}
