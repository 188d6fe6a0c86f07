package audit

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/kubetest"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

// bothSides is a healthy cluster in AWS and in Kubernetes.
type bothSides struct {
	*accounttest.Cluster
	// objects holds documents under names of the test's choosing.
	objects map[string]string
	api     *kubetest.Server
}

func newBothSides() *bothSides {
	b := &bothSides{Cluster: newStaging(), objects: map[string]string{
		"pod": kubetest.Pod("karpenter-1", kubetest.PodIdentity), "account": kubetest.ServiceAccount(""),
		"class": kubetest.Class("default", "role: staging-node"), "pool": kubetest.Pool("default", "default", "on-demand"),
	}}
	b.objects["deployment"] = b.deployment("1.14.0")
	for _, node := range b.Region.Nodes.Value {
		b.objects[node.ID] = kubetest.Claim("claim-"+node.ID, node.ID)
	}
	return b
}

func (b *bothSides) deployment(version string, variables ...string) string {
	return kubetest.Deployment(version, append([]string{"CLUSTER_NAME=" + b.Name, "INTERRUPTION_QUEUE=" + b.Queue}, variables...)...)
}

// deny adds a Deny to the controller's role.
func (b *bothSides) deny(action, resource, condition string) {
	b.EditRole(b.Controller, func(role *snapshot.Role) {
		role.Inline.Value = append(role.Inline.Value, snapshot.Policy{Name: fmt.Sprint("deny-", len(role.Inline.Value)), Document: accounttest.Document(
			fmt.Sprintf(`{"Effect":"Deny","Action":%q,"Resource":%q,"Condition":{%s}}`, action, resource, condition))})
	})
}

func (b *bothSides) addNodeRole(name string) {
	policy := b.Policies[b.Roles[b.NodeRole].Value.Attached.Value[0]].Value.Document
	snapshot.Put(&b.EKS.AccessEntries, b.PutRole(name, accounttest.EC2Trust, policy), snapshot.Have("EC2_LINUX"))
}

func (b *bothSides) useIRSA(role, trusted string) {
	b.EKS.Associations = nil
	b.EditRole(role, func(r *snapshot.Role) { r.Trust = b.IRSATrust(b.Issuer, trusted) })
	b.objects["account"], b.objects["pod"] = kubetest.ServiceAccount(role), kubetest.Pod("karpenter-1", kubetest.TokenFile, "AWS_ROLE_ARN="+role)
}

// serve gives the scanner, whose role has a path, an access entry.
func (b *bothSides) serve(t *testing.T) {
	t.Helper()
	b.api = kubetest.Serve(t, lists.Map(lists.Keys(b.objects), func(name string) string { return b.objects[name] })...)
	b.api.Accepts = func(token string) bool {
		signed, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, "k8s-aws-v1."))
		request, err := url.Parse(string(signed))
		return err == nil && request.Host == "sts.us-east-1.amazonaws.com" && request.Query().Get("Action") == "GetCallerIdentity" &&
			request.Query().Get("X-Amz-SignedHeaders") == "host;x-k8s-aws-id" && request.Query().Get("X-Amz-Expires") == "60"
	}
	snapshot.Put(&b.EKS.AccessEntries, b.PutRole("audit/scanner", accounttest.EC2Trust, accounttest.Allowing("ec2:DescribeRegions")), snapshot.Have("STANDARD"))
	serve(t, b.Cluster).Endpoints = map[string]awstest.Endpoint{b.Name: {URL: b.api.URL(), Authority: b.api.Authority()}}
}

func wantTexts(t *testing.T, what any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if all := fmt.Sprintf("%+v", what); !strings.Contains(all, text) {
			t.Errorf("%q is not in %s", text, all)
		}
	}
}

