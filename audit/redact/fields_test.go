package redact

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

var update = flag.Bool("update", false, "rewrite testdata/fields.txt")

// A new field is redacted word by word, which is safe but may change a finding.
func TestEveryFieldHasBeenConsidered(t *testing.T) {
	var lines []string
	seen := map[string]bool{}
	var visit func(name string, of reflect.Type, how treatment)
	visit = func(name string, of reflect.Type, how treatment) {
		switch kind := of.Kind(); {
		case how == dropped, kind == reflect.String:
			lines = append(lines, fmt.Sprintf("%s: %s\n", name, how))
		case kind == reflect.Pointer, kind == reflect.Slice:
			visit(name, of.Elem(), how)
		case kind == reflect.Map:
			visit(name+" (keys)", of.Key(), how.ofKeys())
			visit(name, of.Elem(), how.ofValues())
		case of == timeType, kind == reflect.Bool, kind == reflect.Int, kind == reflect.Int64:
		case kind == reflect.Struct:
			for i := range of.NumField() {
				inner := fieldName(of, i)
				if seen[inner] = true; inner == "Lookup.Value" {
					inner = name
				}
				visit(inner, of.Field(i).Type, treatmentOf(of, i, how))
			}
		default:
			t.Errorf("%s is a %s, which would be copied as it is", name, kind)
		}
	}
	visit("", reflect.TypeFor[snapshot.Snapshot](), asWords)
	for name := range treatments {
		if !seen[name] {
			t.Errorf("fields.go lists %s, which no snapshot has", name)
		}
	}

	const golden = "testdata/fields.txt"
	got := strings.Join(lists.Set(lines), "")
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); err != nil || diff != "" {
		t.Errorf("list a field in fields.go if it holds a policy, prose or only AWS's own words; then run `go test ./audit/redact -update` (-want +got):\n%s", diff)
	}
}
