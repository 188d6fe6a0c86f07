# METADATA
# description: How a pod assumes a role, as a caller and its attempts on the role's trust policy.
package lib.entrance

import data.lib.attempts

# METADATA
# description: The caller that Pod Identity is.
pods := {"type": "Service", "id": "pods.eks.amazonaws.com"}

# METADATA
# description: The ARN of the OIDC provider for the EKS cluster's issuer.
cluster_provider := attempts.iam_arn(concat("/", ["oidc-provider", input.cluster.eks.issuer]))

# METADATA
# description: The same for the cluster that the controller runs in, which may be a hub.
host_provider := attempts.iam_arn(concat("/", ["oidc-provider", input.cluster.host.issuer]))

# METADATA
# description: EKS assuming a role for a pod. If the association chains, that is the role in between.
by_pod_identity(role) := {"caller": pods, "attempts": session(role, assumed, context)} if {
	assumed := [arn | some arn in [role.pod_identity.via, role.arn]; arn != ""][0]
	context := _source(role, _association_cluster(role))
}

# METADATA
# description: EKS assuming the cluster role for Auto Mode.
by_auto_mode(role) := {"caller": {"type": "Service", "id": input.karpenter.auto_mode.service}, "attempts": [attempt |
	fields := {"request_tags": input.karpenter.auto_mode.session_tags, "context": _source(role, input.cluster.arn)}
	some action in ["sts:AssumeRole", "sts:TagSession"]
	attempt := attempts.on_arn(action, role.arn, object.union(_tags_of(role), fields))
]}

_source(role, cluster) := object.union(
	{"aws:SourceAccount": [input.account.id], "aws:SourceArn": [cluster]},
	attempts.source_organization(role.trust),
)

_association_cluster(role) := role.pod_identity.cluster_arn if {
	role.pod_identity.cluster_arn != ""
} else := input.cluster.arn

# METADATA
# description: The calls by which an association's role assumes its target, with the external ID that EKS sends.
to_target_role(target) := session(target, target.arn, {"sts:ExternalId": [external_id]}) if {
	[_, _, _, region, account, cluster] := split(_association_cluster(target), ":")
	association := target.pod_identity
	external_id := concat("/", [
		region, account, trim_prefix(cluster, "cluster/"),
		association.namespace, association.service_account,
	])
}

# METADATA
# description: The calls that open a role's Pod Identity session on the role `arn`.
session(role, arn, context) := [attempts.on_arn(action, arn, fields) |
	tags := role.pod_identity.session_tags
	assumed := [other | some other in [object.get(role.pod_identity, "via_session", role), role]; other.arn == arn][0]
	fields := object.union(_tags_of(assumed), {"request_tags": tags, "unknown_tags": role.unknown_tags, "context": context})
	some action in array.concat(["sts:AssumeRole"], ["sts:TagSession" | count(tags) > 0])
]

# METADATA
# description: A service account trading its token for a role.
by_irsa(role, provider, subject, audience) := {"caller": {"type": "Federated", "id": provider}, "attempts": [attempt]} if {
	issuer := regex.replace(provider, `^.*?:oidc-provider/`, "")
	claims := {concat(":", [issuer, "sub"]): [subject], concat(":", [issuer, "aud"]): [audience]}
	network := [endpoint.context | some endpoint in endpoints(role, "sts")]
	context := object.union_n(array.concat(network, [role.trust.context, claims]))
	attempt := attempts.on_arn("sts:AssumeRoleWithWebIdentity", role.arn, object.union(_tags_of(role), {"context": context}))
}

# METADATA
# description: The layer of the VPC endpoint through which a role's pod reaches a service, if there is one.
endpoints(role, service) := [object.remove(endpoint, ["service", "region"]) |
	some endpoint in role.endpoints
	endpoint.service in {service, ""}
]

# Pod Identity's own tags are on the session, and not on the role.
_tags_of(role) := {"resource_tags": own, "resource_tags_unread": role.tags_unread} if {
	own := object.remove(role.tags, object.get(role, ["pod_identity", "session_tags"], {}))
}
