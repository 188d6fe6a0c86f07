package iam_test

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func TestEndpointBindsOnlyTheCallsThroughIt(t *testing.T) {
	describeOnly := parsedLayer(t, iam.EndpointPolicy, `{"Effect":"Allow","Principal":"*","Action":"ec2:Describe*","Resource":"*"}`)
	describeOnly.Context = iam.Context{"aws:SourceVpc": {"vpc-1"}}
	p := role(t, allowIf(`"StringEquals":{"aws:SourceVpc":"vpc-1"}`))
	p.Endpoints = []iam.Endpoint{{Layer: describeOnly, Service: "ec2", Region: "eu-west-1"}, {Layer: describeOnly, Service: "iam"}}
	const through, around = "allowed; grant identity 1 aws:SourceVpc", "unknown; unknown-key identity 1 aws:SourceVpc"

	tests := map[string]struct {
		request iam.Request
		want    string
	}{
		"listed":          {iam.Request{Action: "ec2:DescribeImages", Region: "eu-west-1"}, through},
		"left out":        {iam.Request{Action: terminate, Region: "eu-west-1"}, "denied; no-allow endpoint-policy 0"},
		"by any route":    {iam.Request{Action: terminate, Region: "eu-west-1", AnyRoute: true}, through},
		"another region":  {iam.Request{Action: terminate, Region: "us-east-1"}, around},
		"another service": {iam.Request{Action: "sqs:ReceiveMessage", Region: "eu-west-1"}, around},
		"by a service":    {iam.Request{Action: "ec2:RunInstances", Region: "eu-west-1", Context: iam.Context{"aws:ViaAWSService": {"true"}}}, around},
		"passing a role":  {iam.Request{Action: "iam:PassRole"}, around},
	}
	for name, tt := range tests {
		if got := summary(iam.Decide(p, tt.request)); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestGuardrailsOnAWebIdentity(t *testing.T) {
	const provider = "arn:aws:iam::111122223333:oidc-provider/example.com"
	trust := parsedLayer(t, iam.Trust, `{"Effect":"Allow","Action":"*","Principal":{"Federated":"`+provider+`"}}`)
	trust.Context = iam.Context{"aws:ResourceOrgID": {"o-1"}}
	statement := func(effect, rest string) string {
		return `{"Effect":"` + effect + `","Action":"sts:*","Resource":"*",` + rest + `}`
	}
	tests := []struct {
		kind      iam.LayerKind
		statement string
		want      iam.Verdict
	}{
		{iam.EndpointPolicy, statement("Allow", `"Principal":"*"`), allowed},
		{iam.EndpointPolicy, statement("Allow", `"Principal":{"AWS":"*"}`), denied},
		{iam.EndpointPolicy, statement("Allow", `"Principal":"*","Condition":{"StringEquals":{"aws:PrincipalOrgID":"o-1"}}`), denied},
		{iam.EndpointPolicy, statement("Allow", `"Principal":"*","Condition":{"StringEquals":{"aws:ResourceOrgID":"o-1"}}`), allowed},
		{iam.RCP, statement("Deny", `"Principal":"*","Condition":{"BoolIfExists":{"aws:PrincipalIsAWSService":"false"}}`), denied},
		{iam.RCP, statement("Deny", `"Principal":"*","Condition":{"Bool":{"aws:PrincipalIsAWSService":"false"}}`), allowed},
	}
	for _, tt := range tests {
		pod := &iam.Principal{Caller: iam.Caller{Type: iam.FederatedCaller, ID: provider}}
		d := iam.Decide(pod, iam.Request{Action: "sts:AssumeRoleWithWebIdentity", Resource: roleARN}, trust, parsedLayer(t, tt.kind, tt.statement))
		if d.Verdict != tt.want {
			t.Errorf("%s %s: got %s, want %s", tt.kind, tt.statement, summary(d), tt.want)
		}
	}
}
