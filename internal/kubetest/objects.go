package kubetest

import (
	"fmt"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// The variables that EKS injects into a pod.
const (
	PodIdentity = "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://127.0.0.1/v1/credentials"
	TokenFile   = "AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/token" //nolint:gosec // a path, not a token
)

// podSpec takes variables as NAME=VALUE.
func podSpec(version string, variables []string) string {
	env := make([]string, len(variables))
	for i, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[i] = fmt.Sprintf("{name: %s, value: %q}", name, value)
	}
	return fmt.Sprintf(`{serviceAccountName: karpenter, containers: [{name: controller, image: "images.example:5000/karpenter/controller:%s@sha256:%064d", env: [%s]}]}`,
		version, 0, strings.Join(env, ", "))
}

// Deployment returns the controller's, in kube-system, with variables given as NAME=VALUE.
func Deployment(version string, variables ...string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: kube-system, labels: {app.kubernetes.io/name: karpenter}}
spec:
  selector: {matchLabels: {app: karpenter}}
  template:
    metadata: {labels: {app: karpenter}}
    spec: ` + podSpec(version, variables) + "\n"
}

// Pod returns a pod of Deployment.
func Pod(name string, variables ...string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: kube-system, labels: {app: karpenter}}
spec: %s
status: {phase: Running}
`, name, podSpec("1.0.0", variables))
}

// ServiceAccount returns the controller's, with a role for IRSA unless that is empty.
func ServiceAccount(role string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: ServiceAccount
metadata: {name: karpenter, namespace: kube-system, annotations: {eks.amazonaws.com/role-arn: %q}}
`, role)
}

// WithSelectors returns the lines of a class's spec, with the subnet and security group
// selectors that it must have.
func WithSelectors(spec []string) string {
	lines := strings.Join(spec, "\n  ")
	for _, field := range []string{"subnetSelectorTerms", "securityGroupSelectorTerms"} {
		if !strings.Contains(lines, field+":") {
			lines += "\n  " + field + ": [{tags: {tier: nodes}}]"
		}
	}
	return lines
}

// Class returns an EC2NodeClass with an AMI alias, selectors and these lines in its spec.
func Class(name string, spec ...string) string {
	return fmt.Sprintf(`apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: %s}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
  %s
`, name, WithSelectors(spec))
}

// Pool returns a NodePool. With no capacity type it has no requirement.
func Pool(name, class string, capacityTypes ...string) string {
	requirement := ""
	if len(capacityTypes) > 0 {
		requirement = "{key: karpenter.sh/capacity-type, operator: In, values: [" + strings.Join(capacityTypes, ", ") + "]}"
	}
	return fmt.Sprintf(`apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: %s}
      requirements: [%s]
`, name, class, requirement)
}

// Claim returns a NodeClaim that owns an instance.
func Claim(name, instance string) string {
	return fmt.Sprintf(`apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: %s}
status: {providerID: "aws:///us-east-1a/%s"}
`, name, instance)
}

// AWSAuth returns the ConfigMap with a node's row for each role.
func AWSAuth(roles ...string) string {
	rows := lists.Map(roles, func(role string) string {
		return "    - rolearn: " + role + "\n      username: system:node:{{EC2PrivateDNSName}}\n      groups: [system:bootstrappers, system:nodes]\n"
	})
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: aws-auth, namespace: kube-system}\ndata:\n  mapRoles: |\n" + strings.Join(rows, "")
}
