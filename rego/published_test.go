package rego

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego/input"
	"github.com/karpaudit/karpaudit/report"
)

var update = flag.Bool("update", false, "rewrite the files that are generated from the code")

func keepCurrent(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), string(want)); diff != "" {
		t.Errorf("%s is out of date; run go test ./rego -update:\n%s", path, diff)
	}
}

func TestInputSchemaIsCurrent(t *testing.T) {
	reflector := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, RequiredFromJSONSchemaTags: true}
	if err := reflector.AddGoComments("github.com/karpaudit/karpaudit/rego", "input"); err != nil {
		t.Fatal(err)
	}
	if err := reflector.AddGoComments("github.com/karpaudit/karpaudit/rego", "../audit/access"); err != nil {
		t.Fatal(err)
	}
	schema := reflector.Reflect(input.Input{})
	schema.Version = "http://json-schema.org/draft-07/schema#" // the newest that OPA reads
	text, err := json.Marshal(schema, jsontext.WithIndent("  "))
	if err != nil {
		t.Fatal(err)
	}
	keepCurrent(t, "input.schema.json", append(text, '\n'))
}

func TestCapabilitiesAreCurrent(t *testing.T) {
	text, err := capabilitiesJSON()
	if err != nil {
		t.Fatal(err)
	}
	keepCurrent(t, "capabilities.json", text)
}

func TestRulesPageIsCurrent(t *testing.T) {
	engine, err := New(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var index, entries strings.Builder
	for _, rule := range engine.Rules() {
		if rule.Description == "" || rule.Remedy == "" {
			t.Errorf("%s lacks a description or a remedy", rule.ID)
		}
		fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s | %s | %s |\n", rule.ID, rule.Severity, rule.Title, strings.Join(rule.Controls, ", "))
		alsoFor := map[bool]string{true: ", also for EKS Auto Mode"}[rule.AutoMode]
		fmt.Fprintf(&entries, "\n## %s\n\n**%s** (%s%s, [source](../rego/%s))\n\n%s\n\nFix: %s\n",
			rule.ID, rule.Title, rule.Severity, alsoFor, rule.Source, rule.Description, rule.Remedy)
	}
	keepCurrent(t, "../docs/rules.md", []byte("# Rules\n\n"+
		"<!-- Written from the rules' METADATA by: go test ./rego -update -->\n\n"+
		"Each rule runs on each cluster, and gives one finding for each cause. `karpaudit rules show RULE` prints an entry.\n\n"+
		"| Rule | Severity | Fails when | [Controls](#controls) |\n|---|---|---|---|\n"+index.String()+controlsSection()+entries.String()))
}

// nistControls holds each control that a built-in rule may name: its title, and
// the part of it that karpaudit tests.
var nistControls = map[string][2]string{
	"AC-2":     {"Account Management", "the role that the controller runs as can be identified"},
	"AC-3":     {"Access Enforcement", "the limits that a policy sets cannot be bypassed, and only intended callers are admitted"},
	"AC-6":     {"Least Privilege", "a role holds only the rights that its work needs"},
	"AC-6(1)":  {"Authorize Access to Security Functions", "the controller cannot grant or hand out rights"},
	"AC-6(10)": {"Prohibit Non-privileged Users from Executing Privileged Functions", "ordinary pods cannot get privileged rights"},
	"CM-4":     {"Impact Analyses", "a proposed change is analysed before it is applied"},
	"CM-6":     {"Configuration Settings", "restrictive settings still meet operational requirements: Karpenter and its nodes can work"},
	"CM-8":     {"System Component Inventory", "each instance and profile can be traced to a cluster that manages it"},
}

func controlsSection() string {
	rows := lists.Map(lists.Keys(nistControls), func(id string) string {
		return fmt.Sprintf("| %s | %s | %s |\n", id, nistControls[id][0], nistControls[id][1])
	})
	return "\n## Controls\n\nThe IDs are of " + report.NISTStandard + ". A rule is evidence for one part of a control, for Karpenter alone. " +
		"The mapping is model-written, and no assessor has reviewed it.\n\n| Control | Title | What is tested |\n|---|---|---|\n" + strings.Join(rows, "")
}

func TestEveryBuiltinRuleNamesItsControls(t *testing.T) {
	engine, err := New(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range engine.Rules() {
		if len(rule.Controls) == 0 {
			t.Errorf("%s lacks custom.controls; choose from %v", rule.ID, lists.Keys(nistControls))
		}
		for _, id := range rule.Controls {
			if _, described := nistControls[id]; !described || !report.IsNISTControl(id) {
				t.Errorf("%s names %s: add it to nistControls, with the part of it that is tested", rule.ID, id)
			}
		}
	}
}

func TestDocsShowTheExampleAsItIs(t *testing.T) {
	page, err := os.ReadFile("../docs/custom-rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range exampleSources(t) {
		if !bytes.Contains(page, source.Text) {
			t.Errorf("docs/custom-rules.md differs from %s", source.Name)
		}
	}
}
