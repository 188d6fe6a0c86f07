package iam_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func TestKeys(t *testing.T) {
	a := tags{"a": "1"}
	node := terminating(tags{"a": "1", "kubernetes.io/cluster/prod": "owned"})
	launch := iam.Request{Action: "ec2:RunInstances", Resource: ec2Prefix + "instance/*", RequestTags: a}
	fleet := iam.Request{Action: "ec2:CreateFleet", Resource: launch.Resource, RequestTags: a}
	subnet := iam.Request{Action: "ec2:RunInstances", Resource: ec2Prefix + "subnet/s", RequestTags: a, ResourceTags: a}
	image := iam.Request{Action: "ec2:RunInstances", Resource: "arn:aws:ec2:eu-west-1::image/ami-1"}
	profile := iam.Request{Action: "iam:DeleteInstanceProfile", Resource: "arn:aws:iam::111122223333:instance-profile/p", ResourceTags: a}
	pass := iam.Request{Action: "iam:PassRole", Resource: roleARN, ResourceTags: a}
	describe := iam.Request{Action: "ec2:DescribeImages", Resource: "*"}
	twins := terminating(tags{"a": "1", "A": "2"})
	unread, unsure, bare := node, launch, terminating(nil)
	unread.ResourceTagsUnread, unsure.UnknownTags, bare.UnknownTags = true, []string{"b"}, []string{"b"}

	tests := []struct {
		name       string
		request    iam.Request
		conditions string
		want       iam.Verdict
	}{
		{"tag key ignores case", node, `"StringEquals":{"AWS:resourcetag/A":"1","ec2:ResourceTag/a":"1"}`, allowed},
		{"tag key with slashes", node, `"StringEquals":{"aws:ResourceTag/kubernetes.io/cluster/prod":"owned"}`, allowed},
		{"no wildcard in a key", node, `"StringLike":{"aws:ResourceTag/kubernetes.io/cluster/*":"*"}`, denied},
		{"conditions are all needed", node, `"StringEquals":{"aws:ResourceTag/a":"1","aws:ResourceTag/b":"1"}`, denied},
		{"twin tags that differ", twins, `"StringEquals":{"aws:ResourceTag/a":"1"}`, unknown},
		{"twin tags that both match", twins, `"StringEquals":{"aws:ResourceTag/a":["1","2"]}`, allowed},
		{"twin tags cannot be both", twins, `"StringEquals":{"aws:ResourceTag/a":"1"},"StringLike":{"aws:ResourceTag/a":"2"}`, denied},
		{"unread tags", unread, `"StringEquals":{"aws:ResourceTag/a":"1"}`, unknown},
		{"unread tags that cannot matter", unread, `"StringLikeIfExists":{"aws:ResourceTag/a":"*"}`, allowed},
		{"unknown tag", unsure, `"StringEquals":{"aws:RequestTag/b":"1"}`, unknown},
		{"unknown tag outside the list", unsure, `"ForAllValues:StringEquals":{"aws:TagKeys":"a"}`, unknown},
		{"unknown tag inside the list", unsure, `"ForAllValues:StringEquals":{"aws:TagKeys":["a","b"]}`, allowed},
		{"unknown tag on an untagged resource", bare, `"StringEquals":{"aws:ResourceTag/b":"1"}`, denied},
		{"tag keys keep their case", launch, `"ForAnyValue:StringEquals":{"aws:TagKeys":"A"}`, denied},
		{"request tags on a new resource", launch, `"StringEquals":{"aws:RequestTag/a":"1"}`, allowed},
		{"no request tags on a subnet", subnet, `"StringEquals":{"aws:RequestTag/a":"1"}`, denied},
		{"no ec2 request tags", launch, `"StringEquals":{"ec2:RequestTag/a":"1"}`, denied},
		{"no ec2 tags on a new resource", launch, `"StringEquals":{"ec2:ResourceTag/a":"1"}`, denied},
		{"global tags on a new resource are disputed", launch, `"StringEquals":{"aws:ResourceTag/a":"1"}`, unknown},
		{"but only those requested", launch, `"StringEquals":{"aws:ResourceTag/b":"1"}`, denied},
		{"global tags on a profile", profile, `"StringEquals":{"aws:ResourceTag/a":"1"}`, allowed},
		{"no iam tags on a profile", profile, `"StringEquals":{"iam:ResourceTag/a":"1"}`, denied},
		{"tags on a passed role are disputed", pass, `"StringEquals":{"iam:ResourceTag/a":"1"}`, unknown},
		{"carried key not given", node, `"StringEquals":{"ec2:InstanceType":"m5.large"}`, unknown},
		{"key of another type", node, `"Null":{"ec2:Vpc":true,"ec2:CreateAction":true,"ec2:LaunchTemplate":true}`, allowed},
		{"key that only RunInstances has", fleet, `"Null":{"ec2:MetadataHttpTokens":true,"ec2:InstanceMarketType":true}`, allowed},
		{"and has", launch, `"Null":{"ec2:MetadataHttpTokens":true}`, unknown},
		{"key that both launch calls have", fleet, `"Null":{"ec2:InstanceType":true}`, unknown},
		{"keys of other kinds of session", node, `"Null":{"aws:AssumedRoot":true,"aws:ChatbotSourceArn":true,"aws:CalledViaAWSMCP":true}`, allowed},
		{"never through an MCP server", node, `"Bool":{"aws:ViaAWSMCPService":true}`, denied},
		{"key of another service", node, `"Null":{"kms:ViaService":true}`, allowed},
		{"key of an uncatalogued action", iam.Request{Action: "kms:Decrypt", Resource: "arn:aws:kms:r:1:key/k"}, `"Null":{"kms:ViaService":true}`, unknown},
		{"key on a listing", describe, `"Null":{"ec2:Owner":true}`, allowed},
		{"region", node, `"StringEquals":{"aws:RequestedRegion":"eu-west-1","ec2:Region":"eu-west-1"}`, allowed},
		{"region not given", launch, `"StringEquals":{"aws:RequestedRegion":"eu-west-1"}`, unknown},
		{"region of IAM", profile, `"StringEquals":{"aws:RequestedRegion":"us-east-1"}`, allowed},
		{"principal", node, `"StringEquals":{"aws:PrincipalArn":"` + roleARN + `","aws:PrincipalType":"AssumedRole"}`, allowed},
		{"own account", node, `"StringEquals":{"aws:ResourceAccount":"${aws:PrincipalAccount}"}`, allowed},
		{"owner of an image", image, `"StringEquals":{"aws:ResourceAccount":"111122223333"}`, unknown},
		{"direct call", node, `"Bool":{"aws:ViaAWSService":false,"aws:PrincipalIsAWSService":false,"aws:SecureTransport":true}`, allowed},
		{"absent globals", node, `"Null":{"aws:username":true,"aws:SourceArn":true,"aws:CalledVia":true,"aws:Ec2InstanceSourceVpc":true}`, allowed},
		{"MFA is never true", node, `"Bool":{"aws:MultiFactorAuthPresent":true}`, denied},
		{"MFA is false or absent", node, `"BoolIfExists":{"aws:MultiFactorAuthPresent":false}`, allowed},
		{"MFA may be absent", node, `"Bool":{"aws:MultiFactorAuthPresent":false}`, unknown},
		{"network", node, `"Null":{"aws:SourceVpc":true}`, unknown},
		{"organization", node, `"StringEquals":{"aws:PrincipalOrgID":"o-1"}`, unknown},
		{"clock", node, `"DateLessThan":{"aws:CurrentTime":"2030-01-01"}`, unknown},
		{"present whatever its value", node, `"StringLike":{"aws:UserAgent":"*"}`, allowed},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if d := iam.Decide(role(t, allowIf(tt.conditions)), tt.request); d.Verdict != tt.want {
				t.Errorf("got %s, want %s", summary(d), tt.want)
			}
		})
	}
}

