package rules.cannot_assume_role

# The agent may be self-installed, which AWS's APIs do not show.
checks contains {
	"status": "unknown",
	"cause": "agent",
	"role": input.controller.arn,
	"message": sprintf("Pod Identity may give the pod no credentials: %s lacks the add-on %s, and %s has never been used.", [
		input.cluster.host.name,
		"eks-pod-identity-agent",
		input.controller.name,
	]),
	"remedy": "Install the add-on and restart Karpenter's pods. On Fargate, where the agent does not run, use IRSA.",
} if {
	input.cluster.host.pod_identity_agent == "absent"
}
