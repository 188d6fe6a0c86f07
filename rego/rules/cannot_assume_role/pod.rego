package rules.cannot_assume_role

import data.lib.check
import data.lib.text

# input.cluster.pod is there only where Kubernetes or a manifest shows the controller.
_pod := input.cluster.pod

_service_account := concat(":", [_pod.namespace, _pod.service_account])

# A pod without credentials makes the role's trust policy beside the point.
_without_credentials := check.fail("pod-identity", message, {"remedy": "Restart Karpenter's pods."}) if {
	_pod.credentials.source == ""
	_pod.next.role != ""
	message := sprintf("The pod %s has no AWS identity: it was made before its service account was given the role %s.", [
		_pod.name,
		text.name(_pod.next.role),
	])
} else := check.fail("association", message, {"remedy": _give_a_role}) if {
	_pod.credentials == {"source": "pod-identity", "role": ""}
	_pod.next.role == ""
	message := sprintf("The pod %s relies on Pod Identity, and its service account %s has no association.", [_pod.name, _service_account])
} else := check.fail("association", message, {"remedy": _give_a_role}) if {
	_pod.credentials.source == ""
	_pod.next.source == ""
	input.cluster.host.eks == "found"
	input.controller
	not _trusts_accounts_or_instances # it would then be the node's role, or one that an agent on the node hands out
	message := sprintf(
		"Karpenter has no AWS identity: its service account %s has no Pod Identity association and no IRSA annotation.",
		[_service_account],
	)
} else := check.fail("pod-identity", message, {"remedy": "Restart Karpenter's pods."}) if {
	_pod.credentials == {"source": "pod-identity", "role": ""}
	message := sprintf("The pod %s relies on a Pod Identity association that no longer exists.", [_pod.name])
}

_give_a_role := "Associate the service account with the controller's role, or annotate it with eks.amazonaws.com/role-arn."

_pod_findings contains check.fail("next-pod", message, {"remedy": _give_a_role}) if {
	_pod.credentials.role != ""
	_pod.next.source == ""
	message := sprintf("Karpenter's next pod will have no AWS identity: its service account %s no longer has a role.", [_service_account])
}

_pod_findings contains check.fail("next-role", message, {"status": "unknown", "severity": "medium", "remedy": remedy}) if {
	_pod.credentials.role != ""
	not _pod.next.role in {"", _pod.credentials.role}
	message := sprintf("The pod %s works as %s. The next will get %s, which was not judged.", [
		_pod.name,
		text.name(_pod.credentials.role),
		text.name(_pod.next.role),
	])
	remedy := "Judge the other role with --controller-role, then restart Karpenter's pods."
}

_pod_findings contains check.fail("access-keys", message, {"status": "unknown", "remedy": remedy}) if {
	_pod.credentials.source == "access-keys"
	message := "Karpenter's pod uses access keys, so the rights that it works with are not known to be those of any role."
	remedy := "Remove AWS_ACCESS_KEY_ID from the pod, and give it a role by Pod Identity or IRSA."
}
