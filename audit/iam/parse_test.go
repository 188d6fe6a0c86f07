package iam_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/iam"
)

func second(elements string) string { return string(document(allowAll, `{`+elements+`}`)) }

var refusals = map[string]string{
	" \n":                                      "the document is empty",
	"[]":                                       "the policy must be a JSON object",
	"{}":                                       "the policy has no Statement",
	"{\n \"é\": x}":                            "line 2, column 7: invalid character 'x'",
	`variable "policy" {}`:                     "not a policy document",
	`{"Statement":[`:                           "line 1, column 15: the document ends too early",
	`{"Statement":[{},]}`:                      "line 1, column 17: invalid character ','",
	"{\"Statement\":[]}\n }":                   "line 2, column 2: more text follows",
	strings.Repeat("[", 100):                   "nested more than 16 levels deep",
	`{"Statement":[],"Statement":[]}`:          `the policy has "Statement" twice`,
	`{"Statements":[]}`:                        `unknown element "Statements"; did you mean "Statement"?`,
	`{"Version":"2012-10-18"}`:                 `unknown Version "2012-10-18"; did you mean "2012-10-17"?`,
	`{"Statement":[null]}`:                     "statement 1: the statement must be a JSON object",
	second(`"effect":"Allow"`):                 `statement 2: unknown element "effect"; did you mean "Effect"?`,
	second(`"Effect":"allow"`):                 `statement 2: unknown Effect "allow"; did you mean "Allow"?`,
	second(`"Sid":"a\u001b"`):                  `statement 2 (a\x1b): it has no Effect`,
	second(`"Sid":1`):                          `"Sid" must be a string`,
	second(`"Effect":"Deny"`):                  "it has no Action",
	second(`"Effect":"Deny","Action":"*"`):     "it has no Resource",
	second(`"Effect":"Deny","NotAction":[]`):   "its NotAction is an empty list",
	second(`"Effect":"Deny","Action":[1]`):     `"Action" must be a string or a list of strings`,
	second(`"Effect":"Deny","Action":"Run"`):   `action "Run" names no service`,
	second(`"Effect":"Deny","Principal":"*"`):  "only a trust or resource policy may have",
	second(`"Effect":"Deny","Effect":"Allow"`): `has "Effect" twice`,

	second(`"Effect":"Deny","Action":"*","NotAction":"*"`):                                   "it has both Action and NotAction",
	second(`"Sid":"Foo","Effect":"Deny","Action":"*","Resource":"*","Condition":{"Boo":{}}`): `statement 2 (Foo): unknown operator "Boo"; did you mean "Bool"?`,

	string(document(allowIf(`"StringEqual":{}`))):               `did you mean "StringEquals"?`,
	string(document(allowIf(`"ForAllValue:StringLike":{}`))):    `did you mean "ForAllValues:StringLike"?`,
	string(document(allowIf(`"NullIfExists":{}`))):              `unknown operator "NullIfExists"`,
	string(document(allowIf(`"Bool":{},"Bool":{}`))):            `Condition has "Bool" twice`,
	string(document(allowIf(`"Bool":{"a:b":true,"a:b":true}`))): `Bool has "a:b" twice`,
	string(document(allowIf(`"Bool":{"a:b":null}`))):            `"a:b" must be a string`,
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range refusals {
		if _, err := iam.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestParseResourcePolicy(t *testing.T) {
	if _, err := iam.ParseResourcePolicy([]byte(`{"Version":"2008-10-17","Id":"queue/SQSDefaultPolicy"}`)); err != nil {
		t.Errorf("an emptied queue policy: %v", err)
	}
	_, err := iam.ParseResourcePolicy(document(`{"Effect":"Allow","Action":"*","Principal":{"service":"a"}}`))
	if want := `statement 1: unknown type of principal "service"; did you mean "Service"?`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestReadingAPolicy(t *testing.T) {
	p := policy(t, denyIf(`"Null":{"aws:RequestTag/Denied":true,"aws:PrincipalTag/p":true}`),
		`{"Sid":"S","Effect":"Allow","NotAction":"IAM:*","Resource":"arn:aws:s3:::${aws:ResourceTag/bucket}",
		"Condition":{"StringLike":{"ec2:ResourceTag/a/b":["x*",1]}}}`)
	want := []iam.StatementGrant{{
		Statement: 2, Sid: "S", Actions: []string{"IAM:*"}, NotAction: true, Resources: []string{"arn:aws:s3:::${aws:ResourceTag/bucket}"},
		Conditions: []iam.Condition{{Operator: "StringLike", Key: "ec2:ResourceTag/a/b", Values: []string{"x*", "1"}}},
	}}
	grants := p.Grants()
	if diff := cmp.Diff(want, grants, cmpopts.IgnoreUnexported(iam.StatementGrant{})); diff != "" {
		t.Fatal(diff)
	}
	if !grants[0].Covers(terminate) || grants[0].Covers("iam:PassRole") {
		t.Error("Covers ignores NotAction")
	}
	if diff := cmp.Diff([]string{"Denied", "a/b", "bucket"}, p.TagKeys()); diff != "" {
		t.Error(diff)
	}
}

func TestSizeCountsCharactersWithoutWhiteSpace(t *testing.T) {
	if got := iam.Size([]byte("{\r\n\t\"é\": 1 }")); got != 7 {
		t.Errorf("got %d, want 7", got)
	}
}

func FuzzParse(f *testing.F) {
	for text := range refusals {
		f.Add([]byte(text))
	}
	f.Add(document(when("Allow", "arn:aws:ec2:*:*:${aws:PrincipalTag/team, 'x'}${*}", `"ForAnyValue:StringLike":{"aws:TagKeys":["a?",1]}`)))
	f.Add(document(`{"Effect":"Deny","NotAction":"s3:*","NotPrincipal":{"AWS":["1"]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, parse := range []func([]byte) (*iam.Policy, error){iam.Parse, iam.ParseResourcePolicy} {
			parsed, err := parse(text)
			if err != nil {
				if strings.ContainsAny(err.Error(), "\n\x1b") {
					t.Fatalf("control character in %q", err)
				}
				continue
			}
			p := role(t)
			p.Layers[0].Policies[0].Policy = parsed
			r := terminating(tags{"a": "1", "A": ""})
			if d, trace := iam.Decide(p, r), iam.Explain(p, r); d.Verdict != trace[0].Verdict {
				t.Fatalf("Decide says %s and Explain %s", d.Verdict, trace[0].Verdict)
			}
			p.Examples(terminate)
			iam.NewClassifier([]*iam.Policy{parsed}).Resource(instance)
		}
	})
}
