package rego

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/karpenter"
)

// rowTests gives the rules one row of karpenter.yaml at a time, under an action
// that the fixture's controller lacks. Some rule must then fail on that action.
const rowTests = `package calls_test

import data.lib.fixture

_judged(list, call, version) if {
	cluster := object.union(fixture.cluster({"version": version}), {"cluster": {"node_classes": [{"image_parameters": ["/ami"]}]}})
	only := object.union({"calls": [], "lifecycle_calls": []}, {list: [object.union(call, {"action": "test:Row"})]})
	features := object.keys(cluster.karpenter.features)
	actions := _failed_actions with input as object.union(cluster, {"karpenter": only}) with data.lib.features.in_use as features
	"test:Row" in actions
}

_failed_actions contains action if {
	some result in data.rules[_].checks
	result.status == "fail"
	some action in result.evidence.actions
}
`

func TestEveryCallIsJudgedBySomeRule(t *testing.T) {
	var regoTests strings.Builder
	var rows []karpenter.Call
	for _, version := range everyVersion(t) {
		release := karpenter.ReleaseOf(version, "prod")
		for list, calls := range map[string][]karpenter.Call{"calls": release.Calls, "lifecycle_calls": release.LifecycleCalls} {
			for _, call := range calls {
				if slices.ContainsFunc(rows, func(row karpenter.Call) bool { return fmt.Sprint(row) == fmt.Sprint(call) }) {
					continue
				}
				rows = append(rows, call)
				text, err := json.Marshal(call)
				if err != nil {
					t.Fatal(err)
				}
				fmt.Fprintf(&regoTests, "test_%d if { print(%[3]s); _judged(%[2]q, %[3]s, %[4]q) }\n", len(rows), list, text, version)
			}
		}
	}
	results := passingTests(t, []Source{{Name: "calls_test.rego", Text: []byte(rowTests + regoTests.String())}})
	if len(rows) == 0 || len(results) != len(rows) {
		t.Errorf("ran %d tests for %d rows", len(results), len(rows))
	}
}

// everyVersion returns the first patches of each known version, the newest first.
func everyVersion(t *testing.T) []karpenter.Range {
	t.Helper()
	var versions []karpenter.Range
	for major := range 3 {
		for minor := range 50 {
			for patch := range 10 {
				version, err := karpenter.ParseVersion(fmt.Sprintf("%d.%d.%d", major, minor, patch))
				if err != nil {
					t.Fatal(err)
				}
				if karpenter.Nearest(version) == version {
					versions = append(versions, version)
				}
			}
		}
	}
	slices.Reverse(versions)
	return versions
}
