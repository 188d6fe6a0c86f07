package audit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/kubetest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

func manifests(documents ...string) []Manifest {
	return []Manifest{{File: File{Name: "change.yaml", Text: []byte(strings.Join(documents, "---\n"))}}}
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
	b.PutSubnet(b.Subnet, map[string]string{"karpenter.sh/discovery": b.Name})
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
		{nil, kubetest.Class("new", "role: staging-node", "subnetSelectorTerms: [{tags: {karpenter.sh/discovery: staging}}]"), ""},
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
		terms := []any{object{"tags": object{"tier": "nodes"}}}
		return tfplantest.Create("kubernetes_manifest.gpu", object{"manifest": object{
			"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": object{"name": "gpu"},
			"spec": object{"role": role, "amiFamily": "AL2023", "amiSelectorTerms": terms, "subnetSelectorTerms": terms, "securityGroupSelectorTerms": terms},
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
		"a sensitive value":   {tfplantest.Update("helm_release.k", object{"chart": "karpenter"}, object{"set_sensitive": []any{object{"name": "a"}}}), 3, nil},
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

func TestManifestsStandOnlyForWhatTheyShowOfAPlan(t *testing.T) {
	b := newBothSides()
	b.serve(t)
	for _, test := range []struct {
		chart, manifest string
		exit            int
	}{{"karpenter", "pool", 3}, {"karpenter", "deployment", 0}, {"karpenter-nodes", "deployment", 3}, {"karpenter-nodes", "pool", 0}} {
		t.Run(test.chart+" with a "+test.manifest, func(t *testing.T) {
			release := tfplantest.Update("helm_release.k", tfplantest.Object{"chart": test.chart}, tfplantest.Object{"values": []any{"a: b"}})
			plan := &File{Name: "plan.json", Text: tfplantest.JSON(t, "", release)}
			wantExit(t, scan(t, Options{Plan: plan, Manifests: manifests(b.objects[test.manifest])}), test.exit)
		})
	}
}

func TestManifestWhoseSelectorMatchesNothing(t *testing.T) {
	b := newBothSides()
	b.PutSubnet(b.Subnet, map[string]string{"karpenter.sh/discovery": b.Name})
	b.serve(t)
	with := func(line string) string { return kubetest.Class("default", "role: staging-node", line) }
	for class, selectsNo := range map[string]string{
		with("subnetSelectorTerms: [{tags: {karpenter.sh/discovery: stagign}}]"):                 "subnet",
		with("securityGroupSelectorTerms: [{id: sg-0dead}]"):                                     "security group",
		strings.Replace(with("amiFamily: AL2023"), "alias: al2023@latest", "id: ami-0dead", 1):   "AMI",
		with("subnetSelectorTerms: [{id: subnet-0dead}, {tags: {karpenter.sh/discovery: '*'}}]"): "",
		with("subnetSelectorTerms: [{tags: {tier: not-listed}}]"):                                "",
	} {
		if r := scan(t, Options{Manifests: manifests(class)}); selectsNo == "" {
			wantExit(t, r, 0)
		} else {
			wantExit(t, r, 1)
			wantTexts(t, r.Findings, "selects no "+selectsNo)
		}
	}
}

func TestServiceAccountLosesItsRoleWithNoAccess(t *testing.T) {
	b := newBothSides()
	b.useIRSA(b.Controller, "system:serviceaccount:kube-system:karpenter")
	o := offline(b.Cluster)
	o.Manifests = manifests(b.objects["account"])
	wantExit(t, scan(t, o), 0)
	o.Manifests = manifests(kubetest.ServiceAccount(""))
	wantVerdicts(t, scan(t, o), "fail cannot-assume-role")
}

func TestFilesOfAFolderMustAgree(t *testing.T) {
	file := func(name, folder, role string) Manifest {
		return Manifest{File{Name: name, Text: []byte(kubetest.Class("default", "role: "+role))}, folder}
	}
	prod := file("all/prod.yaml", "all", "prod")
	_, err := parseManifests([]Manifest{prod, file("all/staging.yaml", "all", "staging")})
	wantTexts(t, err, "all/staging.yaml: EC2NodeClass default differs from the one in all/prod.yaml")
	if _, err := parseManifests([]Manifest{prod, file("all/copy.yaml", "all", "prod"), file("override.yaml", "", "staging")}); err != nil {
		t.Error(err)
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
	if texts := lists.Map(files, func(f Manifest) string { return string(f.Text) }); err != nil || strings.Join(texts, "") != strings.Repeat(class, 3) {
		t.Errorf("got %q, %v", texts, err)
	}
	if len(files) != 3 || files[1].Folder != folder || files[2].Folder != "" {
		t.Errorf("the folders are wrong in %+v", files)
	}
	for stdin, want := range map[string]string{"\n": "standard input is empty", strings.Repeat("#", MaxManifestsSize): "limit of 16 MB"} {
		_, err := ReadManifests([]string{folder, "-"}, piped(stdin))
		wantTexts(t, err, want)
	}
}

func TestControllerWithoutItsClustersNameOrRegion(t *testing.T) {
	const wrong, elsewhere = "fail wrong-cluster-name", "AWS_REGION=eu-west-1"
	b := newBothSides()
	for name, test := range map[string]struct {
		deployment string
		want       []string
	}{
		"no name":                      {b.deployment("1.14.0", "CLUSTER_NAME="), []string{wrong}},
		"a name from another variable": {b.deployment("1.14.0", "CLUSTER_NAME=$(NAME)"), nil},
		"its own region":               {b.deployment("1.14.0", "AWS_REGION="+b.RegionName), nil},
		"another region":               {b.deployment("1.14.0", elsewhere), []string{wrong}},
		"another default region":       {b.deployment("1.14.0", "AWS_DEFAULT_REGION=eu-west-1"), []string{wrong}},
		"another, with an endpoint":    {b.deployment("1.14.0", elsewhere, "CLUSTER_ENDPOINT=https://api.example"), []string{"unknown wrong-cluster-name"}},
	} {
		t.Run(name, func(t *testing.T) {
			proposed := offline(b.Cluster)
			proposed.Manifests = manifests(test.deployment, b.objects["account"])
			wantVerdicts(t, scan(t, proposed), test.want...)
			live := newBothSides()
			live.objects["deployment"] = test.deployment
			live.serve(t)
			wantVerdicts(t, scan(t, Options{}), test.want...)
		})
	}
}

func TestManifestInAnAPIVersionThatIsNotServed(t *testing.T) {
	b := newBothSides()
	v1 := kubetest.Pool("default", "default")
	v1beta1 := strings.Replace(v1, "/v1", "/v1beta1", 1)
	for _, test := range []struct {
		version, pool string
		served        bool
	}{{"1.0.8", v1beta1, true}, {"1.1.0", v1beta1, false}, {"0.37.0", v1, false}, {"0.37.1", v1, true}} {
		o := offline(b.Cluster)
		o.Manifests = manifests(b.deployment(test.version), b.objects["account"], test.pool)
		if gaps := scan(t, o).Gaps; !test.served {
			wantTexts(t, gaps, "NodePool default", "Karpenter "+test.version+" does not serve")
		} else if len(gaps) > 0 {
			t.Errorf("%s: gaps: %v", test.version, gaps)
		}
	}
}

func TestChartUpgradeMovesTheNameOutOfTheConfigMap(t *testing.T) {
	b := newBothSides()
	b.objects["deployment"] = kubetest.Deployment("0.32.1")
	b.objects["settings"] = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: karpenter-global-settings, namespace: kube-system}\ndata: {aws.clusterName: staging}"
	b.serve(t)
	upgrade := tfplantest.Update("helm_release.k", tfplantest.Object{"chart": "karpenter", "version": "0.32.1"}, tfplantest.Object{"version": "0.33.0"})
	for _, o := range []Options{{}, withPlan(t, Options{}, upgrade)} {
		if got := verdicts(scan(t, o)); slices.Contains(got, "fail wrong-cluster-name") {
			t.Errorf("the findings are %q", got)
		}
	}
}