func TestWhatOnlyKubernetesShows(t *testing.T) {
	longAgo := accounttest.Now.Add(-time.Hour).Format(time.RFC3339)
	const noSubnets = `status: {conditions: [{type: SubnetsReady, status: "False", reason: SubnetsNotFound}]}`
	stuckClaim := func(b *bothSides) {
		id := b.Region.Nodes.Value[0].ID
		b.objects[id] = strings.NewReplacer("{name: stuck}", "{name: stuck, deletionTimestamp: "+longAgo+"}", "status: {",
			`status: {conditions: [{type: Registered, status: "True"}, {type: Drained, status: "True"}, {type: VolumesDetached, status: "True"}], `,
		).Replace(kubetest.Claim("stuck", id))
	}
	configMapMode := func(b *bothSides, role string) {
		b.EKS.ControlPlane.Value.AuthenticationMode = "API_AND_CONFIG_MAP"
		b.EKS.AccessEntries, b.objects["aws-auth"] = nil, kubetest.AWSAuth(role)
	}
	for name, test := range map[string]struct {
		change     func(*bothSides)
		want, says []string
	}{
		"healthy": {change: func(*bothSides) {}},
		"a class whose role cannot be passed": {func(b *bothSides) {
			b.addNodeRole("gpu-node")
			b.objects["gpu"] = kubetest.Class("gpu", "role: gpu-node")
		}, []string{"fail cannot-pass-role"}, []string{"gpu-node"}},
		"a class whose profile does not exist": {func(b *bothSides) { b.objects["gpu"] = kubetest.Class("gpu", "instanceProfile: typo") },
			[]string{"fail cannot-launch"}, []string{"typo", "gpu"}},
		"a class that selects no subnet": {func(b *bothSides) { b.objects["class"] += noSubnets },
			[]string{"fail cannot-launch"}, []string{"default selects no subnet"}},
		"the same in a class that no pool uses": {change: func(b *bothSides) { b.objects["old"] = kubetest.Class("old", "role: staging-node") + noSubnets }},
		"a pool whose class does not exist": {func(b *bothSides) { b.objects["gpu"] = kubetest.Pool("gpu", "typo") },
			[]string{"fail cannot-launch"}, []string{"pool gpu", "typo"}},
		"validation that is turned off": {change: func(b *bothSides) {
			b.deny("ec2:CreateFleet", "*", `"StringEquals":{"aws:RequestTag/karpenter.sh/nodepool":""}`)
			b.objects["deployment"] = b.deployment("1.14.0", "DISABLE_DRY_RUN=true", "ASSUME_ROLE_ARN=ignored-since-1.0")
		}},
		"a pool that allows spot by saying nothing": {func(b *bothSides) {
			b.deny("ec2:RunInstances", "arn:aws:ec2:*:*:spot-instances-request/*", "")
			b.objects["cheap"] = kubetest.Pool("cheap", "default")
		}, []string{"fail cannot-launch"}, []string{"pool cheap", "class default"}},
		"pools that need no spot": {change: func(b *bothSides) {
			b.deny("ec2:RunInstances", "arn:aws:ec2:*:*:spot-instances-request/*", "")
			b.SpotRole = snapshot.Missing[struct{}]()
		}},
		"the family's disks are encrypted, and the class's own are not": {func(b *bothSides) {
			b.deny("ec2:RunInstances", "arn:aws:ec2:*:*:volume/*", `"Bool":{"ec2:Encrypted":"false"}`)
			b.objects["plain"] = kubetest.Class("plain", "role: staging-node", "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {encrypted: false}}]")
		}, []string{"fail cannot-launch"}, []string{"class plain"}},
		"an image parameter of the class's own": {func(b *bothSides) {
			b.objects["class"] = strings.Replace(b.objects["class"], "alias: al2023@latest", "ssmParameter: /golden/ami", 1)
		}, []string{"fail cannot-read"}, []string{"ssm:GetParameter"}},
		"settings that make permissions needless": {change: func(b *bothSides) {
			for _, action := range []string{"pricing:*", "sqs:*", "ssm:*", "eks:DescribeCluster", "iam:ListInstanceProfiles"} {
				b.deny(action, "*", "")
			}
			b.objects["deployment"] = kubetest.Deployment("1.14.0", "CLUSTER_NAME=staging", "ISOLATED_VPC=true", "CLUSTER_ENDPOINT=https://api")
			b.objects["class"] = strings.Replace(b.objects["class"], "alias: al2023@latest", "id: "+b.Image, 1)
		}},
		"a queue that is set and missing": {func(b *bothSides) {
			b.objects["deployment"] = b.deployment("1.14.0", "INTERRUPTION_QUEUE=typo")
		}, []string{"fail interruption-broken"}, []string{":typo", "Severity:medium"}},
		"a pod that started before its association": {func(b *bothSides) { b.objects["second pod"] = kubetest.Pod("karpenter-2") },
			[]string{"fail cannot-assume-role"}, []string{"karpenter-2", "Restart"}},
		"a pod with access keys": {func(b *bothSides) { b.objects["pod"] = kubetest.Pod("karpenter-1", "AWS_ACCESS_KEY_ID=x") },
			[]string{"unknown cannot-assume-role"}, []string{"access keys"}},
		"a trusted service account": {change: func(b *bothSides) { b.useIRSA(b.Controller, "kube-system:karpenter") }},
		"a service account that is not trusted": {func(b *bothSides) { b.useIRSA(b.Controller, "karpenter:karpenter") },
			[]string{"fail cannot-assume-role"}, []string{"system:serviceaccount:kube-system:karpenter"}},
		"an annotation that was removed since the pod started": {func(b *bothSides) {
			b.useIRSA(b.Controller, "kube-system:karpenter")
			b.objects["account"] = kubetest.ServiceAccount("")
		}, []string{"fail cannot-assume-role"}, []string{"next pod"}},
		"a node role in aws-auth": {change: func(b *bothSides) { configMapMode(b, strings.ToUpper(b.NodeRole)) }},
		"a node role in aws-auth with a path": {func(b *bothSides) { configMapMode(b, b.RoleARN("eks/staging-node")) },
			[]string{"fail node-cannot-join"}, []string{"aws-auth"}},
		"an instance that no claim owns":    {func(b *bothSides) { b.AddNode(accounttest.Day) }, []string{"fail orphaned-instance"}, []string{"1 Karpenter node"}},
		"an instance too new for its claim": {change: func(b *bothSides) { b.AddNode(0).LaunchedAt = time.Now() }},
		"a claim that is stuck on a denial": {func(b *bothSides) {
			b.deny("ec2:TerminateInstances", "*", "")
			stuckClaim(b)
		}, []string{"fail cannot-terminate"}, []string{"NodeClaim stuck"}},
		"a claim that is stuck for no known reason": {stuckClaim, []string{"unknown unexplained-refusal"}, []string{"NodeClaim stuck"}},
		"a class whose validation was refused": {func(b *bothSides) {
			b.objects["class"] += `status: {conditions: [{type: ValidationSucceeded, status: "False", reason: CreateFleetAuthCheckFailed}]}`
		}, []string{"unknown unexplained-refusal"}, []string{"EC2NodeClass default", "ec2:CreateFleet"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBothSides()
			test.change(b)
			b.serve(t)
			r := scan(t, Options{})
			wantVerdicts(t, r, test.want...)
			wantTexts(t, r.Findings, test.says...)
			if cluster := r.Clusters[0]; len(r.Gaps) > 0 || cluster.Version.Judged != "1.14.0" || cluster.Version.Source != "kubernetes" {
				t.Errorf("gaps %v, cluster %+v", r.Gaps, cluster)
			}
		})
	}
}

