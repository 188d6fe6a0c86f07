package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/kubetest"
	tf "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
)

const outcomeUnknown = "unknown plan-outcome-unknown"

func TestAPlanThatRemovesWhatNodesDependOn(t *testing.T) {
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: nodeclaims.karpenter.sh}"
	body := func(manifest string) tf.Object { return tf.Object{"yaml_body": manifest} }
	deleting := func(manifest string) tf.Entry { return tf.Destroy("kubectl_manifest.m", body(manifest)) }
	chart := func(name string) tf.Object { return tf.Object{"chart": name} }
	cni := func(preserve bool) tf.Entry {
		return tf.Destroy("aws_eks_addon.cni", tf.Object{"cluster_name": "staging", "addon_name": "vpc-cni", "preserve": preserve})
	}
	account := func(id string, after tf.Object) tf.Entry {
		return tf.Update("aws_organizations_account.a", tf.Object{"id": id, "parent_id": "ou-a"}, after)
	}
	pool := kubetest.Pool("default", "default")
	for name, tt := range map[string]struct {
		entry   tf.Entry
		doubted bool
	}{
		"the controller's chart":    {tf.Destroy("helm_release.k", chart("karpenter")), true},
		"that of another cluster":   {tf.Destroy("helm_release.k", tf.Object{"chart": "karpenter", "values": []any{"clusterName: other"}}), false},
		"a chart that is forgotten": {tf.Destroy("helm_release.k", chart("karpenter")).WithActions("forget"), false},
		"a chart that is replaced":  {tf.Replace("helm_release.k", chart("karpenter"), chart("karpenter")), false},
		"a chart of node pools":     {tf.Destroy("helm_release.k", chart("./karpenter-pools")), true},
		"another chart":             {tf.Destroy("helm_release.k", chart("ingress")), false},
		"the CRDs' chart, replaced": {tf.Replace("helm_release.k", chart("karpenter-crd"), chart("karpenter-crd")), true},
		"a CRD":                     {deleting(crd), true},
		"a pool with nodes":         {deleting(pool), true},
		"a pool without":            {deleting(kubetest.Pool("idle", "default")), false},
		"a pool that is left":       {tf.Destroy("kubectl_manifest.m", tf.Merge(body(pool), tf.Object{"apply_only": true})), false},
		"a class with nodes":        {deleting(kubetest.Class("default", "role: staging-node")), true},
		"the nodes' AMI":            {tf.Destroy("aws_ami_copy.a", tf.Object{"id": newStaging().Image}), true},
		"another AMI":               {tf.Destroy("aws_ami.a", tf.Object{"id": "ami-0dead"}), false},
		"the AMI's description":     {tf.Update("aws_ami.a", tf.Object{"id": newStaging().Image}, tf.Object{"description": "new"}), false},
		"the VPC CNI":               {cni(false), true},
		"the VPC CNI, preserved":    {cni(true), false},
		"the account's place":       {account(accounttest.ID, tf.Object{"parent_id": "ou-b"}), true},
		"another account's place":   {account("222222222222", tf.Object{"parent_id": "ou-b"}), false},
		"the account's name":        {account(accounttest.ID, tf.Object{"name": "new"}), false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newStaging()
			c.Organization = snapshot.Have(snapshot.Membership{ID: "o-1", ManagementAccount: "999999999999", SCPs: snapshot.Have([]snapshot.PolicyLevel{})})
			if r := scan(t, withPlan(t, offline(c), tt.entry)); tt.doubted {
				wantNew(t, r, outcomeUnknown)
			} else {
				wantNew(t, r)
			}
		})
	}
}

