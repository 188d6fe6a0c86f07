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

	"github.com/karpaudit/karpaudit/rego/input"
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
		fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s | %s |\n", rule.ID, rule.Severity, rule.Title)
		fmt.Fprintf(&entries, "\n## %s\n\n**%s** (%s, [source](../rego/%s))\n\n%s\n\nFix: %s\n",
			rule.ID, rule.Title, rule.Severity, rule.Source, rule.Description, rule.Remedy)
	}
	keepCurrent(t, "../docs/rules.md", []byte("# Rules\n\n"+
		"<!-- Written from the rules' METADATA by: go test ./rego -update -->\n\n"+
		"Each rule runs on each cluster, and gives one finding for each cause. `karpaudit rules show RULE` prints an entry.\n\n"+
		"| Rule | Severity | Fails when |\n|---|---|---|\n"+index.String()+entries.String()))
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
