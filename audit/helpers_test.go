package audit

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/report"
)

// TestMain sets defaults, which -rapid.seed and -rapid.checks on the command line override.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	if err := flag.Set("rapid.checks", "30"); err != nil { // each is a whole scan or two
		panic(err)
	}
	os.Exit(m.Run())
}

// controller is the name of newStaging's.
const controller = "staging-karpenter"

func newStaging() *accounttest.Cluster {
	return accounttest.New().AddCluster(accounttest.East, "staging")
}

// setNodes replaces a cluster's nodes with count new ones, each changed by vary.
func setNodes(c *accounttest.Cluster, count int, vary func(i int, node *snapshot.Instance)) {
	c.RemoveNodes()
	for i := range count {
		vary(i, c.AddNode(accounttest.Day))
	}
}

// offline returns the options that scan a cluster from a snapshot.
func offline(c *accounttest.Cluster) Options {
	return Options{Snapshot: &File{Name: "the test's snapshot", Text: c.File()}, Clusters: []string{c.Name}}
}

// serve makes the cluster's account the AWS that the SDK reaches.
func serve(t *testing.T, c *accounttest.Cluster) *awstest.Server {
	t.Helper()
	server := awstest.Serve(t, c.Snapshot)
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return server
}

func scan(tb testing.TB, o Options) *report.Report {
	tb.Helper()
	r, err := Scan(tb.Context(), o)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

// verdicts lists a report's findings as "status rule", in order of name.
func verdicts(r *report.Report) []string {
	all := []string{}
	for _, f := range r.Findings {
		all = append(all, string(f.Status)+" "+f.Rule)
	}
	slices.Sort(all)
	return all
}

func wantVerdicts(t *testing.T, r *report.Report, want ...string) {
	t.Helper()
	if got := verdicts(r); !slices.Equal(got, want) {
		t.Fatalf("findings are %q, want %q; gaps: %v", got, want, r.Gaps)
	}
}
