package accounttest

import (
	_ "embed"
	"strings"
)

// Trust policies.
const (
	PodIdentityTrust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}]}`
	EC2Trust         = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
)

// UnscopedPolicy is a controller's policy that names no cluster, role or queue.
var UnscopedPolicy = Allowing(
	"ec2:CreateFleet", "ec2:RunInstances", "ec2:TerminateInstances", "ec2:CreateLaunchTemplate", "ec2:DeleteLaunchTemplate",
	"ec2:DescribeInstanceTypeOfferings", "ec2:DescribeSpotPriceHistory", "pricing:GetProducts")

var (
	//go:embed controller.json
	controllerPolicy string
	//go:embed node.json
	nodePolicy string
)

// Document returns a policy with these statements.
func Document(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// Allowing returns a policy that allows the actions on every resource.
func Allowing(actions ...string) string {
	return Document(`{"Effect":"Allow","Action":["` + strings.Join(actions, `","`) + `"],"Resource":"*"}`)
}

// Assuming returns a policy that allows assuming a role.
func Assuming(role string) string {
	return Document(`{"Effect":"Allow","Action":"sts:AssumeRole","Resource":"` + role + `"}`)
}

// Trusting returns a trust policy for an account, role or user.
func Trusting(principal string) string {
	return Document(`{"Effect":"Allow","Principal":{"AWS":"` + principal + `"},"Action":"sts:AssumeRole"}`)
}

// IRSATrust returns a trust policy for a service account, written NAMESPACE:NAME.
func (a *Account) IRSATrust(issuer, serviceAccount string) string {
	return Document(`{"Effect":"Allow","Principal":{"Federated":"` + a.ARN("iam", "", "oidc-provider/"+issuer) + `"},` +
		`"Action":"sts:AssumeRoleWithWebIdentity","Condition":{"StringEquals":{` +
		`"` + issuer + `:aud":"sts.amazonaws.com","` + issuer + `:sub":"system:serviceaccount:` + serviceAccount + `"}}}`)
}
