package propose

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

func TestApplyEKS(t *testing.T) {
	const fresh, association = iamPrefix + "role/fresh", "aws_eks_pod_identity_association.a"
	const cniTrust = `{"` + issuer + `:sub":"system:serviceaccount:kube-system:aws-node"}`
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
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.AccessEntries[nodeRole] = snapshot.Missing[string]()
		},
	}, {
		name:    "an access entry without a type is standard",
		entries: []Entry{Replace("aws_eks_access_entry.n", liveEntry, Merge(liveEntry, Object{"type": nil}))},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.AccessEntries[nodeRole] = snapshot.Have("STANDARD")
		},
	}, {
		name:    "an access entry for an unknown role may be the missing one",
		entries: []Entry{Replace("aws_eks_access_entry.n", liveEntry, Merge(liveEntry, Object{"principal_arn": Unknown}))},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.AccessEntries[nodeRole] = snapshot.Lookup[string]{}
		},
		notes: []string{"principal_arn is known only"},
	}, {
		name:    "a namesake in another region is another cluster",
		entries: []Entry{Destroy("aws_eks_access_entry.n", Merge(liveEntry, Object{"region": "us-east-2"}))},
		notes:   []string{nothingChanges},
	}, {
		name: "leaving aws-auth starts with no access entries",
		given: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.AuthenticationMode, c.EKS.Value.AccessEntries = "CONFIG_MAP", nil
		},
		entries: []Entry{Update("aws_eks_cluster.c", mode("CONFIG_MAP"), mode("API"))},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.AuthenticationMode = "API"
			c.EKS.Value.AccessEntries = map[string]snapshot.Lookup[string]{nodeRole: snapshot.Missing[string]()}
		},
	}, {
		name:    "a replaced cluster is unread",
		entries: []Entry{Replace("aws_eks_cluster.c", mode("API"), mode("API"))},
		want:    func(_ *snapshot.Account, c *snapshot.Cluster) { c.EKS = snapshot.Lookup[snapshot.EKS]{} },
		notes:   []string{"destroys cluster shop", "known only after apply"},
	}, {
		name:    "the controller stays paired when its association is destroyed",
		entries: []Entry{Destroy(association, liveAssociation)},
		want:    func(_ *snapshot.Account, c *snapshot.Cluster) { c.EKS.Value.Associations.Value = nil },
	}, {
		name:    "the association moves to another namespace",
		entries: []Entry{Replace(association, liveAssociation, Merge(liveAssociation, Object{"namespace": "other"}))},
		want:    func(_ *snapshot.Account, c *snapshot.Cluster) { c.EKS.Value.Associations.Value[0].Namespace = "other" },
		notes:   []string{"other:scaler, and no longer to kube-system:scaler"},
	}, {
		name:    "associations may give nothing once the agent is removed",
		entries: []Entry{Destroy("aws_eks_addon.a", Object{"cluster_name": "shop", "addon_name": "eks-pod-identity-agent"})},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.Associations = snapshot.Lookup[[]snapshot.Association]{}
		},
		notes: []string{"removes the Pod Identity agent"},
	}, {
		name: "a cluster that is looked up late is known by its name",
		entries: []Entry{
			Create("data.aws_eks_cluster.c", Object{"name": "shop", "id": Unknown}).WithActions("read"),
			Create("aws_eks_access_entry.n", Merge(liveEntry, Object{"cluster_name": Unknown, "type": "STANDARD"})).
				From("cluster_name", "data.aws_eks_cluster.c.id"),
		},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.EKS.Value.AccessEntries[nodeRole] = snapshot.Have("STANDARD")
		},
	}, {
		name:    "the controller follows its association to a new role",
		entries: []Entry{freshEntry, Update(association, liveAssociation, Object{"role_arn": Unknown}).From("role_arn", "aws_iam_role.fresh.arn")},
		want: func(a *snapshot.Account, c *snapshot.Cluster) {
			a.Roles[fresh], c.Controller.Value.Role, c.EKS.Value.Associations.Value[0].Role = freshRole(), fresh, fresh
		},
	}, {
		name:    "the controller follows its association to a role that was not read",
		entries: []Entry{Update(association, liveAssociation, Object{"target_role_arn": fresh, "disable_session_tags": true})},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			changed := &c.EKS.Value.Associations.Value[0]
			c.Controller.Value.Role, changed.TargetRole, changed.DisableSessionTags = fresh, fresh, true
		},
		notes: []string{fresh + ", which was not read"},
	}, {
		name:    "the controller is unread when its association's role is unknown",
		entries: []Entry{Update(association, liveAssociation, Object{"role_arn": Unknown})},
		want: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.Controller, c.EKS.Value.Associations = snapshot.Lookup[snapshot.Controller]{}, snapshot.Lookup[[]snapshot.Association]{}
		},
		notes: []string{"role_arn is known only"},
	}, {
		name: "IRSA gives way to Pod Identity",
		given: func(_ *snapshot.Account, c *snapshot.Cluster) {
			c.Controller.Value.FoundBy, c.EKS.Value.Associations.Value = snapshot.ByIRSA, nil
		},
		entries: []Entry{freshEntry, associate("karpenter")},
		want: func(a *snapshot.Account, c *snapshot.Cluster) {
			a.Roles[fresh], c.Controller.Value = freshRole(), snapshot.Controller{Role: fresh, FoundBy: snapshot.ByPodIdentity}
			c.EKS.Value.Associations.Value = []snapshot.Association{{Namespace: "kube-system", ServiceAccount: "karpenter", Role: fresh}}
		},
	}, {
		name:    "another workload's association is ignored",
		entries: []Entry{freshEntry, associate("external-dns")},
		notes:   []string{nothingChanges},
	}, {
		name:    "the CNI gets a role by association",
		entries: []Entry{freshEntry, associate("aws-node")},
		want: func(a *snapshot.Account, c *snapshot.Cluster) {
			a.Roles[fresh], c.CNIRole = freshRole(), snapshot.Have(fresh)
			associations := &c.EKS.Value.Associations.Value
			*associations = append(*associations, snapshot.Association{Namespace: "kube-system", ServiceAccount: "aws-node", Role: fresh})
		},
	}, {
		name:    "the CNI gets a role by IRSA",
		entries: []Entry{Create("aws_iam_role.fresh", Merge(newRole("fresh"), Object{"assume_role_policy": cniTrust}))},
		want: func(a *snapshot.Account, c *snapshot.Cluster) {
			a.Roles[fresh], c.CNIRole, c.CNIRoleByTrust = freshRole(), snapshot.Have(fresh), true
			edit(a, fresh, func(r *snapshot.Role) { r.Trust = cniTrust })
		},
		notes: []string{"for aws-node"},
	}, {
		name: "the CNI gets a role from its add-on",
		entries: []Entry{freshEntry, Update("aws_eks_addon.cni", Object{"cluster_name": "shop", "addon_name": "vpc-cni"},
			Object{"service_account_role_arn": Unknown}).From("service_account_role_arn", "aws_iam_role.fresh.arn")},
		want: func(a *snapshot.Account, c *snapshot.Cluster) {
			a.Roles[fresh], c.CNIRole, c.EKS.Value.CNIAddon = freshRole(), snapshot.Have(fresh), snapshot.Found
		},
	}})
}

func TestApplyRefusesToChooseBetweenNamesakes(t *testing.T) {
	live := liveSnapshot()
	account := live.Accounts[0]
	account.Clusters = append(account.Clusters, &snapshot.Cluster{Region: "us-east-2", Name: "shop"})
	added := Create("aws_eks_access_entry.n", Object{"cluster_name": "shop", "principal_arn": nodeRole, "type": "EC2_WINDOWS"})

	_, err := mustParse(t, "", added).Apply(live)
	assertError(t, err, "aws_eks_access_entry.n", "--region")

	got, err := mustParse(t, `"variables": {"where": {"value": "eu-west-1"}},
		"configuration": {"provider_config": {"aws": {"expressions": {"region": {"references": ["var.where"]}}}}}`, added).Apply(live)
	if err != nil {
		t.Fatal(err)
	}
	assertSame(t, "entry", snapshot.Have("EC2_WINDOWS"), got.Accounts[0].Clusters[0].EKS.Value.AccessEntries[nodeRole])
}
