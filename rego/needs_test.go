package rego

import (
	"fmt"
	"strings"
	"testing"
)

func needing(parts string) string {
	return strings.Replace(header, "package", "#   needs: "+parts+"\npackage", 1) + "import data.lib.check\n"
}

// Each case is a Rego test, which also shows that a rule's tests see custom.needs.
func TestNeeds(t *testing.T) {
	const (
		unreadNodes = `{"cluster": {"nodes": fixture.unread}}`
		unknown     = `check.unread("the nodes")`
		failure     = `check.fail("a", "b", {})`
	)
	for name, test := range map[string]struct{ needs, rule, changes, want string }{
		"all was read":             {"[nodes, eks]", "checks contains check.pass", "{}", "{check.pass}"},
		"another part is unread":   {"[subnets]", "checks contains check.pass", unreadNodes, "{check.pass}"},
		"a pass becomes unknown":   {"[nodes]", "checks contains check.pass", unreadNodes, "{" + unknown + "}"},
		"no check becomes unknown": {"[nodes]", "checks contains check.pass if input.plan", unreadNodes, "{" + unknown + "}"},
		"a failure stays":          {"[nodes]", "checks := [" + failure + "]", unreadNodes, "{" + failure + ", " + unknown + "}"},
		"else":                     {"[nodes]", "checks := set() if { input.plan } else := {check.pass}", unreadNodes, "{" + unknown + "}"},
		"default":                  {"[nodes]", "default checks := []\nchecks := [] if input.plan", unreadNodes, "{" + unknown + "}"},
		"does not apply":           {"[nodes]", "checks := {check.pass} if input.plan", unreadNodes, `"undefined"`},
		"eks": {
			"[eks]", "checks contains check.pass", `{"cluster": {"eks": fixture.unread}}`, `{check.unread("the EKS cluster")}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			regoTest := fmt.Sprintf(`package rules.mine_test
				import data.lib.check
				import data.lib.fixture
				_got := result if { result := data.rules.mine.checks } else := "undefined"
				test_it if { check.pass; _got == %s with input as fixture.cluster(%s) }`, test.want, test.changes)
			sources := append(custom(needing(test.needs)+test.rule+"\n_used := check.pass"), Source{Name: "mine_test.rego", Text: []byte(regoTest)})
			if results := passingTests(t, sources); len(results) != 1 {
				t.Errorf("ran %d tests", len(results))
			}
		})
	}
}

func TestMisspeltNeedsDoNotCompile(t *testing.T) {
	for parts, want := range map[string]string{"[nodez]": `"nodez" is not one of`, "nodes": "is a list", "[verdicts]": "is not one of"} {
		if _, err := New(t.Context(), custom(needing(parts)+"checks contains check.pass")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", parts, err)
		}
	}
}
