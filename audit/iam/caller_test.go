package iam_test

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

const (
	issuer   = "oidc.eks.eu-west-1.amazonaws.com/id/AB12"
	provider = "arn:aws:iam::111122223333:oidc-provider/" + issuer
)

func TestPrincipalElement(t *testing.T) {
	events := iam.Caller{Type: "Service", ID: "events.amazonaws.com"}
	pod := iam.Caller{Type: "Federated", ID: provider}
	session := iam.Caller{Type: "AWS", ID: roleARN}
	const federated = `"Principal":{"Federated":"` + provider + `"},`
	tests := []struct {
		caller   iam.Caller
		elements string
		want     string
	}{
		{events, `"Principal":"*"`, "allowed; grant trust 1"},
		{events, `"Principal":{"AWS":"*"}`, "allowed; grant trust 1"},
		{events, `"Principal":{"Service":["sqs.amazonaws.com","events.amazonaws.com"]}`, "allowed; grant trust 1"},
		{events, `"Principal":{"Service":"events.amazonaws.com.cn"}`, "denied; no-allow trust 1 Principal"},
		{events, `"Principal":{"AWS":"111122223333"}`, "denied; no-allow trust 1 Principal"},
		{events, `"Sid":"NoPrincipal"`, "denied; no-allow trust 1 Principal"},
		{events, `"NotPrincipal":{"Service":"events.amazonaws.com"}`, "denied; no-allow trust 1 NotPrincipal"},
		{session, `"NotPrincipal":{"Service":"events.amazonaws.com"}`, "allowed; grant trust 1"},
		{session, `"Principal":{"AWS":"111122223333"}`, "allowed; grant trust 1"},
		{session, `"Principal":{"AWS":"arn:aws:iam::111122223333:root"}`, "allowed; grant trust 1"},
		{session, `"Principal":{"AWS":"` + roleARN + `"}`, "allowed; grant trust 1"},
		{session, `"Principal":{"AWS":"arn:aws:iam::444455556666:root"}`, "denied; no-allow trust 1 Principal"},
		{events, `"Principal":"*","Resource":"arn:aws:sqs:*:*:other"`, "denied; no-allow trust 1 Resource"},
		{events, `"Principal":"*","Condition":{"Bool":{"aws:PrincipalIsAWSService":true}}`, "allowed; grant trust 1 aws:PrincipalIsAWSService"},
		{events, `"Principal":"*","Condition":{"StringLike":{"aws:PrincipalServiceName":"events.*"}}`, "allowed; grant trust 1 aws:PrincipalServiceName"},
		{events, `"Principal":"*","Condition":{"StringEquals":{"aws:PrincipalOrgID":"o-1"}}`, "denied; no-allow trust 1 aws:PrincipalOrgID"},
		{events, `"Principal":"*","Condition":{"StringEquals":{"aws:SourceAccount":"1"}}`, "unknown; unknown-key trust 1 aws:SourceAccount"},
		{pod, federated + `"Condition":{"StringLike":{"` + issuer + `:sub":"system:*"}}`, "allowed; grant trust 1 " + issuer + ":sub"},
		{pod, federated + `"Condition":{"StringLike":{"` + issuer + `:aud":"sts*"}}`, "unknown; unknown-key trust 1 " + issuer + ":aud"},
		{pod, federated + `"Condition":{"StringLike":{"` + issuer + `9:sub":"*"}}`, "denied; no-allow trust 1 " + issuer + "9:sub"},
	}
	for _, tt := range tests {
		p, err := iam.ParseResourcePolicy(document(`{"Effect":"Allow","Action":"*",` + tt.elements + `}`))
		if err != nil {
			t.Fatal(err)
		}
		r := iam.Request{Action: "sqs:SendMessage", Resource: "arn:aws:sqs:eu-west-1:111122223333:queue"}
		if tt.caller == pod {
			r = iam.Request{Action: "sts:AssumeRoleWithWebIdentity", Context: iam.Context{issuer + ":sub": {"system:serviceaccount:a:b"}}}
		}
		if got := summary(iam.Decide(&iam.Principal{Caller: tt.caller}, r, iam.Layer{Kind: iam.Trust, Policies: []iam.NamedPolicy{{Policy: p}}})); got != tt.want {
			t.Errorf("%s for %s: got %q, want %q", tt.elements, tt.caller.ID, got, tt.want)
		}
	}
}
