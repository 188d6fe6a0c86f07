//go:build e2e

package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/report"
)

// TestPlanAgreesWithApply has OpenTofu install Karpenter's roles and queue and then change
// them. Each plan must fail the rules that a scan fails once it has been applied.
func TestPlanAgreesWithApply(t *testing.T) {
	const cluster = "shop"
	c := startCloud(t)
	module := t.TempDir()
	if err := os.CopyFS(module, os.DirFS("testdata/install")); err != nil {
		t.Fatal(err)
	}
	tofu := func(args ...string) []byte {
		return run(t, 0, c.env, "tofu", append([]string{"-chdir=" + module}, args...)...)
	}
	write := func(name string, text []byte) string {
		path := filepath.Join(module, name)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	scan := func(wantExit int, args ...string) *report.Report {
		args = append([]string{"scan", "--region", region, "--format", "json"}, args...)
		return must(report.Read(run(t, wantExit, c.env, inProject("bin/karpaudit"), args...)))
	}
	variables := map[string]any{
		"cluster": cluster, "issuer": strings.TrimPrefix(c.createControlPlane(cluster), "https://"), "policy": controllerPolicy(cluster, ownNodes),
		"node_policy": string(must(os.ReadFile("testdata/node.json"))), "node_role": "shop-node", "queue": "shop", "denied": []string{},
	}
	tofu("init", "-no-color", "-plugin-dir="+inProject(".tools/providers"))

	for i, step := range []struct {
		name               string
		changes            map[string]any
		planExit, scanExit int
		fails              []string
	}{
		{name: "a first install"},
		{"termination is denied", map[string]any{"denied": []string{"ec2:TerminateInstances"}}, 1, 1, []string{"cannot-terminate"}},
		// The plan cannot show whether Karpenter is set to read the new queue.
		{"the queue is renamed", map[string]any{"denied": []string{}, "queue": "shop-events"}, 3, 0, nil},
		{"the role of running nodes is replaced", map[string]any{"node_role": "shop-workers"}, 1, 1, []string{"node-cannot-join"}},
	} {
		t.Log(step.name)
		maps.Copy(variables, step.changes)
		write("terraform.tfvars.json", must(json.Marshal(variables)))
		tofu("plan", "-no-color", "-input=false", "-out=tfplan")
		planned := scan(step.planExit, "--plan", write("plan.json", tofu("show", "-json", "tfplan")))
		tofu("apply", "-no-color", "tfplan")
		applied := scan(step.scanExit)

		if diff := cmp.Diff(failures(applied), failures(planned)); diff != "" || len(planned.Clusters) != 1 {
			t.Errorf("%s: %d clusters, and failures (-after the apply +of the plan):\n%s", step.name, len(planned.Clusters), diff)
		}
		for _, rule := range step.fails {
			if planned.Clusters[0].Checks[rule] != report.Fail {
				t.Errorf("%s: %s does not fail", step.name, rule)
			}
		}
		if i == 0 { // Karpenter starts, and makes a profile and a node.
			roles, profile := iam.NewFromConfig(c.config), new(cluster+"-node")
			must(roles.CreateInstanceProfile(t.Context(), &iam.CreateInstanceProfileInput{InstanceProfileName: profile}))
			must(roles.AddRoleToInstanceProfile(t.Context(), &iam.AddRoleToInstanceProfileInput{InstanceProfileName: profile, RoleName: new("shop-node")}))
			c.launchNode(cluster, 17)
		}
	}
}

// failures lists a report's failed findings with their IDs and resources.
func failures(r *report.Report) []string {
	var all []string
	for _, f := range r.Findings {
		if f.Status == report.Fail && f.Change != report.Carried {
			all = append(all, fmt.Sprint(f.Rule, " ", f.ID, f.Resources))
		}
	}
	slices.Sort(all)
	return all
}
