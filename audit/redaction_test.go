package audit

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

type failer interface {
	Fatalf(format string, args ...any)
}

// wantSameFindingsRedacted returns the redacted file, having compared its scan with the original's.
func wantSameFindingsRedacted(t *testing.T, f failer, o Options, key string) string {
	t.Helper()
	a, err := open(t.Context(), o)
	if err != nil {
		f.Fatalf("%v", err)
	}
	original := a.report(a.live, a.judge(t.Context(), a.clustersOf(a.live), withFixes))
	s, gaps := a.redacted(t.Context(), []byte(key))
	var file bytes.Buffer
	if err := s.Write(&file); err != nil {
		f.Fatalf("%v", err)
	}
	outline := func(r *report.Report) []string {
		lines := lists.Map(r.Findings, func(f report.Finding) string {
			return fmt.Sprintln(f.Rule, f.Status, f.Severity, len(f.Resources), f.Evidence.Actions, len(f.Fix.Statements))
		})
		slices.Sort(lines)
		return append(lines, fmt.Sprintln(r.Summary, len(r.Gaps)))
	}
	shared := scan(t, Options{Snapshot: &File{Text: file.Bytes()}, Versions: o.Versions})
	if want, got := outline(original), outline(shared); !slices.Equal(want, got) || len(gaps) > 0 {
		f.Fatalf("the findings were\n%s\nand are now\n%s\ngaps: %v %v", want, got, gaps, shared.Gaps)
	}
	return file.String()
}

func TestRedactionKeepsFindingsAndNoName(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		names := []string{accounttest.ID}
		name := func(label string) string {
			// The doubled letters keep it from being a part of any public word.
			names = append(names, rapid.StringMatching(`[b-y]{2}qq[a-z]{4}[0-9]?`).Draw(r, label))
			return names[len(names)-1]
		}
		pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(r, label) }
		account := accounttest.New()
		account.Name = name("account")
		c := account.AddCluster(accounttest.East, name("cluster")+pick("suffix", "", "-1", "_Node"))
		account.AddCluster(accounttest.East, c.Name+name("neighbour"))
		if rapid.Bool().Draw(r, "IRSA") {
			c.UseIRSA()
		}
		key, value, other := name("tag key"), name("tag value"), name("other value")
		setNodes(c, 3, func(_ int, node *snapshot.Instance) {
			node.Tags[key] = pick("value", value, other, other+value, strings.ToUpper(value), value+"@"+other+".example")
			node.Tags["karpenter.sh/nodepool"], node.Type = pick("pool", "default", other), pick("type", "m7g.large", "p5.48xlarge")
			delete(node.Tags, pick("missing tag", "none", key, "eks:eks-cluster-name", "kubernetes.io/cluster/"+c.Name))
			names = append(names, node.ID)
		})
		conditions := slices.Concat(distinctions[4:], []string{`"Resource":"*"`, fmt.Sprintf(`"Resource":"arn:aws:ec2:*:%s:instance/%s"`, c.ID, c.Nodes()[0].ID)})
		for _, pattern := range []string{value, value[:5] + "*", "*" + value, "*@" + other + ".*"} {
			conditions = append(conditions, fmt.Sprintf(`"Resource":"*","Condition":{%q:{"aws:ResourceTag/%s":%q}}`,
				pick("operator", "StringLike", "StringNotLike", "StringEqualsIgnoreCase"), strings.ToUpper(key), pattern))
		}
		for range rapid.IntRange(1, 3).Draw(r, "statements") {
			c.AddStatements(fmt.Sprintf(`{"Sid":%q,"Effect":%q,"Action":%q,%s}`, name("sid"), pick("effect", "Deny", "Allow"),
				pick("action", "ec2:TerminateInstances", "ec2:CreateTags", "ec2:RunInstances", "iam:*", "s3:Get*"), pick("on", conditions...)))
		}
		switch pick("guardrail", "none", "key", "endpoint") {
		case "key":
			c.Region.Encryption.DefaultKey = snapshot.Have(c.PutKey(c.RegionName, name("key"), accounttest.KeyStatement(pick("user", c.Controller, c.NodeRole))))
		case "endpoint":
			c.AddEndpoint("ec2", fmt.Sprintf(`{"Effect":"Allow","Principal":"*","Action":"ec2:*",%s}`, pick("through", conditions...)))
		}

		o := Options{Snapshot: &File{Text: account.File()}, Versions: map[string]string{"": pick("version", "0.37", "1.14")}}
		file := strings.ToLower(wantSameFindingsRedacted(t, r, o, pick("key", "a", "b", "c")))
		for _, name := range names {
			if strings.Contains(file, name) {
				r.Fatalf("%s is left in %s", name, file)
			}
		}
	})
}

func TestRedactionKeepsTheFindingsOfSavedSnapshots(t *testing.T) {
	t.Parallel()
	scenarios, _ := filepath.Glob("../testdata/scenarios/*/snapshot.json")
	for _, path := range append(scenarios, "demo.json", "../testdata/formats/snapshot-1-demo.json") {
		t.Run(path, func(t *testing.T) { wantSameFindingsRedacted(t, t, Options{Snapshot: readFile(t, path)}, "key") })
	}
}

func TestRedactionKeepsTheSimulatorsAnswers(t *testing.T) {
	c := newStaging()
	inOrganization(t, c, scpDenying(terminateAction))
	if file := wantSameFindingsRedacted(t, t, onlyStaging, "key"); !strings.Contains(file, `"allowedByOrganization":false`) {
		t.Error("the simulator's denial is lost")
	}
}

func TestRedactionSaysWhenItChangesAFinding(t *testing.T) {
	c := newStaging()
	setNodes(c, 1, func(_ int, node *snapshot.Instance) { node.Tags["team"] = "bookkeeping" })
	c.AddStatements(`{"Effect":"Deny","Action":"ec2:TerminateInstances","Resource":"*","Condition":{"StringLike":{"aws:ResourceTag/team":"b??kkeeping"}}}`)
	o := offline(c)
	o.Redact = true
	var file bytes.Buffer
	gaps, err := Collect(t.Context(), o, &file)
	if err != nil || len(gaps) != 1 || !strings.Contains(gaps[0].Error, "cannot-terminate") || strings.Contains(file.String(), "keeping") {
		t.Errorf("got %v and the gaps %v", err, gaps)
	}
}
