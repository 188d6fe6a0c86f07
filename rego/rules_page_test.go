package rego

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

const rulesPageHead = `# Rules

<!-- Written from the rules' METADATA and testdata/rules by: go test ./rego -update -->

Each rule runs on each cluster, and gives one finding for each cause. An entry names the rule's severity and [controls](#controls), and says if it also judges EKS Auto Mode. Each diff is an excerpt of a tested account, with a cluster named staging: lines marked - are broken, and those marked + repair them. It is a summary in YAML, with statements under their Sid, and not a file to apply.

`

func TestRulesPageIsCurrent(t *testing.T) {
	engine, err := New(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	entries := lists.Map(engine.Rules(), func(rule *Rule) string { return ruleEntry(t, rule) })
	keepCurrent(t, "../docs/rules.md", []byte(rulesPageHead+rulesIndex(engine.Rules())+strings.Join(entries, "")+controlsSection()))
}

func rulesIndex(rules []*Rule) string {
	links := lists.Map(rules, func(rule *Rule) string { return fmt.Sprintf("[`%s`](#%[1]s)", rule.ID) })
	return strings.Join(links, ", ") + "\n"
}

func ruleEntry(t *testing.T, rule *Rule) string {
	t.Helper()
	if rule.Description == "" || rule.Remedy == "" {
		t.Errorf("%s lacks a description or a remedy", rule.ID)
	}
	// The tests of package audit scan these examples.
	path := "../testdata/rules/" + rule.ID + ".diff"
	example, err := accounttest.ReadExample(path)
	if err != nil {
		t.Fatal(err)
	}
	facts := []string{string(rule.Severity), strings.Join(rule.Controls, ", ")}
	if rule.AutoMode {
		facts = append(facts, "Auto Mode")
	}
	return fmt.Sprintf("\n## %s\n\n**%s** (%s; [source](../rego/%s))\n\n%s\n\nFix: %s\n\n[Example](%s): %s\n\n```diff\n%s```\n",
		rule.ID, rule.Title, strings.Join(facts, "; "), rule.Source, rule.Description, rule.Remedy, path, caption(t, path), example.Excerpt())
}

// caption returns the comment on an example's first line.
func caption(t *testing.T, path string) string {
	t.Helper()
	example, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	firstLine, _, _ := strings.Cut(string(example), "\n")
	sentence, isComment := strings.CutPrefix(firstLine, "# ")
	if !isComment || !strings.HasSuffix(sentence, ".") {
		t.Errorf("%s must open with a one-line comment that says what is wrong", path)
	}
	return sentence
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
