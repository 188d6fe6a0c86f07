package iam_test

import (
	"fmt"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func resourceLayer(t *testing.T, kind iam.LayerKind, statements ...string) iam.Layer {
	t.Helper()
	p, err := iam.ParseResourcePolicy(document(statements...))
	if err != nil {
		t.Fatal(err)
	}
	return iam.Layer{Kind: kind, Policies: []iam.NamedPolicy{{Name: "attached", Policy: p}}}
}

func naming(effect, principal, conditions string) string {
	return fmt.Sprintf(`{"Effect":%q,"Action":"*","Principal":{"AWS":%q},"Condition":{%s}}`, effect, principal, conditions)
}

func TestRoleAndResourcePoliciesTogether(t *testing.T) {
	const (
		own, other = "111122223333", "444455556666"
		unrelated  = `{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}`
		inVPC      = `"StringEquals":{"aws:SourceVpc":"vpc-1"}`
	)
	type layers = []iam.Layer
	var (
		account, name = naming("Allow", own, ""), naming("Allow", roleARN, "")
		stranger      = naming("Allow", other, "")
		trust         = func(statements ...string) iam.Layer { return resourceLayer(t, iam.Trust, statements...) }
		resource      = func(statements ...string) iam.Layer { return resourceLayer(t, iam.Resource, statements...) }
		unread        = func(kind iam.LayerKind) iam.Layer { return iam.Layer{Kind: kind, Policies: []iam.NamedPolicy{{}}} }
		allowing      = layer(t, iam.Identity, allowAll)
		silent        = layer(t, iam.Identity, unrelated)
	)
	tests := map[string]struct {
		own   layers
		path  iam.Layer
		owner string
		want  string
	}{
		"delegated and allowed":       {layers{allowing}, trust(account), own, "allowed; grant identity 1; grant trust 1"},
		"delegated and not allowed":   {layers{silent}, trust(account), own, "denied; no-allow identity 0"},
		"delegated by the root's ARN": {layers{silent}, trust(naming("Allow", "arn:aws:iam::"+own+":root", "")), own, "denied; no-allow identity 0"},
		"delegated to unread":         {layers{unread(iam.Identity)}, trust(account), own, "unknown; unread identity 0"},
		"named":                       {layers{silent}, trust(name), own, "allowed; grant trust 1"},
		"named, own Allow undecided":  {layers{layer(t, iam.Identity, allowIf(inVPC))}, trust(name), own, "allowed; grant trust 1"},
		"named but denied":            {layers{layer(t, iam.Identity, denyAll)}, trust(name), own, "denied; deny identity 1"},
		"named but bounded":           {layers{silent, layer(t, iam.Boundary, unrelated)}, trust(name), own, "denied; no-allow boundary 0"},
		"wildcard passes a boundary":  {layers{silent, layer(t, iam.Boundary, unrelated)}, trust(naming("Allow", "*", "")), own, "allowed; grant trust 1"},
		"wildcard passes no SCP":      {layers{silent, layer(t, iam.SCP, unrelated)}, trust(naming("Allow", "*", "")), own, "denied; no-allow scp 0"},
		"perhaps named":               {layers{silent}, trust(account, naming("Allow", roleARN, inVPC)), own, "unknown; unknown-key trust 2 aws:SourceVpc"},
		"perhaps delegated":           {layers{silent}, trust(naming("Allow", own, inVPC)), own, "denied; no-allow identity 0"},
		"unread trust":                {layers{silent}, unread(iam.Trust), own, "unknown; unread trust 0"},
		"not trusted":                 {layers{allowing}, trust(stranger), own, "denied; no-allow trust 1 Principal"},
		"neither trusted nor allowed": {layers{silent}, trust(stranger), own, "denied; no-allow trust 1 Principal"},
		"the account is denied":       {layers{allowing}, trust(name, naming("Deny", own, "")), own, "denied; deny trust 2"},
		"named across accounts":       {layers{silent}, trust(name), other, "denied; no-allow identity 0"},
		"own policy is enough":        {layers{allowing}, resource(stranger), own, "allowed; grant identity 1"},
		"resource policy is enough":   {layers{silent}, resource(name), own, "allowed; grant resource 1"},
		"neither policy allows":       {layers{silent}, resource(stranger), own, "denied; no-allow identity 0"},
		"resource policy may allow":   {layers{silent}, resource(naming("Allow", roleARN, inVPC)), own, "unknown; unknown-key resource 1 aws:SourceVpc"},
		"both needed across accounts": {layers{allowing}, resource(stranger), other, "denied; no-allow resource 1 Principal"},
	}
	for name, tt := range tests {
		p := &iam.Principal{Caller: iam.Role(roleARN), Layers: tt.own}
		r := iam.Request{Action: "sts:AssumeRole", Resource: "arn:aws:iam::" + tt.owner + ":role/target"}
		if got := summary(iam.Decide(p, r, tt.path)); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestExplainSaysWhichLayerNeedsNoAllow(t *testing.T) {
	traces := iam.Explain(role(t), iam.Request{Action: "sts:AssumeRole"}, resourceLayer(t, iam.Trust, naming("Allow", roleARN, "")))
	if len(traces) != 2 || !traces[0].NeedsNoAllow || traces[1].NeedsNoAllow || traces[1].Verdict != iam.Allowed {
		t.Errorf("got %+v", traces)
	}
}
