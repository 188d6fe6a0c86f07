package main

import (
	"strings"
	"testing"
)

func TestABadEventIsExplainedByItsFields(t *testing.T) {
	for event, want := range map[string]string{
		`{"cluster": ["prod"]}`: `"cluster" is not a field; these are: org, accounts,`,
		`{"clusters": "prod"}`:  `"clusters" takes an array of strings`,
		`{"org": "yes"}`:        `"/org"`,
	} {
		if _, err := (request{}).overriddenBy([]byte(event)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error is %v, want one with %s", event, err, want)
		}
	}
}