func TestControllerUnderAnotherName(t *testing.T) {
	b := newBothSides()
	b.AddCluster(accounttest.East, "prod")
	b.objects["deployment"] = b.deployment("1.14.0", "CLUSTER_NAME=prod")
	b.serve(t)
	if r := scan(t, Options{}); !slices.Contains(verdicts(r), "fail wrong-cluster-name") {
		t.Errorf("findings are %q", verdicts(r))
	}
}

func TestProvisionersAndGlobalSettings(t *testing.T) {
	b := newBothSides()
	b.addNodeRole("old-node")
	b.PutProfile("old-profile", b.RoleARN("old-node"), accounttest.Day, snapshot.Tags{})
	b.objects = map[string]string{
		"deployment": kubetest.Deployment("v0.31.4"), "pod": b.objects["pod"],
		"settings": `{apiVersion: v1, kind: ConfigMap, metadata: {name: karpenter-global-settings, namespace: kube-system},
data: {aws.clusterName: staging, aws.defaultInstanceProfile: old-profile, aws.interruptionQueueName: typo}}`,
		"template":    `{apiVersion: karpenter.k8s.aws/v1alpha1, kind: AWSNodeTemplate, metadata: {name: old}, spec: {}}`,
		"provisioner": `{apiVersion: karpenter.sh/v1alpha5, kind: Provisioner, metadata: {name: old}, spec: {providerRef: {name: old}}}`,
	}
	b.serve(t)
	r := scan(t, Options{})
	wantTexts(t, r.Findings, "old-node", ":typo", "karpenter.sh/provisioner-name")
	wantTexts(t, r.Clusters, "0.31.4", "NodeClasses:[{Name:old Source:kubernetes}]")
}

