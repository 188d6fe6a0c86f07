package iam_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func TestActionsAndResources(t *testing.T) {
	tests := []struct {
		elements, resource string
		want               iam.Verdict
	}{
		{`"Action":"EC2:terminateinstances","Resource":"*"`, instance, allowed},
		{`"Action":["s3:*","e?2:Term*"],"Resource":"*"`, instance, allowed},
		{`"Action":"ec2:TerminateInstance","Resource":"*"`, instance, denied},
		{`"NotAction":"iam:*","Resource":"*"`, instance, allowed},
		{`"NotAction":["iam:*","ec2:T*"],"Resource":"*"`, instance, denied},
		{`"Action":"*","Resource":"arn:*:ec2:*:*:instance/*"`, instance, allowed},
		{`"Action":"*","Resource":"arn:aws:ec2:*:*:Instance/*"`, instance, denied},
		{`"Action":"*","Resource":"arn:aws-cn:ec2:*:*:*"`, instance, denied},
		{`"Action":"*","Resource":"arn:aws:ec2:*"`, instance, allowed},
		{`"Action":"*","Resource":"arn:aws:ec2"`, instance, unknown},
		{`"Action":"*","Resource":"arn:aws:ec2:*:instance/*"`, instance, unknown},
		{`"Action":"*","Resource":"arn:aws:ec2:*:111122223333:*"`, "arn:aws:ec2:eu-west-1::image/ami-1", denied},
		{`"Action":"*","Resource":"arn:aws:ec2:*:*:*"`, "*", denied},
		{`"Action":"*","Resource":"arn:aws:iam::*:role/*"`, roleARN, allowed},
		{`"Action":"*","Resource":"arn:aws:iam::*:role/controller"`, roleARN, denied},
		{`"Action":"*","Resource":"arn:aws:logs:*:*:a"`, "arn:aws:logs:r:1:group:a", allowed},
		{`"Action":"*","Resource":"arn:aws:sqs:*:*:${aws:PrincipalTag/team}"`, "arn:aws:sqs:r:1:core", allowed},
		{`"Action":"*","Resource":"arn:aws:sqs:*:*:${aws:PrincipalTag/pod}"`, "arn:aws:sqs:r:1:core", unknown},
		{`"Action":"*","Resource":"arn:aws:ec2:*:${aws:PrincipalAccount}:*"`, instance, unknown},
		{`"Action":"*","Resource":"arn:aws:ec2:${AWS::Region}:*:*"`, "arn:aws:sqs:r:1:core", denied},
		{`"Action":"*","NotResource":"arn:aws:ec2:*:*:volume/*"`, instance, allowed},
		{`"Action":"*","NotResource":["arn:aws:s3:::b","arn:aws:ec2:*:*:instance/*"]`, instance, denied},
		{`"Action":"*","NotResource":"arn:aws:ec2:*:*:${aws:username}*"`, instance, allowed},
	}
	for _, tt := range tests {
		d := iam.Decide(role(t, `{"Effect":"Allow",`+tt.elements+`}`), iam.Request{Action: terminate, Resource: tt.resource})
		if d.Verdict != tt.want {
			t.Errorf("%s on %s: got %s, want %s", tt.elements, tt.resource, summary(d), tt.want)
		}
	}
}

