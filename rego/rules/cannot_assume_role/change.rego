package rules.cannot_assume_role

import data.lib.stale
import data.lib.text

checks contains stale.finding(reference, message, remedy) if {
	some reference in stale.references("irsa-credentials")
	message := sprintf(
		"The running pod gets %s through IRSA, which the change ends. Only a new pod gets Pod Identity, and only if its agent runs.",
		[text.name(reference.old)],
	)
	remedy := "Add the association first and keep the OIDC trust. Restart Karpenter, then drop that trust in a second change."
}

checks contains stale.finding(reference, message, "Restart Karpenter straight after the apply.") if {
	some reference in stale.references("role-session")
	message := sprintf("The plan deletes %s and creates it again, which ends the running pod's session.", [text.name(reference.new)])
}

checks contains stale.finding(reference, message, remedy) if {
	some reference in stale.references("controller-annotation")
	role := text.name(reference.new)
	message := sprintf("After the change Karpenter must get %s through IRSA. Its service account might not name that role.", [role])
	remedy := sprintf("Set the annotation eks.amazonaws.com/role-arn to %s, and restart Karpenter. %s", [reference.new, stale.show_it])
}

checks contains stale.finding(reference, message, remedy) if {
	some reference in stale.references("service-account")
	message := sprintf("The controller's role goes to the service account %s, and no longer to %s, which the pod may run as.", [
		reference.new,
		reference.old,
	])
	remedy := concat(" ", ["Keep both until Karpenter runs as the new one.", stale.show_it])
}
