package rego

import (
	"bytes"
	"flag"
	"os"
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