func TestPrincipalKeys(t *testing.T) {
	p := role(t, allowIf(`"StringEquals":{"aws:PrincipalTag/env":"prod"}`))
	r := terminating(nil)
	check := func(step string, want iam.Verdict) {
		t.Helper()
		if got := iam.Decide(p, r).Verdict; got != want {
			t.Errorf("%s: got %s, want %s", step, got, want)
		}
	}
	check("no such tag", denied)
	p.TagsUnread = true
	check("tags unread", unknown)
	p.Context = iam.Context{"aws:principaltag/env": {"prod"}}
	check("the principal's context wins over tags", allowed)
	r.Context = iam.Context{"aws:PrincipalTag/env": {}}
	check("the request's context wins over all", denied)

	p = role(t, allowIf(`"Null":{"ec2:SourceInstanceARN":false,"aws:Ec2InstanceSourceVpc":false}`))
	p.OnInstance = true
	check("on an instance", allowed)
}

func TestKnownContext(t *testing.T) {
	p := &iam.Principal{
		Caller: iam.Role(roleARN), Tags: tags{"team": "core"},
		Context: iam.Context{"aws:CurrentTime": {"2026-01-01"}, "aws:SourceVpc": {"vpc-1"}, "aws:SourceIp": {}},
	}
	r := terminating(tags{"Name": "n"})
	r.RequestTags, r.Context = tags{"never": "carried"}, iam.Context{"aws:sourcevpc": {"vpc-2"}}
	want := iam.Context{
		"aws:sourcevpc": {"vpc-2"}, "aws:ResourceTag/Name": {"n"}, "ec2:ResourceTag/Name": {"n"},
		"aws:PrincipalTag/team": {"core"}, "aws:PrincipalArn": {roleARN}, "aws:PrincipalType": {"AssumedRole"},
		"aws:PrincipalAccount": {"111122223333"}, "aws:ResourceAccount": {"111122223333"},
		"aws:RequestedRegion": {"eu-west-1"}, "ec2:Region": {"eu-west-1"},
		"aws:PrincipalIsAWSService": {"false"}, "aws:ViaAWSService": {"false"}, "aws:SecureTransport": {"true"},
	}
	if diff := cmp.Diff(want, p.KnownContext(r)); diff != "" {
		t.Error(diff)
	}
	r.Action = "ec2:CreateTags"
	if got := p.KnownContext(r); !cmp.Equal(got["aws:TagKeys"], []string{"never"}) || !cmp.Equal(got["aws:RequestTag/never"], []string{"carried"}) {
		t.Errorf("request tags are missing from %v", got)
	}
}

