package iam

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFindAdmittedAgreesWithBruteForce(t *testing.T) {
	// The form is a?*, and these are its values over enough letters for the patterns below.
	values := []string{"aa", "ab", "ax"}
	for i := 0; len(values[i]) < 5; i++ {
		values = append(values, values[i]+"a", values[i]+"b", values[i]+"x")
	}
	isOfForm := regexp.MustCompile(`^a[^:/]+$`)
	caller := Role("arn:aws:iam::444455556666:role/other")
	operators := []string{"StringLike", "StringNotLike", "StringEquals", "StringLikeIfExists", "ForAllValues:StringLike", "ForAnyValue:StringNotLike"}
	rapid.Check(t, func(t *rapid.T) {
		var statements []string
		for _, effect := range []string{"Allow", "Deny", "Deny"}[:rapid.IntRange(1, 3).Draw(t, "statements")] {
			statements = append(statements, fmt.Sprintf(`{"Effect": %q, "Principal": "*", "Action": "sts:AssumeRole", "Condition": {%q: {"sts:ExternalId": %q}}}`,
				effect, rapid.SampledFrom(operators).Draw(t, "operator"), rapid.StringMatching(`[ab*?/]{1,3}`).Draw(t, "pattern")))
		}
		policy, err := ParseResourcePolicy([]byte(`{"Version": "2012-10-17", "Statement": [` + strings.Join(statements, ",") + `]}`))
		if err != nil {
			t.Fatal(err)
		}
		layer := Layer{Kind: Trust, Policies: []NamedPolicy{{Name: "trust", Policy: policy}}}
		allows := func(value ...string) bool {
			return Decide(&Principal{Caller: caller}, Request{Action: "sts:AssumeRole", Context: Context{"sts:ExternalId": value}}, layer).Verdict == Allowed
		}
		optional := rapid.Bool().Draw(t, "optional")
		found := FindAdmitted(layer, caller, Request{Action: "sts:AssumeRole"}, map[string]KeyChoices{"sts:ExternalId": {Forms: []string{"a?*"}, Optional: optional}})
		if len(found) == 0 {
			if (optional && allows()) || slices.ContainsFunc(values, func(value string) bool { return allows(value) }) {
				t.Fatal("a request is allowed, and none was found")
			}
			return
		}
		value := found[0].Request.Context["sts:ExternalId"]
		isAChoice := (len(value) == 0 && optional) || (len(value) == 1 && isOfForm.MatchString(value[0]))
		if !isAChoice || !allows(value...) {
			t.Fatalf("found %q, which is no choice or is not allowed", value)
		}
	})
}

func TestAnAdmissionSearchThatIsTooLargeIsUnknown(t *testing.T) {
	var patterns []string
	for letter := 'a'; letter < 'q'; letter++ {
		patterns = append(patterns, fmt.Sprintf(`"*%c*"`, letter))
	}
	list := strings.Join(patterns, ",")
	policy, err := ParseResourcePolicy([]byte(`{"Statement": [
		{"Effect": "Allow", "Principal": "*", "Action": "sts:AssumeRole", "Condition": {"StringLike": {"sts:ExternalId": [` + list + `]}}},
		{"Effect": "Deny", "Principal": "*", "Action": "sts:AssumeRole", "Condition": {"StringLike": {"sts:ExternalId": "?*"}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	found := FindAdmitted(Layer{Kind: Trust, Policies: []NamedPolicy{{Policy: policy}}}, Role("arn:aws:iam::444455556666:role/other"),
		Request{Action: "sts:AssumeRole"}, map[string]KeyChoices{"sts:ExternalId": {Any: true}})
	if len(found) != 1 || found[0].Decision.Verdict != Unknown {
		t.Errorf("got %+v, want one unknown", found)
	}
}
