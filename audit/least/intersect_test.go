package least

import (
	"fmt"
	"testing"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
)

func TestResourcesWithinTodays(t *testing.T) {
	const subnets = "arn:aws:ec2:us-east-1:*:subnet/*"
	for _, test := range []struct {
		listed      string
		notResource bool
		want        string
	}{
		{"*", false, "[" + subnets + "] true"},
		{"arn:aws:ec2:*", false, "[" + subnets + "] true"},
		{"arn:aws:ec2:*:111122223333:*", false, "[arn:aws:ec2:us-east-1:111122223333:subnet/*] true"},
		{"arn:*:ec2:*:*:subnet/subnet-1", false, "[arn:aws:ec2:us-east-1:*:subnet/subnet-1] true"},
		{"arn:aws:ec2:*:*:subnet/${aws:PrincipalTag/subnet}", false, "[arn:aws:ec2:us-east-1:*:subnet/${aws:PrincipalTag/subnet}] true"},
		{"arn:aws:ec2:*:*:*-1", false, "[" + subnets + "] false"},
		{"arn:aws:ec2:eu-*:*:subnet/*", false, "[] true"},
		{"arn:aws:ec2:*:*:volume/*", false, "[] true"},
		{"arn:aws:ec2:*:*:volume/*", true, "[" + subnets + "] true"},
		{"arn:aws:ec2:*:*:subnet/*", true, "[] true"},
		{"arn:aws:ec2:*:*:subnet/subnet-1", true, "[" + subnets + "] false"},
	} {
		today := source{StatementGrant: iam.StatementGrant{Resources: []string{test.listed}, NotResource: test.notResource}}
		if got := fmt.Sprint(today.within(subnets)); got != test.want {
			t.Errorf("%s, NotResource %t: got %s, want %s", test.listed, test.notResource, got, test.want)
		}
	}
}

func TestBothConditions(t *testing.T) {
	needed := fix.Statement{Resource: []string{"arn:aws:ec2:us-east-1:*:instance/*"}}
	needed.Require("StringEquals", "aws:ResourceTag/k", "a", "b")
	const unchanged = "map[StringEquals:map[aws:ResourceTag/k:[a b]]] true"
	for _, test := range []struct{ operator, key, value, want string }{
		{"StringEquals", "ec2:ResourceTag/k", "b", "map[StringEquals:map[aws:ResourceTag/k:[b]]] true"},
		{"StringEquals", "aws:ResourceTag/k", "c", "map[] false"},
		{"StringEquals", "aws:ResourceTag/k", "${aws:PrincipalTag/k}", unchanged},
		{"StringLike", "aws:ResourceTag/k", "?", unchanged},
		{"StringEquals", "aws:RequestedRegion", "us-east-1", unchanged},
		{"Null", "aws:SourceVpc", "false", "map[Null:map[aws:SourceVpc:[false]] StringEquals:map[aws:ResourceTag/k:[a b]]] true"},
	} {
		today := []iam.Condition{{Operator: test.operator, Key: test.key, Values: []string{test.value}}}
		if got := fmt.Sprint(bothConditions(needed, today)); got != test.want {
			t.Errorf("%v: got %s, want %s", today, got, test.want)
		}
	}
}
