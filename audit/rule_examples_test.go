package audit

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

// An exampleScan is one side of an example: a change to the account, and what the
// scan is given.
type exampleScan struct {
	accounttest.Change
	Flags struct {
		Cluster          []string          `json:"cluster"`
		KarpenterVersion map[string]string `json:"karpenter-version"`
	} `json:"flags"`
	Manifest json.RawMessage `json:"manifest"`
	Plan     *examplePlan    `json:"plan"`
}

// An examplePlan holds resources' attributes by their addresses.
type examplePlan struct {
	Create  map[string]tfplantest.Object `json:"create"`
	Destroy map[string]tfplantest.Object `json:"destroy"`
	// Moved resources are at their new addresses, and otherwise unchanged.
	Moved map[string]tfplantest.Object `json:"moved"`
}

func (p examplePlan) entries() []tfplantest.Entry {
	each := func(resources map[string]tfplantest.Object, entry func(string, tfplantest.Object) tfplantest.Entry) []tfplantest.Entry {
		return lists.Map(lists.Keys(resources), func(address string) tfplantest.Entry { return entry(address, resources[address]) })
	}
	return slices.Concat(each(p.Create, tfplantest.Create), each(p.Destroy, tfplantest.Destroy), each(p.Moved, tfplantest.Unchanged))
}

func scanExample(t *testing.T, document []byte) *report.Report {
	t.Helper()
	var example exampleScan
	if err := yaml.UnmarshalStrict(document, &example); err != nil {
		t.Fatalf("%v in:\n%s", err, document)
	}
	c := newStaging()
	if err := c.Apply(example.Change); err != nil {
		t.Fatal(err)
	}
	o := offline(c)
	o.Clusters, o.Versions = example.Flags.Cluster, example.Flags.KarpenterVersion
	if example.Manifest != nil {
		o.Manifests = manifests(string(example.Manifest))
	}
	if example.Plan != nil {
		o = withPlan(t, o, example.Plan.entries()...)
	}
	r := scan(t, o)
	t.Logf("scanned:\n%s", document)
	for _, f := range r.Findings {
		t.Logf("%s %s: %s", f.Status, f.Rule, f.Message)
	}
	if len(r.Gaps) > 0 {
		t.Errorf("the scan has gaps: %v", r.Gaps)
	}
	return r
}

// neverFail lists the rules whose findings are all unknown.
var neverFail = []string{"controller-not-found", "later-version-needs", "plan-outcome-unknown", "unexplained-refusal"}

func TestRuleExamples(t *testing.T) {
	rules, err := Rules(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	pathOf := func(rule *Rule) string { return filepath.Join("../testdata/rules", rule.ID+".diff") }
	paths, err := filepath.Glob("../testdata/rules/*")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(lists.Set(lists.Map(rules, pathOf)), paths); diff != "" {
		t.Errorf("each built-in rule needs one example (-rule without an example +example without a rule):\n%s", diff)
	}

	for _, rule := range rules {
		t.Run(rule.ID, func(t *testing.T) {
			t.Parallel()
			example, err := accounttest.ReadExample(pathOf(rule))
			if err != nil {
				t.Fatal(err)
			}
			want := "fail " + rule.ID
			if slices.Contains(neverFail, rule.ID) {
				want = "unknown " + rule.ID
			}
			if got := verdicts(scanExample(t, example.Broken())); !slices.Contains(got, want) {
				t.Errorf("broken: findings are %q, want %q among them", got, want)
			}

			repaired := scanExample(t, example.Repaired())
			if len(repaired.Findings) > 0 {
				t.Errorf("repaired: findings are %q, want none", verdicts(repaired))
			}
			if !slices.ContainsFunc(repaired.Clusters, func(c report.Cluster) bool { return c.Checks[rule.ID] == report.Pass }) {
				t.Error("repaired: the rule passes on no cluster")
			}
		})
	}
}
