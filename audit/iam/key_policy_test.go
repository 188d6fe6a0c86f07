package iam_test

import (
	"fmt"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func parsedLayer(t *testing.T, kind iam.LayerKind, statements ...string) iam.Layer {
	t.Helper()
	p, err := kind.Parse(document(statements...))
	if err != nil {
		t.Fatal(err)
	}
	return iam.Layer{Kind: kind, Policies: []iam.NamedPolicy{{Name: "attached", Policy: p}}}
}

func onEveryResource(effect, principal, conditions string) string {
	return fmt.Sprintf(`{"Effect":%q,"Action":"*","Resource":"*","Principal":{"AWS":%q},"Condition":{%s}}`, effect, principal, conditions)
}

func unreadLayer(kind iam.LayerKind) iam.Layer {
	return iam.Layer{Kind: kind, Policies: []iam.NamedPolicy{{Name: "unread"}}}
}

// The cases follow the KMS guide's pages on key policies, on IAM policies, on grants
// and on allowing users in other accounts to use a key.
func TestKeyPolicyIAMPolicyAndGrantTogether(t *testing.T) {
	const (
		own, other = "111122223333", "444455556666"
		unrelated  = `{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}`
		viaEC2     = `"StringEquals":{"kms:ViaService":"ec2.eu-west-1.amazonaws.com"}`
		viaS3      = `"StringEquals":{"kms:ViaService":"s3.eu-west-1.amazonaws.com"}`
		inVPC      = `"StringEquals":{"aws:SourceVpc":"vpc-1"}`
	)
	type layers = []iam.Layer
	var (
		account, name = onEveryResource("Allow", own, ""), onEveryResource("Allow", roleARN, "")
		stranger      = onEveryResource("Allow", "arn:aws:iam::"+own+":role/node", "")
		key           = func(statements ...string) iam.Layer { return parsedLayer(t, iam.KeyPolicy, statements...) }
		grants        = func(statements ...string) iam.Layer { return parsedLayer(t, iam.KeyGrant, statements...) }
		rcp           = func(statements ...string) iam.Layer { return parsedLayer(t, iam.RCP, statements...) }
		allowing      = layers{layer(t, iam.Identity, allowAll)}
		silent        = layers{layer(t, iam.Identity, unrelated)}
		denying       = layers{layer(t, iam.Identity, denyAll)}
		limited       = func(kind iam.LayerKind) layers { return layers{silent[0], layer(t, kind, unrelated)} }
	)
	tests := map[string]struct {
		own, path layers
		owner     string
		want      string
	}{
		"key policy names the role":           {silent, layers{key(name), grants()}, own, "allowed; grant key-policy 1"},
		"key policy enables IAM, that allows": {allowing, layers{key(account), grants()}, own, "allowed; grant identity 1; grant key-policy 1"},
		"key policy enables IAM, silent":      {silent, layers{key(account), grants()}, own, "denied; no-allow identity 0"},
		"IAM alone counts for nothing":        {allowing, layers{key(stranger), grants()}, own, "denied; no-allow key-policy 1 Principal"},
		"nothing allows":                      {silent, layers{key(stranger), grants()}, own, "denied; no-allow key-policy 1 Principal"},
		"anyone through EC2":                  {silent, layers{key(onEveryResource("Allow", "*", viaEC2))}, own, "allowed; grant key-policy 1 kms:ViaService"},
		"anyone through another service":      {allowing, layers{key(onEveryResource("Allow", "*", viaS3))}, own, "denied; no-allow key-policy 1 kms:ViaService"},
		"statement without a Resource":        {allowing, layers{key(naming("Allow", roleARN, ""))}, own, "denied; no-allow key-policy 0"},
		"named, but IAM denies":               {denying, layers{key(name)}, own, "denied; deny identity 1"},
		"named, but outside the boundary":     {limited(iam.Boundary), layers{key(name)}, own, "denied; no-allow boundary 0"},
		"named, but outside the session":      {limited(iam.Session), layers{key(name)}, own, "denied; no-allow session 0"},
		"named, but outside an SCP":           {limited(iam.SCP), layers{key(name)}, own, "denied; no-allow scp 0"},
		"named, but an RCP denies":            {silent, layers{key(name), rcp(onEveryResource("Deny", "*", ""))}, own, "denied; deny rcp 1"},
		"an RCP needs no Allow":               {silent, layers{key(name), rcp()}, own, "allowed; grant key-policy 1"},
		"key policy denies what IAM allows":   {allowing, layers{key(account, onEveryResource("Deny", roleARN, ""))}, own, "denied; deny key-policy 2"},

		"grant alone":                   {silent, layers{key(stranger), grants(name)}, own, "allowed; grant key-grant 1"},
		"grant in place of IAM":         {silent, layers{key(account), grants(name)}, own, "allowed; grant key-policy 1; grant key-grant 1"},
		"grant to another role":         {allowing, layers{key(stranger), grants(stranger)}, own, "denied; no-allow key-policy 1 Principal"},
		"grant to the account, allowed": {allowing, layers{key(stranger), grants(account)}, own, "allowed; grant identity 1; grant key-grant 1"},
		"grant to the account, silent":  {silent, layers{key(stranger), grants(account)}, own, "denied; no-allow identity 0"},
		"grant against IAM's Deny":      {denying, layers{key(stranger), grants(name)}, own, "denied; deny identity 1"},
		"grant against the key's Deny":  {silent, layers{key(onEveryResource("Deny", "*", "")), grants(name)}, own, "denied; deny key-policy 1"},
		"grant outside an SCP":          {limited(iam.SCP), layers{key(stranger), grants(name)}, own, "denied; no-allow scp 0"},
		"grant that may apply":          {silent, layers{key(stranger), grants(onEveryResource("Allow", roleARN, inVPC))}, own, "unknown; unknown-key key-grant 1 aws:SourceVpc"},
		"unread grants may allow":       {silent, layers{key(account), unreadLayer(iam.KeyGrant)}, own, "unknown; unread key-grant 0"},
		"unread grants are not needed":  {silent, layers{key(name), unreadLayer(iam.KeyGrant)}, own, "allowed; grant key-policy 1"},
		"unread key policy may deny":    {allowing, layers{unreadLayer(iam.KeyPolicy), grants(name)}, own, "unknown; unread key-policy 0"},
		"unread key policy may name it": {silent, layers{unreadLayer(iam.KeyPolicy), grants()}, own, "unknown; unread key-policy 0"},

		"other account, both allow":        {allowing, layers{key(account), grants()}, other, "allowed; grant identity 1; grant key-policy 1"},
		"other account, only named":        {silent, layers{key(name), grants()}, other, "denied; no-allow identity 0"},
		"other account, open to anyone":    {silent, layers{key(onEveryResource("Allow", "*", ""))}, other, "denied; no-allow identity 0"},
		"other account, only IAM":          {allowing, layers{key(stranger), grants()}, other, "denied; no-allow key-policy 1 Principal"},
		"other account, neither":           {silent, layers{key(stranger)}, other, "denied; no-allow identity 0; no-allow key-policy 1 Principal"},
		"other account, grant":             {silent, layers{key(stranger), grants(name)}, other, "allowed; grant key-grant 1"},
		"other account, its unread policy": {silent, layers{unreadLayer(iam.KeyPolicy), unreadLayer(iam.KeyGrant)}, other, "unknown; unread key-policy 0; unread key-grant 0"},
	}
	for name, tt := range tests {
		r := iam.Request{
			Action: "kms:CreateGrant", Resource: "arn:aws:kms:eu-west-1:" + tt.owner + ":key/1234",
			Context: iam.Context{"kms:ViaService": {"ec2.eu-west-1.amazonaws.com"}},
		}
		if got := summary(iam.Decide(&iam.Principal{Caller: iam.Role(roleARN), Layers: tt.own}, r, tt.path...)); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}
