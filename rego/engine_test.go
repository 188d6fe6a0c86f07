package rego

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/report"
)

func exampleSources(t *testing.T) []Source {
	t.Helper()
	names, err := filepath.Glob("../docs/examples/rules/*/*.rego")
	if err != nil || len(names) == 0 {
		t.Fatalf("no example rules: %v", err)
	}
	var sources []Source
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, Source{Name: name, Text: text})
	}
	return sources
}

func passingTests(t *testing.T, custom []Source) []TestResult {
	t.Helper()
	results, err := Test(t.Context(), custom)
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range results {
		if result.Failure != "" {
			t.Errorf("%s: %s", result.Name, result.Failure)
		}
	}
	return results
}

// This also compiles them in strict mode, against the input's schema.
func TestBuiltinRulesPassTheirTests(t *testing.T) {
	results := passingTests(t, nil)
	engine, err := New(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range engine.Rules() {
		prefix := strings.TrimPrefix(rule.path, "data.") + "_test."
		if !slices.ContainsFunc(results, func(r TestResult) bool { return strings.HasPrefix(r.Name, prefix) }) {
			t.Errorf("%s has no test", rule.ID)
		}
	}
}

func TestExamplePassesItsTests(t *testing.T) {
	if results := passingTests(t, exampleSources(t)); len(results) != 2 {
		t.Errorf("ran %d tests, want the example's 2 alone", len(results))
	}
}

const header = "# METADATA\n# title: Mine\n# custom:\n#   severity: high\npackage rules.mine\n"

func custom(text string) []Source { return []Source{{Name: "mine.rego", Text: []byte(text)}} }

func TestFailingTestIsReported(t *testing.T) {
	results, err := Test(t.Context(), []Source{{Name: "a_test.rego", Text: []byte("package a_test\ntest_no[n] if { some n in [1, 2]; n == 1 }")}})
	if err != nil || len(results) != 1 || !strings.Contains(results[0].Failure, "a_test.rego:2") {
		t.Errorf("got %+v, %v; want one failure with its place", results, err)
	}
}

func TestRefusedRules(t *testing.T) {
	for want, text := range map[string]string{
		"undefined ref: input.cluster.nodez": header + `checks contains 1 if input.cluster.nodez`,
		"undefined ref: node.tagz":           header + `checks contains 1 if { some node in input.cluster.nodes; node.tagz }`,
		"verdikt":                            header + `checks contains 1 if { d := iam.decide(input.controller, {}); d.verdikt }`,
		"undefined function http.send":       header + `checks contains http.send({})`,
		"undefined function opa.runtime":     header + `checks contains opa.runtime()`,
		"undefined function time.now_ns":     header + `checks contains time.now_ns()`,
		"mine.rego:6":                        header + `checks contains {`,
		"defines no checks":                  header + `check contains {"status": "pass"}`,
		"no rule defines data.lib.check.pas": header + "import data.lib.check\nchecks contains check.pas",
		"no rule defines data.banned":        header + `checks contains 1 if data.banned[input.cluster.name]`,
		"needs METADATA":                     "package rules.mine\nchecks := set()",
		"custom.severity":                    strings.Replace(header, "high", "urgent", 1) + "checks := set()",
		"must be rules.NAME":                 "package mine\nchecks := set()",
		"built-in package":                   "package lib.features\nin_use contains \"spot\"",
		"built-in rule":                      strings.Replace(header, "rules.mine", `rules["cannot-tag"]`, 1) + "checks := set()",
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := New(t.Context(), custom(text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func judgeCustom(t *testing.T, body string) *Outcome {
	t.Helper()
	engine, err := New(t.Context(), custom(header+body))
	if err != nil {
		t.Fatal(err)
	}
	nodes := []*snapshot.Instance{{ID: "i-1", Type: "m7g.large"}, {ID: "i-2", Type: "p5.48xlarge"}}
	prod := &install.Install{Name: "prod", NameSetting: "prod", Nodes: snapshot.Have(nodes)}
	account := &install.Account{Observed: &snapshot.Account{ID: "111122223333", Partition: "aws"}, Installs: []*install.Install{prod}}
	return engine.Judge(account, nil).Cluster(t.Context(), prod, Task{Only: func(r *Rule) bool { return r.Custom }})
}

func TestCustomRuleSeesEachNode(t *testing.T) {
	outcome := judgeCustom(t, `checks contains {"status": "fail", "message": "big", "resources": [node.id]} if {
		some node in input.cluster.nodes
		node.context["ec2:InstanceType"] == ["p5.48xlarge"]
	}`)
	if len(outcome.Findings) != 1 || !slices.Equal(outcome.Findings[0].Resources, []string{"i-2"}) {
		t.Errorf("got %+v, want one finding on i-2", outcome.Findings)
	}
}

func TestNoResultIsNoPass(t *testing.T) {
	if checks := judgeCustom(t, `checks contains {"status": "pass"} if input.controller`).Cluster.Checks; len(checks) != 0 {
		t.Errorf("got %v", checks)
	}
}

func TestBrokenRuleIsAGapUnderItsName(t *testing.T) {
	defer func(limit time.Duration) { timeLimit = limit }(timeLimit)
	timeLimit = 200 * time.Millisecond
	for want, body := range map[string]string{
		"divide by zero":    `checks := {{"status": "pass"} | 1 / (input.cluster.node_count - 2)}`,
		"did not finish":    `checks contains {"status": "pass"} if { r := numbers.range(1, 9999); some a in r; some b in r; some c in r; a + b + c == 0 }`,
		`status is "ok"`:    `checks contains {"status": "ok"}`,
		"no message":        `checks contains {"status": "fail"}`,
		"not as documented": `checks contains {"status": "pass", "resorces": []}`,
		"has no action":     `checks contains {"status": "pass"} if iam.decide({}, {})`,
	} {
		t.Run(want, func(t *testing.T) {
			outcome := judgeCustom(t, body)
			if len(outcome.Gaps) != 1 || outcome.Gaps[0].Operation != "rule mine" || !strings.Contains(outcome.Gaps[0].Error, want) {
				t.Fatalf("gaps are %+v", outcome.Gaps)
			}
			if g := outcome.Gaps[0]; g.Kind != gap.Rule || g.Cluster != "prod" || g.MayAffect(gap.Clusters) {
				t.Errorf("the gap is %+v, want one of this cluster's verdicts", g)
			}
			if status := outcome.Cluster.Checks["mine"]; status != report.Unknown {
				t.Errorf("the check is %q, want unknown", status)
			}
		})
	}
}

func TestGreedyRuleIsStopped(t *testing.T) {
	defer func(limit uint64) { memoryLimit = limit }(memoryLimit)
	memoryLimit = 32 << 20
	outcome := judgeCustom(t, `checks contains {"status": "pass"} if count(numbers.range(1, 2000000000)) > 0`)
	if len(outcome.Gaps) != 1 || !strings.Contains(outcome.Gaps[0].Error, "32 MB") {
		t.Errorf("gaps are %+v", outcome.Gaps)
	}
}

func TestAnotherClustersMemoryIsNotChargedToARule(t *testing.T) {
	defer func(limit uint64) { memoryLimit = limit }(memoryLimit)
	memoryLimit = 256 << 20

	// This stands for a cluster that is judged at the same time. It grows the
	// heap until the rule asks to run alone, which makes TryRLock fail.
	var stop atomic.Bool
	finished := make(chan struct{})
	heapUsers.RLock()
	go func() {
		defer close(finished)
		defer heapUsers.RUnlock()
		var held [][]byte
		for !stop.Load() && len(held) < 60 && heapUsers.TryRLock() {
			heapUsers.RUnlock()
			held = append(held, make([]byte, 64<<20))
			time.Sleep(20 * time.Millisecond)
		}
		runtime.KeepAlive(held)
	}()
	outcome := judgeCustom(t, `checks contains {"status": "pass"} if { r := numbers.range(1, 900); every a in r { every b in r { a != 0; b != 0 } } }`)
	stop.Store(true)
	<-finished
	if status := outcome.Cluster.Checks["mine"]; status != report.Pass {
		t.Errorf("the check is %q, with gaps %+v", status, outcome.Gaps)
	}
}

func TestChecksOfOneCauseKeepTheWorstSeverity(t *testing.T) {
	outcome := judgeCustom(t, `checks := [{"status": "fail", "message": s, "severity": s, "resources": [s]} | some s in ["low", "critical"]]`)
	if f := outcome.Findings; len(f) != 1 || f[0].Severity != report.Critical || len(f[0].Resources) != 2 {
		t.Errorf("got %+v", f)
	}
}

func TestCustomRuleIsGivenEachFieldOfANodeThatItCanRead(t *testing.T) {
	const each = "some node in input.cluster.nodes"
	for found, want := range map[string][]string{
		`_found := {input.cluster.name}`:                                                                     {"id"},
		`_found := {node.pool | ` + each + `; not node.tags.owner}`:                                          {"id", "pool", "tags"},
		"_found contains node.arn if {\n" + each + "\nnode[\"spot\"]\n}":                                     {"arn", "id", "spot"},
		`_found := {node | ` + each + `}`:                                                                    nil,
		`_found := {node[key] | ` + each + `; some key in ["pool"]}`:                                         nil,
		`_found := {object.get(node, "pool", "") | ` + each + `}`:                                            nil,
		`_found := {other.pool | ` + each + `; other := node}`:                                               nil,
		`_found := {$"{node}" | ` + each + `}`:                                                               nil,
		`_found := {other.pool | input.cluster.nodes[_] = other}`:                                            nil,
		`_found := {input.cluster.nodes[0].pool}`:                                                            nil,
		`_found := {node.pool | ` + each + `; node == input.cluster.nodes[0]}`:                               nil,
		`_found := {node.pool | c := input.cluster; some node in c.nodes}`:                                   nil,
		`_found := {1} if every node in input.cluster.nodes { node.spot }`:                                   nil,
		`_found := {p | some key in ["nodes"]; p := input.cluster[key][_].pool}`:                             nil,
		"_found := {_pool(node) | " + each + "}\n_pool(node) := node.pool":                                   nil,
		"_by[node].bad := true if {" + each + "}\n_found := {n.pool | some n, _ in _by}":                     nil,
		"_by[node] contains 1 if {" + each + "}\n_found := {n.pool | some n, _ in _by}":                      nil,
		"_by[node.pool][node.id] := 1 if {" + each + "}\n_found := _by":                                      {"id", "pool"},
		"_p[k].x := 1 if k := \"z\"\n_p.a[k] := node.pool if {" + each + "; k := \"y\"}\n_found := {_p.a.y}": {"id", "pool"},
		`_found := data.lib.termination.blocked`:                                                             nil,
	} {
		engine, err := New(t.Context(), custom(header+found+"\nchecks contains {\"status\": \"pass\"} if count(_found) > 0"))
		if err != nil {
			t.Errorf("%s: %v", found, err)
		} else if got := engine.customUse.fields; !slices.Equal(got, want) {
			t.Errorf("%s is given %q, want %q", found, got, want)
		}
	}
}

func TestCustomRuleSeesNeighboursHoweverItReachesThem(t *testing.T) {
	for _, nodes := range []string{
		`_nodes := input.account.nodes`,
		`_nodes := object.get(input, ["account", "nodes"], [])`,
		"_nodes := _of(input.account)\n_of(account) := account.nodes",
		`_nodes := [node | some key in ["nodes"]; some node in input.account[key]]`,
		"_nodes := account.nodes if account := _all.account\n_all := input",
		`_nodes := [] if { input.plan } else := input.account.nodes`,
		`_nodes := data.lib.others.exposed_to({"action": "ec2:RebootInstances"})`,
	} {
		engine, err := New(t.Context(), custom(header+nodes+"\nchecks contains {\"status\": \"pass\"} if count(_nodes) > 0"))
		if err != nil || !engine.customUse.neighbours {
			t.Errorf("%s: would see no nodes (%v)", nodes, err)
		}
	}
	if engine, err := New(t.Context(), exampleSources(t)); err != nil || engine.customUse.neighbours {
		t.Errorf("the example needs no neighbours (%v)", err)
	}
}