func TestAPlanThatChangesAWSAuth(t *testing.T) {
	const address = "kubernetes_config_map_v1_data.aws_auth"
	role := newStaging().NodeRole
	configMap := func(name string, data any) tf.Object {
		return tf.Object{"metadata": []any{tf.Object{"name": name, "namespace": "kube-system"}}, "data": data}
	}
	rows := func(mapRoles string) tf.Object { return configMap("aws-auth", tf.Object{"mapRoles": mapRoles}) }
	row := "- {rolearn: '" + role + "', groups: ['system:bootstrappers', 'system:nodes']}\n"
	entry := tf.Create("aws_eks_access_entry.n", tf.Object{"cluster_name": "staging", "principal_arn": role, "type": "EC2_LINUX"})
	otherCluster := tf.Unchanged("aws_eks_cluster.c", tf.Object{"name": "other"})
	for name, tt := range map[string]struct {
		plan []tf.Entry
		want []string
	}{
		"the row goes":              {[]tf.Entry{tf.Update(address, rows(row), rows("[]"))}, []string{outcomeUnknown}},
		"the rows become unknown":   {[]tf.Entry{tf.Update(address, rows(row), rows(tf.Unknown))}, []string{outcomeUnknown}},
		"the resource goes":         {[]tf.Entry{tf.Destroy(address, rows(row))}, []string{outcomeUnknown}},
		"its manifest goes":         {[]tf.Entry{tf.Destroy("kubectl_manifest.m", tf.Object{"yaml_body": kubetest.AWSAuth(role)})}, []string{outcomeUnknown}},
		"the rows are overwritten":  {[]tf.Entry{tf.Create(address, rows("[]"))}, []string{outcomeUnknown}},
		"those of another cluster":  {[]tf.Entry{tf.Create(address, rows("[]")), otherCluster}, nil},
		"a row is added":            {[]tf.Entry{tf.Update(address, rows(row), rows(row+"- {rolearn: admin}"))}, nil},
		"only users are mapped":     {[]tf.Entry{tf.Create(address, configMap("aws-auth", tf.Object{"mapUsers": "[]"}))}, nil},
		"another ConfigMap changes": {[]tf.Entry{tf.Create(address, configMap("app", tf.Unknown))}, nil},
		"an entry takes its place":  {[]tf.Entry{tf.Destroy(address, rows(row)), entry}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := newStaging()
			c.EKS.ControlPlane.Value.AuthenticationMode = "API_AND_CONFIG_MAP"
			c.EKS.AccessEntries[role] = snapshot.Missing[string]()
			wantNew(t, scan(t, withPlan(t, offline(c), tt.plan...)), tt.want...)
		})
	}
}

func TestAPlanThatStopsSpotWarningsWhileNoNodeIsSpot(t *testing.T) {
	c := newStaging()
	rule := c.Region.Queues[c.Queue].Rules.Value[0]
	setPattern := func(pattern string) Options {
		return withPlan(t, offline(c), tf.Update("aws_cloudwatch_event_rule.r", tf.Object{"arn": rule.ARN}, tf.Object{"event_pattern": pattern}))
	}
	const others = `"AWS Health Event", "EC2 Instance State-change Notification"`
	wantNew(t, scan(t, setPattern(`{"detail-type": [`+others+`]}`)), "unknown interruption-broken")
	wantNew(t, scan(t, setPattern(`{"detail-type": [`+others+`, "EC2 Spot Instance Interruption Warning"]}`)))
}

func TestAPlanThatChangesTheServiceAccountsRole(t *testing.T) {
	c := newStaging().UseIRSA()
	annotate := func(name, role string) Options {
		metadata := func(role string) tf.Object {
			return tf.Object{"metadata": []any{tf.Object{"name": name, "namespace": "kube-system", "annotations": tf.Object{"eks.amazonaws.com/role-arn": role}}}}
		}
		return withPlan(t, offline(c), tf.Update("kubernetes_service_account_v1.k", metadata(c.Controller), metadata(role)))
	}
	wantNew(t, scan(t, annotate("karpenter", c.Controller)))
	wantNew(t, scan(t, annotate("app", c.NodeRole)))
	if got := verdicts(scan(t, annotate("karpenter", c.NodeRole))); !slices.Contains(got, "fail cannot-assume-role") {
		t.Errorf("with the nodes' role, the findings are %q", got)
	}
}

func TestAPlanThatDestroysTheParameterOfAnImage(t *testing.T) {
	b := newBothSides()
	b.objects["class"] = strings.Replace(kubetest.Class("default", "role: staging-node", "amiFamily: AL2023"), "alias: al2023@latest", "ssmParameter: /images/nodes", 1)
	b.serve(t)
	destroy := func(name string) Options {
		return withPlan(t, Options{}, tf.Destroy("aws_ssm_parameter.p", tf.Object{"arn": b.ARN("ssm", b.RegionName, "parameter"+name)}))
	}
	wantNew(t, scan(t, destroy("/images/nodes")), outcomeUnknown)
	wantNew(t, scan(t, destroy("/images/other")))
}

func TestAPlanThatRemovesThePodIdentityAgent(t *testing.T) {
	agent := tf.Object{"cluster_name": "staging", "addon_name": snapshot.AgentAddon}
	remove := tf.Destroy("aws_eks_addon.agent", agent)
	wantVerdicts(t, scan(t, withPlan(t, offline(newStaging()), remove)), outcomeUnknown)
	wantVerdicts(t, scan(t, withPlan(t, offline(newStaging().UseIRSA()), remove)))
}
