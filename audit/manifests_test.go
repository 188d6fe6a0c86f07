package audit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/kubetest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

func manifests(documents ...string) []File {
	return []File{{Name: "change.yaml", Text: []byte(strings.Join(documents, "---\n"))}}
}

func wantExit(t *testing.T, r *report.Report, want int) {
	t.Helper()
	if got := r.ExitCode(report.Medium); got != want {
		t.Errorf("exit %d, want %d; findings %q, gaps %v", got, want, verdicts(r), r.Gaps)
	}
}

func TestManifestsWithAndWithoutAccess(t *testing.T) {
	b := newBothSides()
	b.addNodeRole("gpu-node")
	b.serve(t)
	for name, o := range map[string]Options{"live": {}, "no access": {SkipKubernetes: true}, "snapshot": offline(b.Cluster)} {
		t.Run(name, func(t *testing.T) {
			o.Manifests = manifests(b.deployment("1.14.0"), b.objects["account"], kubetest.Class("default", "role: staging-node", "tags: {team: data}"), b.objects["pool"])
			wantExit(t, scan(t, o), 0)
			o.Manifests = manifests(kubetest.Class("default", "role: gpu-node"))
			r := scan(t, o)
			wantVerdicts(t, r, "fail cannot-pass-role")
			wantExit(t, r, 1)
		})
	}
}

func TestManifestsCountOnlyWhatIsNew(t *testing.T) {
	b := newBothSides()
	b.deny("ec2:TerminateInstances", "*", "")
	b.deny("ec2:DescribeInstanceStatus", "*", "")
	b.objects["deployment"] = b.deployment("1.11.0")
	b.serve(t)
	wantExit(t, scan(t, Options{Manifests: manifests(b.deployment("1.11.3"))}), 0)
	upgraded := scan(t, Options{Manifests: manifests(b.deployment("1.12.0"))})
	wantExit(t, upgraded, 1)
	wantVerdicts(t, upgraded, "fail cannot-read", "fail cannot-terminate")
}

func TestManifestMovesThePodAwayFromItsAssociation(t *testing.T) {
	b := newBothSides()
	o := offline(b.Cluster)
	o.Manifests = manifests(strings.ReplaceAll(b.deployment("1.14.0")+"---\n"+b.objects["account"], "kube-system", "karpenter"))
	r := scan(t, o)
	wantVerdicts(t, r, "fail cannot-assume-role")
	wantTexts(t, r.Findings, "karpenter:karpenter")
}

func TestManifestThatNamesAnotherQueueLeavesNothingStale(t *testing.T) {
	b := newBothSides()
	b.serve(t)
	wantVerdicts(t, scan(t, Options{Manifests: manifests(kubetest.Deployment("1.14.0", "CLUSTER_NAME=staging"))}))
}

func TestWhichClusterManifestsAreFor(t *testing.T) {
	b := newBothSides()
	b.AddCluster(accounttest.East, "prod")
	class := kubetest.Class("new", "role: staging-node")
	for _, test := range []struct {
		clusters []string
		text     string
		// problem is empty if the class is judged in staging, where its role may be passed.
		problem string
	}{
		{nil, class, "prod, staging; name the cluster with --cluster"},
		{[]string{"staging"}, class, ""},
		{nil, class + "  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: staging}}]\n", ""},
		{nil, class + "---\n" + b.deployment("1.14.0"), ""},
		{nil, kubetest.Deployment("1.14.0", "CLUSTER_NAME=other"), "other, which is not among the clusters"},
		{nil, "kind: Namespace\n", "change.yaml holds nothing of Karpenter's"},
	} {
		o := offline(b.Cluster)
		o.Clusters, o.Manifests = test.clusters, manifests(test.text)
		switch r, err := Scan(t.Context(), o); {
		case test.problem != "":
			wantTexts(t, err, test.problem)
		case err != nil:
			t.Error(err)
		default:
			wantExit(t, r, 0)
		}
	}
}

func TestPlanChangesKubernetes(t *testing.T) {
	b := newBothSides()
	b.addNodeRole("gpu-node")
	b.objects["deployment"] = b.deployment("1.11.0")
	b.deny("ec2:DescribeInstanceStatus", "*", "")
	b.serve(t)
	type object = tfplantest.Object
	release := func(chart string) tfplantest.Entry {
		return tfplantest.Update("helm_release.k", object{"chart": chart, "version": "1.11.0"}, object{"version": "1.12.0"})
	}
	class := func(role string) tfplantest.Entry {
		return tfplantest.Create("kubernetes_manifest.gpu", object{"manifest": object{
			"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": object{"name": "gpu"}, "spec": object{"role": role},
		}})
	}
	for name, test := range map[string]struct {
		entry tfplantest.Entry
		exit  int
		want  []string
	}{
		"the chart":           {release("karpenter"), 1, []string{"fail cannot-read"}},
		"the chart's values":  {tfplantest.Update("helm_release.k", object{"chart": "karpenter"}, object{"values": []any{"replicas: 1"}}), 3, nil},
		"another chart":       {release("karpenter-crd"), 0, nil},
		"kubernetes_manifest": {class("gpu-node"), 1, []string{"fail cannot-pass-role"}},
		"known after apply":   {class(tfplantest.Unknown), 3, nil},
		"kubectl_manifest":    {tfplantest.Create("kubectl_manifest.gpu", object{"yaml_body": kubetest.Class("gpu", "role: gpu-node")}), 1, []string{"fail cannot-pass-role"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := scan(t, Options{Plan: &File{Name: "plan.json", Text: tfplantest.JSON(t, "", test.entry)}})
			wantTexts(t, verdicts(r), test.want...)
			wantExit(t, r, test.exit)
		})
	}
}

func TestReadManifests(t *testing.T) {
	folder, class := t.TempDir(), kubetest.Class("a", "role: a")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(class)
	for name, text := range map[string]string{"a.yaml": "\ufeff" + class, "deep/b.yml": utf16, "README.md": "no", ".git/c.json": "no"} {
		file := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil || os.WriteFile(file, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", file)
		}
	}
	piped := func(text string) func() (*File, error) {
		return func() (*File, error) { return &File{Name: "standard input", Text: []byte(text)}, nil }
	}
	files, err := ReadManifests([]string{folder, "-"}, piped(class))
	if texts := lists.Map(files, func(f File) string { return string(f.Text) }); err != nil || strings.Join(texts, "") != strings.Repeat(class, 3) {
		t.Errorf("got %q, %v", texts, err)
	}
	for stdin, want := range map[string]string{"\n": "standard input is empty", strings.Repeat("#", MaxManifestsSize): "limit of 16 MB"} {
		_, err := ReadManifests([]string{folder, "-"}, piped(stdin))
		wantTexts(t, err, want)
	}
}
