package iam_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// outcome reads like "allowed: any instance with team=b", and is empty for no reach.
func outcome(reaches []iam.Reach) string {
	return strings.Join(lists.Map(reaches, func(r iam.Reach) string {
		return fmt.Sprintf("%s: %s", r.Witnesses[0].Decision.Verdict, r.Description)
	}), "; ")
}

func TestSearch(t *testing.T) {
	for name, c := range map[string]struct {
		statements []string
		want       string
	}{
		"only its own":       {[]string{allowIf(`"StringEquals":{"aws:ResourceTag/x":"ab"},"Null":{"aws:ResourceTag/y":"false"}`)}, ""},
		"half of its own":    {[]string{allowIf(`"StringLike":{"aws:ResourceTag/x":"a*"}`)}, "allowed: any instance with x like a*"},
		"one named instance": {[]string{when("Allow", instance, "")}, "allowed: the instance i-0abc"},
		"another region":     {[]string{allowIf(`"StringNotEquals":{"aws:RequestedRegion":"eu-west-1"}`)}, "allowed: any instance in another region"},
		"a Deny on a tag":    {[]string{allowAll, denyIf(`"Null":{"aws:ResourceTag/keep":"false"}`)}, "allowed: any untagged instance"},
		"a Deny on every ID": {[]string{allowAll, when("Deny", "arn:aws:ec2:*:*:instance/i-*", "")}, ""},
		"two patterns at once": {
			[]string{allowIf(`"StringLike":{"aws:ResourceTag/Name":"web-*"}`), denyIf(`"StringNotLike":{"aws:ResourceTag/Name":"*-7"}`)},
			"allowed: any instance with Name=web-7",
		},
		"a pattern inside a denied one": {
			[]string{allowIf(`"StringLike":{"aws:ResourceTag/Name":"web-*-7"}`), denyIf(`"StringLike":{"aws:ResourceTag/Name":"w*-?"}`)}, "",
		},
		"a key of the service": {[]string{allowIf(`"StringEquals":{"ec2:InstanceType":"t3.nano"}`)}, "allowed: any instance with ec2:InstanceType=t3.nano"},
		"a key it never has":   {[]string{allowIf(`"StringEquals":{"ec2:Vpc":"vpc-1"}`)}, ""},
		"a tag as a variable":  {[]string{allowIf(`"StringEquals":{"aws:PrincipalTag/team":"${aws:ResourceTag/team}"}`)}, "allowed: any instance with team=core"},
		"an unknown key":       {[]string{allowIf(`"StringEquals":{"aws:SourceVpc":"vpc-1"}`)}, "unknown: any instance"},
		"a number": {
			[]string{allowIf(`"NumericGreaterThan":{"ec2:MetadataHttpPutResponseHopLimit":"2"}`)},
			"allowed: any instance with ec2:MetadataHttpPutResponseHopLimit=3",
		},
		"numbers that are only sampled": {
			[]string{allowIf(`"NumericGreaterThan":{"aws:ResourceTag/n":"1"},"NumericLessThan":{"aws:ResourceTag/n":"2"}`)}, "unknown: any untagged instance",
		},
	} {
		if got := outcome(role(t, c.statements...).Search(othersInstances(terminate))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnUnreadPolicyIsUnknownUnlessALimitRulesTheActionOut(t *testing.T) {
	p := role(t, allowIf(`"Bool":{"aws:SecureTransport":"false"}`))
	p.Layers[0].Policies = append(p.Layers[0].Policies, iam.NamedPolicy{Name: "unread"})
	if got := outcome(p.Search(othersInstances(terminate))); got != "unknown: any instance" {
		t.Errorf("got %q", got)
	}
	p.Layers = append(p.Layers, layer(t, iam.SCP, allowAll, denyAll))
	if got := outcome(p.Search(othersInstances(terminate))); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestKnownResourcesCountEvenIfExcepted(t *testing.T) {
	p := role(t, allowIf(`"StringEquals":{"aws:ResourceTag/x":"a","aws:ResourceTag/y":"1"}`))
	reaches := p.Search(othersInstances(terminate), terminating(nil), terminating(tags{"x": "a", "y": "1"}))
	if len(reaches) != 1 || !slices.Equal(reaches[0].Known, []int{1}) || reaches[0].Description != "" {
		t.Errorf("got %+v", reaches)
	}
}

// Trying each way past each Deny would take 2^60 steps before it met the contradiction.
func TestDeniesThatHaveNoPartInAConflictAreNotRetried(t *testing.T) {
	statements := []string{
		allowAll,
		denyIf(`"Null":{"aws:ResourceTag/p":"true","aws:ResourceTag/q":"true"}`),
		denyIf(`"Null":{"aws:ResourceTag/p":"false"}`), denyIf(`"Null":{"aws:ResourceTag/q":"false"}`),
	}
	for i := range 60 {
		statements = append(statements, denyIf(fmt.Sprintf(`"Null":{"aws:ResourceTag/a%d":"true","aws:ResourceTag/b%[1]d":"true"}`, i)))
	}
	if got := outcome(role(t, statements...).Search(othersInstances(terminate))); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestSurplus(t *testing.T) {
	allow := func(element, actions string) string {
		return fmt.Sprintf(`{"Effect":"Allow",%q:[%s],"Resource":"*"}`, element, actions)
	}
	for name, c := range map[string]struct{ identity, boundary, want string }{
		"entries":                    {allow("Action", `"EC2:runinstances","ec2:Run*","s3:ListBucket"`), allowAll, "ec2:Run* s3:ListBucket"},
		"NotAction":                  {allow("NotAction", `"iam:*"`), allowAll, "NotAction"},
		"all within a tight limit":   {allowAll, allow("Action", `"ec2:RunInstances"`), ""},
		"all within a looser limit":  {allowAll, allow("Action", `"ec2:RunInstances","s3:List*"`), "*"},
		"two wildcards that overlap": {allow("Action", `"s3:Get*"`), allow("Action", `"s3:*Object"`), "s3:Get*"},
	} {
		p := role(t, c.identity)
		p.Layers = append(p.Layers, layer(t, iam.Boundary, c.boundary))
		entries := lists.Map(p.Surplus("eu-west-1", []string{"ec2:RunInstances"}), func(s iam.Surplus) string { return s.Allow.Action })
		if got := strings.Join(entries, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
