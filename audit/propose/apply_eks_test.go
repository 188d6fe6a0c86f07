package propose

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

func TestApplyEKS(t *testing.T) {
	const fresh, association = iamPrefix + "role/fresh", "aws_eks_pod_identity_association.a"
	cniTrust := irsaTrustOf("kube-system:aws-node")
	liveEntry := Object{"cluster_name": "shop", "principal_arn": nodeRole, "type": "EC2_LINUX"}
	liveAssociation := Object{"cluster_name": "shop", "namespace": "kube-system", "service_account": "scaler", "role_arn": controller}
	associate := func(serviceAccount string) Entry {
		return Create(association, Merge(liveAssociation, Object{"service_account": serviceAccount, "role_arn": Unknown})).
			From("role_arn", "aws_iam_role.fresh.arn")
	}
	mode := func(mode string) Object {
		return Object{"name": "shop", "access_config": []any{Object{"authentication_mode": mode}}}
	}
	freshEntry := Create("aws_iam_role.fresh", newRole("fresh"))

	runScenarios(t, []scenario{{
		name:    "an access entry is destroyed",
		entries: []Entry{Destroy("aws_eks_access_entry.n", liveEntry)},
		want: func(_ *snapshot.Account, c *outcome) {
			c.AccessEntries[nodeRole] = snapshot.Missing[string]()
		},
	}, {
		name:    "an access entry without a type is standard",
		entries: []Entry{Replace("aws_eks_access_entry.n", liveEntry, Merge(liveEntry, Object{"type": nil}))},
		want: func(_ *snapshot.Account, c *outcome) {
			c.AccessEntries[nodeRole] = snapshot.Have("STANDARD")
		},
	}, {
		name:    "an access entry for an unknown role may be the missing one",
		entries: []Entry{Replace("aws_eks_access_entry.n", liveEntry, Merge(liveEntry, Object{"principal_arn": Unknown}))},
		want: func(_ *snapshot.Account, c *outcome) {
			c.AccessEntries[nodeRole] = snapshot.Unknown[string]()
		},
		notes: []string{"principal_arn is known only"},
	}, {
		name:    "a namesake in another region is another cluster",
		entries: []Entry{Destroy("aws_eks_access_entry.n", Merge(liveEntry, Object{"region": "us-east-2"}))},
		notes:   []string{nothingChanges},
	}, {
		name: "leaving aws-auth starts with no access entries",
		given: func(a *snapshot.Account) {
			shop(a).ControlPlane.Value.AuthenticationMode, shop(a).AccessEntries = "CONFIG_MAP", nil
		},
		entries: []Entry{Update("aws_eks_cluster.c", mode("CONFIG_MAP"), mode("API"))},
		want: func(_ *snapshot.Account, c *outcome) {
			c.EKS.Value.AuthenticationMode = "API"
			c.AccessEntries = map[string]snapshot.Lookup[string]{nodeRole: snapshot.Missing[string]()}
		},
	}, {
		name:    "a replaced cluster is unread",
		entries: []Entry{Replace("aws_eks_cluster.c", mode("API"), mode("API"))},
		want: func(_ *snapshot.Account, c *outcome) {
			c.EKS, c.Association = snapshot.Unknown[snapshot.ControlPlane](), snapshot.Unknown[snapshot.Association]()
			c.CNIRole, c.AccessEntries = snapshot.Lookup[string]{}, nil
		},
		notes: []string{"known only after apply", "destroyed while Karpenter's nodes run"},
	}, {
		name:    "the controller stays paired when its association is destroyed",
		entries: []Entry{Destroy(association, liveAssociation)},
		want:    func(_ *snapshot.Account, c *outcome) { c.Association = snapshot.Missing[snapshot.Association]() },
	}, {
		name:    "the association moves to another namespace",
		entries: []Entry{Replace(association, liveAssociation, Merge(liveAssociation, Object{"namespace": "other"}))},
		want:    func(_ *snapshot.Account, c *outcome) { c.Association.Value.Namespace = "other" },
		notes:   []string{"service-account kube-system:scaler other:scaler"},
	}, {
		name:    "associations may give nothing once the agent is removed",
		entries: []Entry{Destroy("aws_eks_addon.a", Object{"cluster_name": "shop", "addon_name": "eks-pod-identity-agent"})},
		notes:   []string{"removes the Pod Identity agent"},
	}, {
		name: "a cluster that is looked up late is known by its name",
		entries: []Entry{
			Create("data.aws_eks_cluster.c", Object{"name": "shop", "id": Unknown}).WithActions("read"),
			Create("aws_eks_access_entry.n", Merge(liveEntry, Object{"cluster_name": Unknown, "type": "STANDARD"})).
				From("cluster_name", "data.aws_eks_cluster.c.id"),
		},
		want: func(_ *snapshot.Account, c *outcome) {
			c.AccessEntries[nodeRole] = snapshot.Have("STANDARD")
		},
	}, {
		name:    "the controller follows its association to a new role",
		entries: []Entry{freshEntry, Update(association, liveAssociation, Object{"role_arn": Unknown}).From("role_arn", "aws_iam_role.fresh.arn")},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[fresh], c.Controller.Value, c.Association.Value.Role = freshRole(), fresh, fresh
		},
	}, {
		name:    "the controller follows its association to a role that was not read",
		entries: []Entry{Update(association, liveAssociation, Object{"target_role_arn": fresh, "disable_session_tags": true})},
		want: func(_ *snapshot.Account, c *outcome) {
			changed := &c.Association.Value
			c.Controller.Value, changed.TargetRole, changed.DisableSessionTags = fresh, fresh, true
		},
	}, {
		name:    "the controller is unread when its association's role is unknown",
		entries: []Entry{Update(association, liveAssociation, Object{"role_arn": Unknown})},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Controller, c.Association, c.Queue = snapshot.Lookup[string]{}, snapshot.Lookup[snapshot.Association]{}, snapshot.Lookup[snapshot.Queue]{}
		},
		notes: []string{"role_arn is known only"},
	}, {
		name:    "IRSA gives way to Pod Identity",
		given:   useIRSA,
		entries: []Entry{freshEntry, associate("karpenter")},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[fresh], c.Controller.Value = freshRole(), fresh
			c.Association = snapshot.Have(snapshot.Association{Namespace: "kube-system", ServiceAccount: "karpenter", Role: fresh})
		},
		notes: []string{"service-account karpenter:karpenter kube-system:karpenter"},
	}, {
		name:  "a service account that only ends in karpenter is another workload's",
		given: useIRSA,
		entries: []Entry{freshEntry, Create(association, Merge(liveAssociation,
			Object{"namespace": "monitoring", "service_account": "exporter-karpenter", "role_arn": fresh}))},
		notes: []string{nothingChanges},
	}, {
		name:    "another workload's unknown role casts no doubt on the controller",
		entries: []Entry{Create(association, Merge(liveAssociation, Object{"service_account": "external-dns", "role_arn": Unknown}))},
		notes:   []string{nothingChanges},
	}, {
		name:    "another workload's association is ignored",
		entries: []Entry{freshEntry, associate("external-dns")},
		notes:   []string{nothingChanges},
	}, {
		name:    "the CNI gets a role by association",
		entries: []Entry{freshEntry, associate("aws-node")},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[fresh], c.CNIRole = freshRole(), snapshot.Have(fresh)
		},
	}, {
		name:    "the CNI gets a role by IRSA",
		entries: []Entry{Create("aws_iam_role.fresh", Merge(newRole("fresh"), Object{"assume_role_policy": cniTrust}))},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[fresh], c.CNIRole = freshRole(), snapshot.Have(fresh)
			edit(a, fresh, func(r *snapshot.Role) { r.Trust = cniTrust })
		},
		notes: []string{"cni-annotation"},
	}, {
		name: "the CNI gets a role from its add-on",
		entries: []Entry{freshEntry, Update("aws_eks_addon.cni", Object{"cluster_name": "shop", "addon_name": "vpc-cni"},
			Object{"service_account_role_arn": Unknown}).From("service_account_role_arn", "aws_iam_role.fresh.arn")},
		want: func(a *snapshot.Account, c *outcome) {
			a.Roles[fresh], c.CNIRole = freshRole(), snapshot.Have(fresh)
		},
	}})
}

