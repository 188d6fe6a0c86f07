# METADATA
# title: Karpenter's pod cannot assume its role
# description: |
#   The role's trust policy must admit Pod Identity or the cluster's OIDC provider.
#   If it does not, a running pod fails when its credentials expire, and a new one
#   never starts. A Pod Identity target role that trusts only the account also
#   needs an Allow in the policies of the association's own role. For EKS Auto Mode,
#   the cluster role must let EKS assume it and tag the session.
# custom:
#   severity: critical
#   controls: [CM-6]
#   remedy: Correct the role's trust policy, or the association or provider that it relies on.
#   auto_mode: true
package rules.cannot_assume_role

import data.lib.attempts
import data.lib.check
import data.lib.entrance
import data.lib.text

checks contains _missing_role(input.cluster.controller.role) if {
	input.cluster.controller.state == "found"
	not input.controller
}

checks contains result if some result in _results

checks contains result if some result in _pod_findings

# In order: what the pod shows decides; then an association does; IRSA that works is enough;
# anything unread leaves it open; then IRSA that is meant but broken, and last a role that no pod can reach.
_results := check.or_pass(_auto_mode_findings) if {
	input.karpenter.auto_mode
	input.controller
} else := {_without_credentials} if {
	_without_credentials
} else := check.or_pass(_irsa_findings(entrance.host_provider)) if {
	_pod.credentials.source == "irsa"
	input.cluster.host.eks == "found"
	input.controller
} else := check.or_pass(_pod_identity_findings) if {
	input.controller.pod_identity.state == "found"
} else := {check.pass} if {
	some provider in _providers
	count(_irsa_findings(provider)) == 0
} else := {check.unread("the Pod Identity associations")} if {
	input.controller.pod_identity.state == "unread"
} else := {check.unread("the trust policy")} if {
	iam.admits(input.controller.trust, entrance.pods, {"action": "sts:AssumeRole"}).reasons[0].kind == "unread"
} else := {check.unread("the EKS cluster")} if {
	input.controller
	input.cluster.host.eks == "unread"
} else := _irsa_findings(min(_providers)) if {
	count(_trusted_providers) > 0
} else := {_unbound} if {
	input.cluster.host.eks == "found"
	not _trusts_accounts_or_instances
} else := {check.skip("Neither Pod Identity nor IRSA ties the controller's role to the cluster, so its trust was not judged.")} if {
	input.controller
}

_missing_role(role) := check.fail("role", sprintf("The controller's role %s does not exist.", [text.name(role)]), {
	"role": role,
	"remedy": "Create the role again, or give the pod another.",
})

_trusted(action) := {caller | some example in iam.trusted(input.controller.trust, action); some caller in example.callers}

_trusts_accounts_or_instances if {
	some caller in _trusted("sts:AssumeRole")
	caller.type == "AWS"
}

_trusts_accounts_or_instances if {"type": "Service", "id": attempts.ec2_service} in _trusted("sts:AssumeRole")

_unbound := check.fail(
	"association",
	sprintf("No Pod Identity association gives %s to a pod, and it trusts no OIDC provider.", [input.controller.name]),
	{
		"role": input.controller.arn,
		"remedy": concat(" ", [
			"Associate Karpenter's service account with the role (aws eks create-pod-identity-association),",
			"and let pods.eks.amazonaws.com call sts:AssumeRole and sts:TagSession in its trust policy.",
		]),
	},
)
