package iam_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func TestExamplesSatisfyTheirStatement(t *testing.T) {
	for _, conditions := range []string{
		`"StringLike":{"ec2:ResourceTag/Name":"*karpenter-??"}`,
		`"StringLike":{"ec2:ResourceTag/a":"x*"},"StringEquals":{"aws:ResourceTag/A":["y","x1"]}`,
		`"StringEquals":{"aws:ResourceTag/a":["x","y"]},"StringNotEquals":{"aws:ResourceTag/a":"x"}`,
		`"StringEquals":{"aws:ResourceTag/a":["${aws:username}","${aws:PrincipalTag/team}"]}`,
		`"StringEquals":{"aws:ResourceTag/a":"${aws:RequestTag/b}"}`,
		`"Null":{"aws:ResourceTag/a":false,"aws:ResourceTag/b":true}`,
		`"Null":{"aws:TagKeys":false},"ForAllValues:StringEquals":{"aws:TagKeys":["a","b"]}`,
		`"ForAnyValue:StringLike":{"aws:TagKeys":"team/*"}`,
		`"NumericLessThan":{"ec2:MetadataHttpPutResponseHopLimit":3},"IpAddress":{"aws:SourceIp":"10.0.0.0/8"}`,
		`"ArnLike":{"ec2:InstanceProfile":"arn:aws:iam::*:instance-profile/*"},"DateGreaterThan":{"aws:CurrentTime":"2030-01-01"}`,
	} {
		p := role(t, allowIf(conditions))
		x := p.Examples("ec2:CreateTags")[0]
		d := iam.Decide(p, iam.Request{Action: "ec2:CreateTags", Resource: instance, ResourceTags: x.ResourceTags, RequestTags: x.RequestTags, Context: x.Context})
		if d.Verdict != allowed {
			t.Errorf("%s: %+v is %s", conditions, x, summary(d))
		}
	}
}

func TestExamplesLeaveOutWhatIsNotNeededOrNotChosen(t *testing.T) {
	p := role(t, denyAll, `{"Effect":"Allow","Action":"s3:*","Resource":"*"}`, allowIf(`
		"StringEquals":{"aws:ResourceTag/a":"1","aws:PrincipalTag/team":"core"},
		"StringEqualsIfExists":{"aws:ResourceTag/b":"1"},"StringNotEquals":{"aws:ResourceTag/c":"1"}`))
	p.Layers = append(p.Layers, layer(t, iam.SCP, allowAll))
	want := []iam.Example{{Resources: []string{"*"}, Callers: []iam.Caller{}, ResourceTags: tags{"a": "1"}, RequestTags: tags{}, Context: iam.Context{}}}
	if diff := cmp.Diff(want, p.Examples(terminate)); diff != "" {
		t.Error(diff)
	}
}

func TestExampleOfATrustPolicy(t *testing.T) {
	p, err := iam.ParseResourcePolicy(document(`{"Effect":"Allow","Action":"sts:AssumeRole*","Principal":{"Federated":"` + provider + `"},
		"Condition":{"ForAllValues:StringLike":{"` + issuer + `:sub":"system:serviceaccount:*:karpenter"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	want := []iam.Example{{
		Resources: []string{}, Callers: []iam.Caller{{Type: "Federated", ID: provider}}, ResourceTags: tags{}, RequestTags: tags{},
		Context: iam.Context{issuer + ":sub": {"system:serviceaccount:example:karpenter"}},
	}}
	if diff := cmp.Diff(want, p.Examples("sts:AssumeRoleWithWebIdentity")); diff != "" {
		t.Error(diff)
	}
}

func TestSomeExampleGetsPastEveryLayer(t *testing.T) {
	const owned, pooled = `"StringEquals":{"aws:ResourceTag/owner":"me"}`, `"StringLike":{"ec2:ResourceTag/pool":"*"}`
	unowned := denyIf(`"StringNotEqualsIfExists":{"aws:ResourceTag/owner":["you","me"]}`)
	for name, tt := range map[string]struct{ identity, boundary, scp []string }{
		"a boundary has the tags": {[]string{allowAll}, []string{allowIf(owned + "," + pooled)}, []string{allowAll}},
		"each layer has one":      {[]string{allowIf(pooled)}, []string{allowAll}, []string{allowIf(owned)}},
		"denies have them":        {[]string{allowAll, denyIf(`"Null":{"aws:ResourceTag/pool":true}`)}, []string{allowAll}, []string{allowAll, unowned}},
		"one value suits both":    {[]string{allowIf(`"StringLike":{"aws:ResourceTag/owner":"m*"}`), unowned}, []string{allowAll}, []string{allowAll}},
		"the second Allow is it":  {[]string{allowIf(owned)}, []string{allowIf(`"StringEquals":{"aws:ResourceTag/owner":"you"}`), allowIf(pooled)}, []string{allowAll}},
	} {
		p := role(t, tt.identity...)
		p.Layers = append(p.Layers, layer(t, iam.Boundary, tt.boundary...), layer(t, iam.SCP, tt.scp...))
		examples := p.Examples(terminate)
		if !slices.ContainsFunc(examples, func(x iam.Example) bool { return iam.Decide(p, terminating(x.ResourceTags)).Verdict == allowed }) {
			t.Errorf("%s: none of %+v is allowed", name, examples)
		}
	}
}