func TestLayers(t *testing.T) {
	const inVPC = `"StringEquals":{"aws:SourceVpc":"vpc-1"}`
	identity := func(statements ...string) iam.Layer { return layer(t, iam.Identity, statements...) }
	unread := func(l iam.Layer) iam.Layer {
		l.Policies = append(l.Policies, iam.NamedPolicy{Name: "secret"})
		return l
	}
	open := identity(allowAll)
	tests := []struct {
		name   string
		layers []iam.Layer
		want   string
	}{
		{"only identity grants", []iam.Layer{open, layer(t, iam.Boundary, allowAll), layer(t, iam.SCP, allowAll)}, "allowed; grant identity 1"},
		{"no policies", []iam.Layer{{Kind: iam.Identity}}, "denied; no-allow identity 0"},
		{"deny wins", []iam.Layer{identity(allowAll, denyAll)}, "denied; deny identity 2"},
		{"each SCP level must allow", []iam.Layer{open, layer(t, iam.SCP, allowAll), layer(t, iam.SCP)}, "denied; no-allow scp 0"},
		{
			"every blocker",
			[]iam.Layer{identity(), layer(t, iam.Session), layer(t, iam.SCP, allowAll, denyAll, denyAll)},
			"denied; no-allow identity 0; no-allow session 0; deny scp 2; deny scp 3",
		},
		{"unread may deny", []iam.Layer{unread(identity(allowAll))}, "unknown; unread identity 0"},
		{"unread may allow", []iam.Layer{unread(identity())}, "unknown; unread identity 0"},
		{"deny beside unread", []iam.Layer{unread(identity(denyAll))}, "denied; deny identity 1"},
		{"no allow beside an unread layer", []iam.Layer{identity(), unread(layer(t, iam.SCP))}, "denied; no-allow identity 0"},
		{"unknown deny", []iam.Layer{identity(allowAll, denyIf(inVPC))}, "unknown; unknown-key identity 2 aws:SourceVpc"},
		{"unknown allow", []iam.Layer{identity(allowIf(inVPC))}, "unknown; unknown-key identity 1 aws:SourceVpc"},
		{"unknown allow is not needed", []iam.Layer{identity(allowIf(inVPC), allowAll)}, "allowed; grant identity 2"},
		{"unknown deny fails anyway", []iam.Layer{identity(allowAll, denyIf(inVPC+`,"Null":{"aws:username":false}`))}, "allowed; grant identity 1"},
		{
			"denied whether MFA is false or absent",
			[]iam.Layer{identity(allowAll, denyIf(`"Bool":{"aws:MultiFactorAuthPresent":false}`), denyIf(`"Null":{"aws:MultiFactorAuthPresent":true}`))},
			"denied; deny identity 2 aws:MultiFactorAuthPresent",
		},
	}
	for _, tt := range tests {
		p := iam.Principal{Caller: iam.Role(roleARN), Layers: tt.layers}
		if got := summary(iam.Decide(&p, terminating(nil))); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestClosestAllow(t *testing.T) {
	const (
		elsewhere = "arn:aws:ec2:us-east-1:*:instance/*"
		wantA     = `"StringEquals":{"aws:ResourceTag/a":"1"}`
		wantB     = `"StringEquals":{"aws:ResourceTag/b":"1"}`
		wantBoth  = `"StringEquals":{"aws:ResourceTag/b":"1","aws:ResourceTag/a":"1"}`
		onCreate  = `"StringEquals":{"ec2:CreateAction":"RunInstances"}`
	)
	node := terminating(tags{"has": "1"})
	later := iam.Request{Action: "ec2:CreateTags", Resource: instance, RequestTags: tags{"Name": "n"}}
	creating := later
	creating.Context = iam.Context{"ec2:CreateAction": {"CreateFleet"}}
	tests := []struct {
		name       string
		request    iam.Request
		statements []string
		want       string
	}{
		{"matching resource", node, []string{when("Allow", elsewhere, ""), allowIf(wantBoth)}, "2 aws:ResourceTag/a aws:ResourceTag/b"},
		{"fewest failures", node, []string{allowIf(wantBoth), allowIf(wantB)}, "2 aws:ResourceTag/b"},
		{"most held", node, []string{allowIf(wantA), allowIf(wantB + `,"Null":{"aws:ResourceTag/has":false}`)}, "2 aws:ResourceTag/b"},
		{"first key", node, []string{allowIf(wantB), allowIf(wantA)}, "2 aws:ResourceTag/a"},
		{"another region", node, []string{when("Allow", elsewhere, wantA)}, "1 Resource aws:ResourceTag/a"},
		{"type without an ID", node, []string{when("Allow", "arn:aws:ec2:*:*:instance", "")}, "1 Resource"},
		{"another type", node, []string{when("Allow", "arn:aws:ec2:*:*:volume/*", ""), when("Allow", "arn:aws:ec2:*:*:instance-event-window/*", "")}, "0"},
		{"another service", node, []string{when("Allow", "arn:aws:sqs:*:*:*", "")}, "0"},
		{"an ARN where * is needed", iam.Request{Action: "ec2:DescribeInstances", Resource: "*"}, []string{when("Allow", elsewhere, "")}, "1 Resource"},
		{"request tags on a deletion", node, []string{allowIf(`"Null":{"aws:RequestTag/a":false}`), allowIf(wantBoth)}, "2 aws:ResourceTag/a aws:ResourceTag/b"},
		{"tagging later", later, []string{allowIf(onCreate), allowIf(wantBoth)}, "2 aws:ResourceTag/a aws:ResourceTag/b"},
		{"tagging on creation", creating, []string{allowIf(wantBoth), allowIf(onCreate)}, "2 ec2:CreateAction"},
	}
	for _, tt := range tests {
		if got, want := summary(iam.Decide(role(t, tt.statements...), tt.request)), "denied; no-allow identity "+tt.want; got != want {
			t.Errorf("%s: got %q, want %q", tt.name, got, want)
		}
	}
}

func TestEvidence(t *testing.T) {
	p := role(t, `{"Effect":"Allow","Action":"sqs:*","Resource":"*"}`, `{"Sid":"Nodes","Effect":"Allow","Action":"ec2:*",
		"Resource":["arn:aws:ec2:us-east-1:*:volume/*","arn:aws:ec2:us-east-1:*:instance/*"],
		"Condition":{"StringLike":{"ec2:ResourceTag/Name":["${aws:PrincipalTag/team}-*","${aws:username}"]},"Null":{"aws:ResourceTag/x":true}}}`)
	p.Layers = append(p.Layers, iam.Layer{Kind: iam.SCP, Target: "ou-1", Policies: []iam.NamedPolicy{{Name: "secret"}}})
	resource := iam.Test{Operator: "Resource", Wanted: []string{"arn:aws:ec2:us-east-1:*:instance/*"}, Found: []string{instance}, Outcome: iam.Fails}
	null := iam.Test{Operator: "Null", Key: "aws:ResourceTag/x", Wanted: []string{"true"}, Found: []string{}, Outcome: iam.Holds}
	name := iam.Test{Operator: "StringLike", Key: "ec2:ResourceTag/Name", Wanted: []string{"core-*", "${aws:username}"}, Found: []string{"ip-1"}, Outcome: iam.Fails}
	r := terminating(tags{"Name": "ip-1"})

	decision := iam.Decision{Verdict: denied, Reasons: []iam.Reason{
		{Kind: iam.NoAllow, Layer: iam.Identity, Policy: "identity-policy", Statement: 2, Sid: "Nodes", Tests: []iam.Test{resource, name}},
	}}
	if diff := cmp.Diff(decision, iam.Decide(p, r)); diff != "" {
		t.Error(diff)
	}
	traces := []iam.LayerTrace{
		{Kind: iam.Identity, Verdict: denied, Statements: []iam.StatementTrace{
			{Policy: "identity-policy", Statement: 2, Sid: "Nodes", Effect: "Allow", Outcome: iam.Fails, Tests: []iam.Test{resource, null, name}},
		}},
		{Kind: iam.SCP, Target: "ou-1", Verdict: unknown, Unread: []string{"secret"}},
	}
	if diff := cmp.Diff(traces, iam.Explain(p, r)); diff != "" {
		t.Error(diff)
	}
}

func TestOnSomeResource(t *testing.T) {
	tests := []struct {
		name       string
		statements []string
		want       iam.Verdict
	}{
		{"narrow allow", []string{when("Allow", instance, `"StringEquals":{"aws:ResourceTag/a":"1","ec2:InstanceType":"t"}`)}, allowed},
		{"allow for another principal", []string{allowIf(`"StringEquals":{"aws:PrincipalTag/team":"web"}`)}, denied},
		{"allow on an unknown key", []string{allowIf(`"StringEquals":{"aws:SourceVpc":"v"}`)}, unknown},
		{"allow through a variable", []string{allowIf(`"StringEquals":{"aws:PrincipalTag/team":"${aws:ResourceTag/team}"}`)}, allowed},
		{"deny of everything", []string{allowAll, denyAll}, denied},
		{"deny of the whole type", []string{allowAll, when("Deny", "arn:aws:ec2:*:*:instance/*", "")}, denied},
		{"deny of one resource", []string{allowAll, when("Deny", instance, "")}, allowed},
		{"deny of another type", []string{allowAll, when("Deny", "arn:aws:ec2:*:*:volume/*", "")}, allowed},
		{"deny with exceptions", []string{allowAll, `{"Effect":"Deny","Action":"*","NotResource":"` + instance + `"}`}, allowed},
		{"deny on a tag", []string{allowAll, denyIf(`"StringNotEquals":{"aws:ResourceTag/a":"1"}`)}, allowed},
		{"deny on the region", []string{allowAll, denyIf(`"StringNotEquals":{"aws:RequestedRegion":"us-east-1"}`)}, denied},
	}
	for _, tt := range tests {
		if d := iam.Decide(role(t, tt.statements...), iam.Request{Action: terminate, Region: "eu-west-1"}); d.Verdict != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, summary(d), tt.want)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	var statements []string
	for i := range 19 {
		statements = append(statements, fmt.Sprintf(`{"Effect":"Allow","Action":["ec2:Create%d","iam:Get%[1]d*"],"Resource":"*"}`, i))
	}
	p := role(b, append(statements, when("Allow", "arn:aws:ec2:eu-west-1:*:instance/*",
		`"StringEquals":{"aws:ResourceTag/owner":"prod"},"StringLike":{"aws:ResourceTag/pool":"*"}`))...)
	for _, owner := range []string{"prod", "other"} {
		r := terminating(tags{"owner": owner, "pool": "default"})
		for i := range 10 {
			r.ResourceTags[fmt.Sprint("example.com/tag-", i)] = "value"
		}
		b.Run(string(iam.Decide(p, r).Verdict), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				iam.Decide(p, r)
			}
		})
	}
}
