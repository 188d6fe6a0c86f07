package iam_test

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
)

const (
	roleARN   = "arn:aws:iam::111122223333:role/ops/controller"
	ec2Prefix = "arn:aws:ec2:eu-west-1:111122223333:"
	instance  = ec2Prefix + "instance/i-0abc"
	terminate = "ec2:TerminateInstances"
	allowAll  = `{"Effect":"Allow","Action":"*","Resource":"*"}`
	denyAll   = `{"Effect":"Deny","Action":"*","Resource":"*"}`
)

type tags = map[string]string

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// fataler is what testing and rapid have in common.
type fataler interface {
	Helper()
	Fatal(args ...any)
}

func document(statements ...string) []byte {
	return []byte(`{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`)
}

func policy(t fataler, statements ...string) *iam.Policy {
	t.Helper()
	p, err := iam.Parse(document(statements...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func layer(t fataler, kind iam.LayerKind, statements ...string) iam.Layer {
	t.Helper()
	return iam.Layer{Kind: kind, Policies: []iam.NamedPolicy{{Name: string(kind) + "-policy", Policy: policy(t, statements...)}}}
}

func role(t fataler, statements ...string) *iam.Principal {
	t.Helper()
	return &iam.Principal{
		Caller: iam.Role(roleARN), Tags: tags{"team": "core", "star": "*"}, UnknownTags: []string{"pod"},
		Layers: []iam.Layer{layer(t, iam.Identity, statements...)},
	}
}

// when builds a statement for every action; conditions is the inside of its Condition.
func when(effect, resource, conditions string) string {
	return fmt.Sprintf(`{"Effect":%q,"Action":"*","Resource":%q,"Condition":{%s}}`, effect, resource, conditions)
}

func allowIf(conditions string) string { return when("Allow", "*", conditions) }
func denyIf(conditions string) string  { return when("Deny", "*", conditions) }

func terminating(resourceTags tags) iam.Request {
	return iam.Request{Action: terminate, Resource: instance, Region: "eu-west-1", ResourceTags: resourceTags}
}

// summary reads like "denied; no-allow identity 2 Resource aws:ResourceTag/a".
func summary(d iam.Decision) string {
	parts := []string{string(d.Verdict)}
	for _, r := range d.Reasons {
		words := []string{string(r.Kind), string(r.Layer), fmt.Sprint(r.Statement)}
		for _, test := range r.Tests {
			if test.Key == "" {
				test.Key = test.Operator
			}
			words = append(words, test.Key)
		}
		parts = append(parts, strings.Join(words, " "))
	}
	return strings.Join(parts, "; ")
}
