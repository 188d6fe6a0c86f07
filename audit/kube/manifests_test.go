package kube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/kubetest"
)

func decode(t *testing.T, documents ...string) kube.Objects {
	t.Helper()
	var m kube.Manifests
	if err := m.Add("test.yaml", []byte(strings.Join(documents, "---\n"))); err != nil {
		t.Fatal(err)
	}
	return m.Objects
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(kube.Objects{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestClassKeepsWhatIAMSees(t *testing.T) {
	got := decode(t, kubetest.Class("gpu", "role: nodes", "tags: {team: data, since: 2024-01-01}", "userData: 'echo ${HOME} {{ secret }}'",
		"subnetSelectorTerms: [{tags: {tier: private}}, {id: subnet-1}]", "metadataOptions: {httpTokens: optional}", "associatePublicIPAddress: no",
		"blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 100G, encrypted: true, kmsKeyID: alias/disks, volumeType: gp3}}]",
	)+"status: {instanceProfile: stale}\n")
	same(t, "classes", []snapshot.NodeClass{{
		ObjectRef: snapshot.ObjectRef{Kind: snapshot.KindEC2NodeClass, Name: "gpu"},
		Role:      "nodes", Tags: snapshot.Tags{"team": "data", "since": "2024-01-01"}, ImageFamily: "AL2023", DefaultImages: true,
		Subnets:        snapshot.Selection{Terms: []snapshot.SelectorTerm{{Tags: snapshot.Tags{"tier": "private"}}, {ID: "subnet-1"}}},
		SecurityGroups: snapshot.Selection{Terms: []snapshot.SelectorTerm{{Tags: snapshot.Tags{"tier": "nodes"}}}},
		Disks:          []snapshot.Disk{{Device: "/dev/xvda", Type: "gp3", Encrypted: new(true), KMSKey: "alias/disks", SizeGiB: 94}},
		Metadata:       snapshot.Metadata{Endpoint: "enabled", Tokens: "optional", HopLimit: 1}, PublicIP: new(false),
	}}, got.Classes)
}

func TestCapacityTypes(t *testing.T) {
	const requirement = "requirements: [{key: karpenter.sh/capacity-type, operator: %s, values: [spot]}]"
	provisioner := "apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\nmetadata: {name: old}\nspec:\n  providerRef: {name: old}\n  "
	for document, want := range map[string]string{
		kubetest.Pool("p", "c"):                         "[on-demand spot reserved]",
		kubetest.Pool("p", "c", "spot"):                 "[spot]",
		provisioner:                                     "[on-demand]",
		provisioner + fmt.Sprintf(requirement, "NotIn"): "[on-demand reserved]",
		provisioner + "labels: {karpenter.sh/capacity-type: spot, a: b}": "[spot]",
	} {
		same(t, document, want, fmt.Sprint(decode(t, document).Pools[0].CapacityTypes))
	}
}

func TestProvisionerHoldsItsOwnProvider(t *testing.T) {
	pool := decode(t, `apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: old}
spec:
  provider: {instanceProfile: nodes, subnetSelector: {aws-ids: "subnet-1, subnet-2"}, securityGroupSelector: {tier: nodes}}
`).Pools[0]
	same(t, "profile", "nodes", pool.InlineClass.Profile)
	same(t, "subnets", []snapshot.SelectorTerm{{ID: "subnet-1"}, {ID: "subnet-2"}}, pool.InlineClass.Subnets.Terms)
	same(t, "hop limit", 2, pool.InlineClass.Metadata.HopLimit)
}

func TestSettings(t *testing.T) {
	d := decode(t, `apiVersion: apps/v1
kind: Deployment
metadata: {name: nodes, namespace: infra}
spec:
  template:
    spec:
      containers:
        - {name: proxy, image: proxy:9.9.9, args: ["${PORT}"]}
        - name: main
          image: mirror.example:5000/karpenter/controller:v0.34.1@sha256:00
          args: [--cluster-name, prod, --isolated-vpc]
          env:
            - {name: CLUSTER_NAME, value: overridden}
            - {name: INTERRUPTION_QUEUE, valueFrom: {secretKeyRef: {name: a, key: b}}}
            - {name: FEATURE_GATES, value: "Drift=true,ReservedCapacity=false"}
            - {name: HTTPS_PROXY, value: "http://user:hunter2@proxy"}
`).Deployments[0]
	off := snapshot.Missing[bool]()
	same(t, "deployment", snapshot.Deployment{
		Namespace: "infra", Name: "nodes", ServiceAccount: "infra:default", ImageTag: "0.34.1",
		Settings: snapshot.ControllerSettings{
			ClusterName: snapshot.Have("prod"), Region: snapshot.Missing[string](), AssumeRole: snapshot.Missing[string](),
			IsolatedVPC: snapshot.Have(true), ReservedCapacity: snapshot.Have(false), HasEndpoint: off, EKSControlPlane: off, ZonalShift: off, DisableDryRun: off,
		},
	}, d)
}

func TestCredentialsInTheOrderOfTheSDK(t *testing.T) {
	irsa := []string{kubetest.TokenFile, "AWS_ROLE_ARN=arn:role"}
	for want, variables := range map[snapshot.Credentials][]string{
		{}:                                   nil,
		{Source: snapshot.PodIdentity}:       {kubetest.PodIdentity},
		{Source: snapshot.HiddenCredentials}: {kubetest.PodIdentity, "AWS_PROFILE=a"},
		{Source: snapshot.IRSA, Role: "arn:role"}: append(irsa, kubetest.PodIdentity),
		{Source: snapshot.AccessKeys}:             append(irsa, "AWS_ACCESS_KEY_ID=hunter2"),
	} {
		got := decode(t, kubetest.Deployment("1.0.0", variables...))
		same(t, fmt.Sprint(variables), want, got.Deployments[0].Credentials)
		if kept, _ := json.Marshal(got); strings.Contains(string(kept), "hunter2") {
			t.Errorf("the key is kept: %s", kept)
		}
	}
}

func TestEveryWayOfWritingGivesTheSameObjects(t *testing.T) {
	class, pool := kubetest.Class("a", "role: nodes", "tags: {team: data, env: prod}"), kubetest.Pool("a", "a")
	want := decode(t, class, pool)
	asJSON := func(document string) string {
		converted, _ := yaml.YAMLToJSON([]byte(document))
		return string(converted)
	}
	item := func(document string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n"
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(class+"---\n"+pool, "\n", "\r\n"),
		"empty documents": "---\n# nothing\n---\n\n---\n" + class + "--- # next\n" + pool + "---\n",
		"a list":          "apiVersion: v1\nkind: List\nitems:\n" + item(class) + item(pool),
		"anchors": "apiVersion: v1\nkind: List\nshared: &tags {team: data, env: dev}\nitems:\n" +
			item(kubetest.Class("a", "role: nodes", "tags: {env: prod, <<: *tags}")) + item(pool),
		"joined files, each with a byte order mark": "\ufeff" + class + "\ufeff---\n\ufeff" + pool,
		"JSON objects in a row":                     asJSON(class) + "\n  " + asJSON(pool) + asJSON("kind: Namespace"),
		"other kinds": class + "---\nreplicas: 2\n---\napiVersion: hypershift.openshift.io/v1beta1\nkind: NodePool\n---\n" +
			"apiVersion: karpenter.sh/v1alpha1\nkind: NodeOverlay\n---\napiVersion: apps/v1\nkind: Deployment\nspec: {replicas: many}\n---\n" + pool,
		"JSON": "{\n\t\"apiVersion\": \"karpenter.k8s.aws/v1\", \"kind\": \"EC2NodeClass\", \"metadata\": {\"name\": \"a\"},\n" +
			"\t\"spec\": {\"role\":\"nodes\", \"tags\": {\"team\": \"data\", \"env\": \"prod\"}, \"amiSelectorTerms\": [{\"alias\": \"al2023@latest\"}],\n" +
			"\t\"subnetSelectorTerms\": [{\"tags\": {\"tier\": \"nodes\"}}], \"securityGroupSelectorTerms\": [{\"tags\": {\"tier\": \"nodes\"}}]}\n}\n---\n" + pool,
	} {
		same(t, name, want, decode(t, text))
	}
}

func TestFaultsNameTheFileAndLine(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := range 12 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	class := kubetest.Class("a", "role: a")
	for _, test := range []struct{ text, want string }{
		{kubetest.Class("a", "role: {{ .Values.role }}"), "f.yaml:6: this is a template"},
		{kubetest.Class("a", `role: "{{ .Values.role }}"`), "f.yaml:6: this is a template"},
		{kubetest.Class("a", "role: Node-${CLUSTER_NAME}"), "f.yaml:6: this is a template"},
		{kubetest.Class("a", "role: a", "{{- if .Values.tags }}"), "f.yaml:7: this is a template"},
		{kubetest.Deployment("1.0.0", "CLUSTER_NAME=${NAME}"), "f.yaml:8: this is a template"},
		{kubetest.Class("a", "role: a", "tag: {a: b}"), `f.yaml:7: spec.tag is not a field of Karpenter's; did you mean "tags"?`},
		{class + "---\n" + kubetest.Class("b", "role: a", "blockDeviceMappings:", "- ebs:", "    kmsKeyId: k"), `f.yaml:18: spec.blockDeviceMappings.0.ebs.kmsKeyId is not a field of Karpenter's; did you mean "kmsKeyID"?`},
		{kubetest.Class("a", "role: a", "tags: {cost: 42}"), "f.yaml:7: spec.tags.cost must be a string"},
		{kubetest.Class("a"), "f.yaml:4: spec must have exactly one of role and instanceProfile"},
		{kubetest.Pool("a", "a", "Spot"), `f.yaml:8: spec.template.spec.requirements.0.values holds "Spot"`},
		{strings.Replace(class, "EC2NodeClass", "EC2Nodeclass", 1), `f.yaml:2: kind "EC2Nodeclass" is not one of Karpenter's; did you mean "EC2NodeClass"?`},
		{strings.Replace(class, "k8s.aws", "k8s.io", 1), "f.yaml:1: apiVersion must be karpenter.k8s.aws/v1 or v1beta1"},
		{strings.Replace(class, "{name: a}", "{}", 1), "f.yaml:3: metadata must have a name"},
		{class + kubetest.Pool("a", "a"), "f.yaml:10: a second object begins"},
		{kubetest.Class("a", "role: a", "tags: {kubernetes.io/cluster/prod: owned}"), `f.yaml:7: spec.tags holds "kubernetes.io/cluster/prod"`},
		{strings.Replace(kubetest.Pool("a", "a", "spot"), "In", "in", 1), "f.yaml:8: spec.template.spec.requirements allow no capacity type"},
		{"{}\n\n{\"kind\": \"EC2NodeClass\"}", "f.yaml:3: apiVersion must be"},
		{"a: b\n c: d\n", "f.yaml:2: this is not YAML or JSON"},
		{bomb.String(), "exceed the limit"},
		{"a: &a [*a]\n", "exceed the limit"},
	} {
		if err := new(kube.Manifests).Add("f.yaml", []byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q, for:\n%s", err, test.want, test.text)
		}
	}
}

func TestRequiredFields(t *testing.T) {
	class, pool := kubetest.Class("a", "role: a"), kubetest.Pool("a", "a")
	const template = "apiVersion: karpenter.k8s.aws/v1alpha1\nkind: AWSNodeTemplate\nmetadata: {name: a}\nspec: "
	without := func(document, field string) string { return strings.Replace(document, field, "# ", 1) }
	for document, want := range map[string]string{
		without(class, "subnetSelectorTerms"):                                                                    "spec must have subnetSelectorTerms",
		without(class, "securityGroupSelectorTerms"):                                                             "spec must have securityGroupSelectorTerms",
		without(class, "amiSelectorTerms"):                                                                       "spec must have amiSelectorTerms",
		kubetest.Class("a", "role: a", "subnetSelectorTerms: []"):                                                "spec must have subnetSelectorTerms",
		kubetest.Class("a", "role: a", "subnetSelectorTerms: [{tags: {}}]"):                                      "spec.subnetSelectorTerms.0 selects by nothing",
		strings.Replace(class, "alias: al2023@latest", "id: ami-1", 1):                                           "spec must have amiFamily",
		strings.Replace(without(class, "amiSelectorTerms"), "v1", "v1beta1", 1):                                  "spec must have amiFamily",
		without(autoModeClass(), "subnetSelectorTerms"):                                                          "spec must have subnetSelectorTerms",
		template + "{securityGroupSelector: {a: b}}":                                                             "spec must have subnetSelector",
		template + "{subnetSelector: {a: b}}":                                                                    "spec must have securityGroupSelector",
		template + "{subnetSelector: {a: b}, launchTemplate: own}":                                               "",
		without(pool, "requirements"):                                                                            "spec.template.spec must have requirements",
		strings.Replace(pool, "group: karpenter.k8s.aws, ", "", 1):                                               "nodeClassRef must have group",
		strings.Replace(pool, "kind: EC2NodeClass, ", "", 1):                                                     "nodeClassRef must have kind",
		strings.NewReplacer("v1", "v1beta1", "group: karpenter.k8s.aws, kind: EC2NodeClass, ", "").Replace(pool): "",
	} {
		wantFault(t, document, want)
	}
}

func autoModeClass(spec ...string) string {
	return "apiVersion: eks.amazonaws.com/v1\nkind: NodeClass\nmetadata: {name: a}\nspec:\n  role: a\n  " + kubetest.WithSelectors(spec)
}

// wantFault takes an empty text for a document that has none.
func wantFault(t *testing.T, document, want string) {
	t.Helper()
	err := new(kube.Manifests).Add("f.yaml", []byte(document))
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q, for:\n%s", err, want, document)
	}
}

func TestAutoModeClassMayHaveNewFieldsButNoMisspeltOne(t *testing.T) {
	for line, want := range map[string]string{
		"tag: {team: data}":                                            `f.yaml:6: spec.tag is not a field; did you mean spec.tags?`,
		"ephemeralStorage: {kmsKeyId: k}":                              "did you mean spec.ephemeralStorage.kmsKeyID?",
		"kmsKeyID: k":                                                  "did you mean spec.ephemeralStorage.kmsKeyID?",
		"advancedNetworking: {associatePublicIP: false}":               "did you mean spec.advancedNetworking.associatePublicIPAddress?",
		"subnetSelectorTerms: [{id: subnet-1, tag: {a: b}}]":           `did you mean "tags"?`,
		"ephemeralStorage: {size: many}":                               "spec.ephemeralStorage.size",
		"podSubnetSelectorTerms: [{id: subnet-1}]":                     "",
		"advancedCompute: {size: 1}":                                   "",
		"advancedNetworking: {httpsProxy: p, ipv6Prefix: 80}":          "",
		"capacityReservationSelectorTerms: [{id: cr-1, ownerID: '1'}]": "",
	} {
		wantFault(t, autoModeClass(line), want)
	}
}
