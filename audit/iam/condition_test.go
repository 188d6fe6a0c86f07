package iam_test

import (
	"fmt"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

const allowed, denied, unknown = iam.Allowed, iam.Denied, iam.Unknown

func TestOperators(t *testing.T) {
	one := func(values ...string) []string { return values }
	tests := []struct {
		operator, wanted string
		found            []string
		want             iam.Verdict
	}{
		{"StringEquals", `["a","b"]`, one("b"), allowed},
		{"StringEquals", `"a"`, one("A"), denied},
		{"StringEquals", `"*"`, one("a"), denied},
		{"StringEquals", `"*"`, one("*"), allowed},
		{"StringEquals", `[]`, one("a"), denied},
		{"StringEquals", `1.0`, one("1.0"), allowed},
		{"StringNotEquals", `["a","b"]`, one("b"), denied},
		{"StringNotEquals", `["a","b"]`, one("c"), allowed},
		{"StringEqualsIgnoreCase", `"é"`, one("É"), allowed},
		{"StringNotEqualsIgnoreCase", `"a"`, one("A"), denied},
		{"StringLike", `"*compute.internal"`, one("ip-1.ec2.internal"), denied},
		{"StringLike", `"a?c"`, one("aéc"), allowed},
		{"StringLike", `"a?c"`, one("ac"), denied},
		{"StringLike", `"*"`, one(""), allowed},
		{"StringNotLike", `["a*","b*"]`, one("bc"), denied},
		{"NumericEquals", `10`, one("10.0"), allowed},
		{"NumericNotEquals", `10`, one("10"), denied},
		{"NumericLessThan", `"10"`, one("9"), allowed},
		{"NumericLessThan", `10`, one("10"), denied},
		{"NumericLessThan", `10`, one("NaN"), denied},
		{"NumericLessThanEquals", `10`, one("10"), allowed},
		{"NumericGreaterThan", `10`, one("10"), denied},
		{"NumericGreaterThanEquals", `10`, one("10"), allowed},
		{"DateEquals", `"2026-01-01T01:00:00+01:00"`, one("1767225600"), allowed},
		{"DateNotEquals", `"2026-01-01"`, one("2026-01-01T00:00:00"), denied},
		{"DateLessThan", `"2026-01-01T00:00Z"`, one("2025-12-31T23:59:59Z"), allowed},
		{"DateGreaterThan", `"2026"`, one("1971-01-01"), allowed},
		{"Bool", `true`, one("true"), allowed},
		{"Bool", `"false"`, one("true"), denied},
		{"BinaryEquals", `"aGk="`, one("aGk="), allowed},
		{"BinaryEquals", `"aGk="`, one("aG8="), denied},
		{"IpAddress", `"10.0.0.0/8"`, one("10.2.3.4"), allowed},
		{"IpAddress", `"10.0.0.1"`, one("10.0.0.2"), denied},
		{"IpAddress", `"2001:DB8::1"`, one("2001:db8::1"), allowed},
		{"NotIpAddress", `"10.0.0.0/8"`, one("2001:db8::1"), allowed},
		{"ArnEquals", `"arn:aws:iam::*:role/*"`, one(roleARN), allowed},
		{"ArnLike", `"arn:aws:*:role/*"`, one(roleARN), denied},
		{"StringLike", `"arn:aws:*:role/*"`, one(roleARN), allowed},
		{"ArnLike", `"arn:aws:logs:*:*:group:*"`, one("arn:aws:logs:r:1:group:a:b"), allowed},
		{"ArnLike", `"arn:aws:logs:*:*:a"`, one("arn:aws:logs:r:1:group:a"), denied},
		{"ArnNotLike", `"arn:aws:iam::*:role/Ops/*"`, one(roleARN), allowed},
		{"ArnNotEquals", `"arn:aws:iam::*:role/ops/*"`, one(roleARN), denied},

		{"StringLike", `"*"`, nil, denied},
		{"Bool", `false`, nil, denied},
		{"StringNotEquals", `"a"`, nil, allowed},
		{"NotIpAddress", `"10.0.0.0/8"`, nil, allowed},
		{"StringEqualsIfExists", `"a"`, nil, allowed},
		{"StringEqualsIfExists", `"a"`, one("b"), denied},
		{"Null", `true`, nil, allowed},
		{"Null", `false`, nil, denied},
		{"Null", `"true"`, one("a"), denied},
		{"Null", `"false"`, one(""), allowed},

		{"ForAllValues:StringEquals", `["a","b"]`, one("a", "b"), allowed},
		{"ForAllValues:StringEquals", `["a","b"]`, one("a", "c"), denied},
		{"ForAllValues:StringEquals", `"a"`, nil, allowed},
		{"ForAllValues:StringEquals", `"a"`, one(""), allowed},
		{"ForAllValues:StringNotEquals", `"a"`, one("a", "c"), denied},
		{"ForAnyValue:StringEquals", `"a"`, one("c", "a"), allowed},
		{"ForAnyValue:StringEquals", `"a"`, one("a"), allowed},
		{"ForAnyValue:StringNotEquals", `"a"`, one("a", "c"), allowed},
		{"ForAnyValue:StringNotEquals", `"a"`, nil, denied},
		{"ForAnyValue:StringEqualsIfExists", `"a"`, nil, denied},
		{"StringEquals", `"a"`, one("b", "c"), denied},
		{"StringEquals", `"a"`, one("a", "c"), unknown},

		{"StringEquals", `"${aws:principaltag/TEAM}-1"`, one("core-1"), allowed},
		{"StringEquals", `"${aws:PrincipalTag/none}"`, one(""), denied},
		{"StringNotEquals", `"${aws:PrincipalTag/none}"`, one(""), allowed},
		{"StringEquals", `["${aws:PrincipalTag/none}","a"]`, one("a"), allowed},
		{"StringEquals", `"${aws:PrincipalTag/none, 'a, b'}"`, one("a, b"), allowed},
		{"StringEquals", `"${aws:PrincipalTag/team, 'a'}"`, one("a"), denied},
		{"StringEquals", `"${unclosed"`, one("${unclosed"), allowed},
		{"StringLike", `"${*}${?}${$}"`, one("*?$"), allowed},
		{"StringLike", `"${*}"`, one("a"), denied},
		{"StringLike", `"${aws:PrincipalTag/star}"`, one("a"), denied},
		{"StringEquals", `"x-${aws:PrincipalTag/pod}"`, one("x-1"), unknown},
		{"StringEquals", `"x-${aws:PrincipalTag/pod}"`, one("y-1"), denied},
		{"StringEqualsIgnoreCase", `"x-${aws:PrincipalTag/pod}"`, one("X-1"), unknown},
		{"StringEquals", `["${aws:PrincipalTag/pod}","a"]`, one("a"), allowed},
		{"Bool", `"${aws:SecureTransport}"`, one("true"), denied},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprintf("%s %s on %q", tt.operator, tt.wanted, tt.found), func(t *testing.T) {
			r := terminating(nil)
			r.Context = iam.Context{"TEST:key": tt.found}
			d := iam.Decide(role(t, allowIf(fmt.Sprintf(`%q:{"test:Key":%s}`, tt.operator, tt.wanted))), r)
			if d.Verdict != tt.want {
				t.Errorf("got %s, want %s", summary(d), tt.want)
			}
		})
	}
}

func TestVariablesNeedTheCurrentVersion(t *testing.T) {
	for _, version := range []string{"", `"Version":"2008-10-17",`} {
		old, err := iam.Parse([]byte(`{` + version + `"Statement":` + allowIf(`"StringEquals":{"aws:ResourceTag/a":"${aws:PrincipalTag/team}"}`) + `}`))
		if err != nil {
			t.Fatal(err)
		}
		p := role(t)
		p.Layers[0].Policies[0].Policy = old
		for value, want := range map[string]iam.Verdict{"core": denied, "${aws:PrincipalTag/team}": allowed} {
			if got := iam.Decide(p, terminating(tags{"a": value})).Verdict; got != want {
				t.Errorf("%q with %q: got %s, want %s", version, value, got, want)
			}
		}
	}
}