func TestControllerInAHub(t *testing.T) {
	b := newBothSides()
	hub := b.Region.Cluster("hub")
	hub.ControlPlane, hub.Associations, b.EKS.Associations = snapshot.Have(snapshot.ControlPlane{Issuer: "hub", AuthenticationMode: "API"}), b.EKS.Associations, nil
	inHub := kubetest.Serve(t, b.deployment("1.13.0", "KUBECONFIG=/spoke"), b.objects["pod"], b.objects["account"])
	b.objects["deployment"], b.objects["pod"] = kubetest.AWSAuth(), kubetest.AWSAuth()
	b.serve(t)
	serve(t, b.Cluster).Endpoints = map[string]awstest.Endpoint{"hub": {URL: inHub.URL()}, b.Name: {URL: b.api.URL()}}
	kubetest.UseKubeconfig(t, map[string]*kubetest.Server{"one": inHub, "two": b.api})
	r := scan(t, Options{KubeContexts: []string{"one", "two"}})
	wantVerdicts(t, r)
	if len(r.Clusters) != 1 || r.Clusters[0].Name != b.Name || r.Clusters[0].Version.Judged != "1.13.0" {
		t.Errorf("clusters: %+v", r.Clusters)
	}
}

func TestForbiddenListIsAGapOnlyInANamedContext(t *testing.T) {
	b := newBothSides()
	b.serve(t)
	b.api.Forbidden = []string{"nodeclaims", "ec2nodeclasses"}
	r := scan(t, Options{})
	wantVerdicts(t, r)
	if wantTexts(t, r.NotChecked, "list ec2nodeclasses, list nodeclaims"); !r.Complete {
		t.Errorf("gaps: %v", r.Gaps)
	}

	// No cluster has this server's address, so its controller's cluster name places it.
	serve(t, b.Cluster)
	kubetest.UseKubeconfig(t, map[string]*kubetest.Server{"tunnel": b.api})
	r = scan(t, Options{KubeContexts: []string{"tunnel", "tunel"}})
	wantVerdicts(t, r)
	wantTexts(t, r.Gaps, "list nodeclaims", `tunel: the kubeconfig has no such context; did you mean "tunnel"?`)
}

func TestNoRequestWithoutAnEntryOrWhenSkipped(t *testing.T) {
	b := newBothSides()
	b.serve(t)
	wantVerdicts(t, scan(t, Options{SkipKubernetes: true}))
	delete(b.EKS.AccessEntries, b.RoleARN("audit/scanner"))
	wantTexts(t, scan(t, Options{}).NotChecked, "no access entry")
	if requests := b.api.Requests(); len(requests) > 0 {
		t.Errorf("requests: %q", requests)
	}
}

func TestSnapshotKeepsKubernetesAndNoSecret(t *testing.T) {
	b := newBothSides()
	b.objects["deployment"] = b.deployment("1.14.0", "INTERRUPTION_QUEUE=typo", "HTTPS_PROXY=http://user:hunter2@proxy")
	b.objects["class"] += "  userData: echo hunter2\n"
	b.serve(t)
	var saved bytes.Buffer
	if gaps, err := Collect(t.Context(), Options{}, &saved); err != nil || len(gaps) > 0 {
		t.Fatal(gaps, err)
	}
	if text := saved.String(); strings.Contains(text, "hunter2") || strings.Contains(text, "k8s-aws-v1") {
		t.Errorf("the snapshot holds a secret: %s", text)
	}
	file := &File{Name: "saved", Text: saved.Bytes()}
	wantVerdicts(t, scan(t, Options{Snapshot: file}), "fail interruption-broken")
	if redacted := wantSameFindingsRedacted(t, t, Options{Snapshot: file}, "key"); strings.Contains(redacted, "typo") {
		t.Errorf("the redacted snapshot names the queue: %s", redacted)
	}
	if r := scan(t, Options{Snapshot: file, SkipKubernetes: true}); r.Clusters[0].Version.Source == "kubernetes" || slices.ContainsFunc(r.Findings, failed) {
		t.Errorf("with Kubernetes skipped: %+v, %q", r.Clusters[0], verdicts(r))
	}
}

func failed(f report.Finding) bool { return f.Status == report.Fail }