func TestApplyRefusesToChooseBetweenNamesakes(t *testing.T) {
	live := liveSnapshot()
	account := live.Accounts[0]
	account.Regions["us-east-2"] = liveSnapshot().Accounts[0].Regions[region]
	added := Create("aws_eks_access_entry.n", Object{"cluster_name": "shop", "principal_arn": nodeRole, "type": "EC2_WINDOWS"})

	_, err := mustParse(t, "", added).Apply(live)
	assertError(t, err, "aws_eks_access_entry.n", "--region")

	got, err := mustParse(t, `"variables": {"where": {"value": "eu-west-1"}},
		"configuration": {"provider_config": {"aws": {"expressions": {"region": {"references": ["var.where"]}}}}}`, added).Apply(live)
	if err != nil {
		t.Fatal(err)
	}
	assertSame(t, "entry", snapshot.Have("EC2_WINDOWS"), shop(got.Snapshot.Accounts[0]).AccessEntries[nodeRole])
}

func TestApplyUpgradesTheCNIAndInstallsTheAgent(t *testing.T) {
	live := liveSnapshot()
	snapshot.Put(&shop(live.Accounts[0]).Addons, snapshot.CNIAddon, snapshot.Have(snapshot.Addon{Role: nodeRole, Version: "v1.21.2-eksbuild.2"}))
	cni := Object{"cluster_name": "shop", "addon_name": snapshot.CNIAddon, "addon_version": "v1.21.2-eksbuild.2", "service_account_role_arn": nodeRole}
	got, err := mustParse(t, "",
		Update("aws_eks_addon.cni", cni, Object{"addon_version": "v1.22.1-eksbuild.2"}),
		Create("aws_eks_addon.agent", Object{"cluster_name": "shop", "addon_name": snapshot.AgentAddon}),
	).Apply(live)
	if err != nil {
		t.Fatal(err)
	}
	assertSame(t, "add-ons", map[string]snapshot.Lookup[snapshot.Addon]{
		snapshot.CNIAddon:   snapshot.Have(snapshot.Addon{Role: nodeRole, Version: "v1.22.1-eksbuild.2"}),
		snapshot.AgentAddon: snapshot.Have(snapshot.Addon{}),
	}, shop(got.Snapshot.Accounts[0]).Addons)
}
