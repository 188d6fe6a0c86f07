package rules.node_cannot_network_test

import data.lib.fixture
import data.rules.node_cannot_network as rule

_checks(changes) := result if result := rule.checks with input as fixture.cluster(changes)

test_healthy_cluster_passes if fixture.passes(_checks({}))

_no_network := {"node_statements": {"Network": null}}

_cni := "arn:aws:iam::111122223333:role/cni"

test_ipv6_cluster_with_ipv4_rights if {
	finding := fixture.only(_checks({"cluster": {"eks": {"value": {"ipFamily": "ipv6"}}}}))
	finding.evidence.actions == {"ec2:AssignIpv6Addresses"}
	contains(finding.remedy, "arn:aws:iam::111122223333:policy/AmazonEKS_CNI_IPv6_Policy")
}

_own_role(issuer, action, by_trust) := {
	"cluster": {"cniRole": fixture.found(_cni), "cniRoleByTrust": by_trust},
	"account": {"roles": {_cni: fixture.role(trust, {"All": fixture.allow(action, "*", {})})}},
} if {
	provider := concat("/", ["arn:aws:iam::111122223333:oidc-provider", issuer])
	trust := {"Effect": "Allow", "Principal": {"Federated": provider}, "Action": "sts:AssumeRoleWithWebIdentity"}
}

test_cni_with_its_own_role_is_quiet if fixture.passes(_checks(object.union(_no_network, _own_role(fixture.issuer, "ec2:*", false))))

test_addons_role_counts_though_the_node_has_the_rights if fixture.only(_checks(_own_role(fixture.issuer, "s3:*", false))).role == _cni

test_role_that_may_be_unused_does_not_count if fixture.passes(_checks(_own_role(fixture.issuer, "s3:*", true)))

test_addons_role_trusts_an_old_issuer if {
	fixture.only(_checks(_own_role("oidc.example.com/old", "ec2:*", false))).message == "The VPC CNI cannot assume its role cni."
}

test_critical_unless_the_cni_only_cannot_give_addresses_back if {
	not fixture.only(_checks(_no_network)).severity
	deny := {"Effect": "Deny", "Action": "ec2:DeleteNetworkInterface", "Resource": "*"}
	fixture.only(_checks({"node_statements": {"NoDeleting": deny}})).severity == "high"
}

test_low_without_the_addon if {
	fixture.only(_checks(object.union(_no_network, {"cluster": {"eks": {"value": {"cniAddon": "absent"}}}}))).severity == "low"
}

test_unknown_if_the_cni_may_have_a_role if {
	fixture.only(_checks(object.union(_no_network, {"cluster": {"cniRole": fixture.unread}}))).status == "unknown"
}

test_windows_role_is_quiet if {
	entries := {fixture.node_role_arn: fixture.found("EC2_WINDOWS")}
	fixture.passes(_checks(object.union(_no_network, {"cluster": {"eks": {"value": {"accessEntries": entries}}}})))
}

test_cni_on_pod_identity_needs_the_node_to_fetch_its_credentials if {
	role := fixture.role(fixture.trusting("pods.eks.amazonaws.com", "sts:*"), {"All": fixture.allow("ec2:*", "*", {})})
	association := {"namespace": "kube-system", "serviceAccount": "aws-node", "role": _cni}
	finding := fixture.only(_checks({
		"cluster": {"cniRole": fixture.found(_cni), "eks": {"value": {"associations": {"value": [association]}}}},
		"account": {"roles": {_cni: role}},
	}))
	finding.evidence.actions == {"eks-auth:AssumeRoleForPodIdentity"}
}

test_role_that_may_be_unused_is_no_failure_while_the_nodes_rights_are_unread if {
	unread := {"account": {"roles": {fixture.node_role_arn: {"value": {"attached": fixture.unread}}}}}
	fixture.only(_checks(object.union_n([_no_network, _own_role(fixture.issuer, "s3:*", true), unread]))).status == "unknown"
}
