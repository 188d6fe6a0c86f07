package iam_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// The alphabets are small so that policies and requests often meet.
var (
	anyValue = rapid.SampledFrom([]string{"", "a", "A", "b", "ab", "core", "*"})
	anyTags  = rapid.MapOfN(rapid.SampledFrom([]string{"x", "X", "y"}), anyValue, 0, 3)
	anyARN   = rapid.SampledFrom([]string{
		instance, ec2Prefix + "instance/i-1", ec2Prefix + "instance/core", ec2Prefix + "volume/i-1",
		"arn:aws:ec2:us-east-1:111122223333:instance/i-1", ec2Prefix + "instance/a:b",
	})
	anyPattern = rapid.SampledFrom([]string{
		"*", "*", "*", instance, "arn:aws:ec2:*:*:instance/*", "arn:aws:ec2:us-east-1:*:*", "arn:aws:ec2:*:*:volume/*",
		"arn:aws:ec2:*:*:*/i-?", "arn:aws:ec2:*", "arn:aws:ec2:*:instance/i-0*", "arn:aws:ec2:*:*:instance/${aws:PrincipalTag/team}",
	})
	anyCondition = rapid.Custom(func(t *rapid.T) [2]string {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "part") }
		key := pick("aws:ResourceTag/x", "ec2:ResourceTag/y", "aws:RequestTag/x", "aws:TagKeys", "aws:SourceVpc", "aws:PrincipalTag/pod")
		if rapid.IntRange(0, 5).Draw(t, "null") == 5 {
			return [2]string{"Null", fmt.Sprintf(`{%q:%s}`, key, pick("true", "false"))}
		}
		operator := pick("", "", "ForAllValues:", "ForAnyValue:") +
			pick("StringEquals", "StringNotEquals", "StringLike", "StringNotLike", "StringEqualsIgnoreCase") + pick("", "IfExists")
		values := pick(`"a"`, `["a","b"]`, `"*"`, `"a*"`, `"?"`, `"x"`, `[]`, `"${aws:SourceVpc}"`, `"a${aws:ResourceTag/y, ''}"`)
		return [2]string{operator, fmt.Sprintf(`{%q:%s}`, key, values)}
	})
	anyStatements = rapid.SliceOfN(anyStatement("Allow", "Allow", "Allow", "Deny"), 1, 5)
	anyRequest    = rapid.Custom(func(t *rapid.T) iam.Request {
		return iam.Request{
			Action: "ec2:CreateTags", Resource: anyARN.Draw(t, "resource"),
			ResourceTags: anyTags.Draw(t, "resource tags"), RequestTags: anyTags.Draw(t, "request tags"),
		}
	})
)

func anyStatement(effects ...string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		var conditions []string
		for _, c := range rapid.SliceOfNDistinct(anyCondition, 0, 2, func(c [2]string) string { return c[0] }).Draw(t, "conditions") {
			conditions = append(conditions, fmt.Sprintf("%q:%s", c[0], c[1]))
		}
		s := when(rapid.SampledFrom(effects).Draw(t, "effect"), anyPattern.Draw(t, "pattern"), strings.Join(conditions, ","))
		return strings.Replace(s, "Resource", rapid.SampledFrom([]string{"Resource", "Resource", "NotResource"}).Draw(t, "element"), 1)
	})
}

func TestAddingADenyNeverAllowsMore(t *testing.T) {
	order := []iam.Verdict{denied, unknown, allowed}
	rapid.Check(t, func(t *rapid.T) {
		statements, r := anyStatements.Draw(t, "statements"), anyRequest.Draw(t, "request")
		before := iam.Decide(role(t, statements...), r).Verdict
		after := iam.Decide(role(t, append(statements, anyStatement("Deny").Draw(t, "deny"))...), r).Verdict
		if slices.Index(order, after) > slices.Index(order, before) {
			t.Fatalf("%s became %s", before, after)
		}
	})
}

func TestOrderAndNamesNeverMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		statements, r := anyStatements.Draw(t, "statements"), anyRequest.Draw(t, "request")
		split := role(t)
		for i, s := range rapid.Permutation(statements).Draw(t, "order") {
			split.Layers[0].Policies = append(split.Layers[0].Policies, iam.NamedPolicy{Name: fmt.Sprint(i), Policy: policy(t, s)})
		}
		diff := cmp.Diff(iam.Decide(role(t, statements...), r), iam.Decide(split, r),
			cmpopts.IgnoreFields(iam.Reason{}, "Policy", "Statement"),
			cmpopts.SortSlices(func(a, b iam.Reason) bool { return fmt.Sprint(a.Kind, a.Tests) < fmt.Sprint(b.Kind, b.Tests) }))
		if diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestKnownVerdictHoldsForEveryValueOfAnUnknownKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, r := role(t, anyStatements.Draw(t, "statements")...), anyRequest.Draw(t, "request")
		r.ResourceTagsUnread = rapid.Bool().Draw(t, "unread")
		blind := iam.Decide(p, r).Verdict
		value := rapid.SliceOfN(anyValue, 0, 1)
		r.ResourceTagsUnread = false
		r.Context = iam.Context{"aws:SourceVpc": value.Draw(t, "vpc"), "aws:PrincipalTag/pod": value.Draw(t, "pod")}
		if seeing := iam.Decide(p, r).Verdict; blind != unknown && seeing != blind {
			t.Fatalf("%s became %s", blind, seeing)
		}
	})
}

func TestListsAreNeverNil(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := iam.Decide(role(t, anyStatements.Draw(t, "statements")...), anyRequest.Draw(t, "request"))
		if text := fmt.Sprintf("%#v", d); strings.Contains(text, "(nil)") {
			t.Fatal(text)
		}
	})
}