func TestResourceOrganizationIsKnownOnlyInTheRolesOwnAccount(t *testing.T) {
	p := &iam.Principal{Caller: iam.Role("arn:aws:iam::111122223333:role/r"), Context: iam.Context{"aws:PrincipalOrgID": {"o-1"}}}
	own := iam.Request{Action: "ec2:RunInstances", Resource: "arn:aws:ec2:eu-west-1:111122223333:subnet/s"}
	if got := p.KnownContext(own)["aws:ResourceOrgID"]; len(got) != 1 || got[0] != "o-1" {
		t.Errorf("own subnet: got %v, want o-1", got)
	}
	shared := iam.Request{Action: "ec2:RunInstances", Resource: "arn:aws:ec2:eu-west-1:444455556666:subnet/s"}
	if p.KnownContext(shared)["aws:ResourceOrgID"] != nil {
		t.Error("the organization of another account's subnet is taken as known")
	}
}

func TestRevokedSessionsEndWithinTwelveHours(t *testing.T) {
	for _, tt := range []struct {
		now, revoked string
		want         iam.Verdict
	}{
		{"2026-06-02T12:00:00Z", "2026-06-01T23:59:00.000Z", allowed},
		{"2026-06-02T12:00:00Z", "2026-06-02T09:00:00.000Z", unknown},
		{"2026-06-02T12:00:00Z", "2026-07-01T00:00:00.000Z", denied},
		{"not a time", "2026-06-01T23:59:00.000Z", unknown},
	} {
		p := role(t, allowAll, denyIf(`"DateLessThan":{"aws:TokenIssueTime":"`+tt.revoked+`"}`))
		p.Context = iam.Context{"aws:CurrentTime": {tt.now}}
		if d := iam.Decide(p, terminating(nil)); d.Verdict != tt.want {
			t.Errorf("%+v: got %s", tt, summary(d))
		}
	}
}

func TestDenyOnEveryInterfaceStopsTheCNI(t *testing.T) {
	for resource, want := range map[string]iam.Verdict{
		"arn:aws:ec2:*:*:*":                       denied,
		"arn:aws:ec2:*:*:network-interface/*":     denied,
		"arn:aws:ec2:*:*:network-interface/eni-1": allowed,
	} {
		d := iam.Decide(role(t, allowAll, when("Deny", resource, "")), iam.Request{Action: "ec2:AssignPrivateIpAddresses", Region: "eu-west-1"})
		if d.Verdict != want {
			t.Errorf("%s: got %s, want %s", resource, summary(d), want)
		}
	}
}
