package rego

import (
	"errors"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/rego/input"
)

// Rules make a request from a resource in Rego. explain and iam.screen do so in Go.
func TestGoAndRegoMakeTheSameRequestOnAResource(t *testing.T) {
	resource := input.Resource{
		ID: "i-1", ARN: "arn:aws:ec2:eu-west-1:111122223333:instance/i-1", Region: "eu-west-1", Count: 2,
		Tags: map[string]string{"a": "b"}, TagsUnread: true, UnknownTags: []string{"c"}, Context: iam.Context{"ec2:Tenancy": {"default"}},
	}
	for field, value := range reflect.ValueOf(resource).Fields() {
		if value.IsZero() {
			t.Errorf("set %s in this test, so that it is compared", field.Name)
		}
	}
	term, err := toTerm(resource)
	if err != nil {
		t.Fatal(err)
	}
	library, err := builtinFiles.ReadFile("lib/attempts/attempts.rego")
	if err != nil {
		t.Fatal(err)
	}
	results, err := opa.New(opa.Module("attempts.rego", string(library)), opa.ParsedInput(term.Value),
		opa.Query(`data.lib.attempts.on("ec2:TerminateInstances", input).request`)).Eval(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got, err := fromValue[iam.Request](ast.MustInterfaceToValue(results[0].Expressions[0].Value))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(resource.Target(iam.Request{Action: "ec2:TerminateInstances"}), got); diff != "" {
		t.Error(diff)
	}
}

func TestAFailureInHintsGivesNone(t *testing.T) {
	for name, compute := range map[string]func() (*ast.Term, error){
		"an error": func() (*ast.Term, error) { return nil, errors.New("broken") },
		"a panic":  func() (*ast.Term, error) { panic("broken") },
	} {
		if got := orEmptyList(compute); !got.Equal(ast.ArrayTerm()) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
