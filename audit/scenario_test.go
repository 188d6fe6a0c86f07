package audit

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/render"
)

var update = flag.Bool("update", false, "rewrite the scenarios' reports")

func readFile(t *testing.T, path string) *File {
	t.Helper()
	text, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	return &File{Name: path, Text: text}
}

// Each directory holds a snapshot.json and the reports that it gives. The demo's
// snapshot is the built-in one.
func TestScenarios(t *testing.T) {
	const root = "../testdata/scenarios"
	scenarios, err := os.ReadDir(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, scenario := range scenarios {
		t.Run(scenario.Name(), func(t *testing.T) {
			dir, input := filepath.Join(root, scenario.Name()), Demo()
			if scenario.Name() != "demo" {
				input = readFile(t, filepath.Join(dir, "snapshot.json"))
			}
			r := scan(t, Options{Snapshot: input})
			r.ToolVersion = "test"
			for name, format := range map[string]render.Format{"report.txt": render.Table, "report.json": render.JSON} {
				var got bytes.Buffer
				if err := render.Write(&got, r, format, render.Options{}); err != nil {
					t.Fatal(err)
				}
				wantGolden(t, filepath.Join(dir, name), got.Bytes())
			}
		})
	}
}

func wantGolden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(readFile(t, path).Text), string(got)); diff != "" {
		t.Errorf("%s differs; if that is meant, run this package's tests with -update (-want +got):\n%s", path, diff)
	}
}

// The findings on file are those that the first release gave for its demo.
func TestFormatOneKeepsItsFindings(t *testing.T) {
	type finding struct {
		ID        string        `json:"id"`
		Rule      string        `json:"rule"`
		Cluster   string        `json:"cluster"`
		Status    report.Status `json:"status"`
		Resources []string      `json:"resources"`
	}
	var want []finding
	if err := json.Unmarshal(readFile(t, "../testdata/formats/snapshot-1-demo.findings.json").Text, &want); err != nil {
		t.Fatal(err)
	}
	old := readFile(t, "../testdata/formats/snapshot-1-demo.json")
	var migrated bytes.Buffer
	if _, err := Collect(t.Context(), Options{Snapshot: old}, &migrated); err != nil {
		t.Fatal(err)
	}
	for _, input := range []*File{old, {Name: "format 1, saved again", Text: migrated.Bytes()}, Demo()} {
		r := scan(t, Options{Snapshot: input})
		got := lists.Map(r.Findings, func(f report.Finding) finding { return finding{f.ID, f.Rule, f.Cluster, f.Status, f.Resources} })
		if input.Name != Demo().Name {
			// Later rules find excess access in that demo's policies, beside what it was written to show.
			got = lists.Filter(got, func(f finding) bool {
				return slices.ContainsFunc(want, func(w finding) bool { return w.ID == f.ID }) || !aboutExcessAccess(f.Rule)
			})
		}
		// A report is ordered by severity, which may change.
		byID := cmpopts.SortSlices(func(x, y finding) bool { return x.ID < y.ID })
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), byID); diff != "" || !r.Complete {
			t.Errorf("%s has gaps %v, and findings (-want +got):\n%s", input.Name, r.Gaps, diff)
		}
	}
}

func aboutExcessAccess(rule string) bool {
	return strings.HasPrefix(rule, "can-") || rule == "unneeded-permissions"
}

func TestDemoHoldsOnlyObservations(t *testing.T) {
	s, err := snapshot.Read(Demo().Text)
	if err != nil {
		t.Fatal(err)
	}
	for name, region := range s.Accounts[0].Regions {
		if len(region.Format1Clusters) > 0 {
			t.Errorf("%s holds conclusions of format 1", name)
		}
	}
}
