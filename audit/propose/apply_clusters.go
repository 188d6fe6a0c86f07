package propose

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// addClusters brings in the EKS clusters that the plan creates or installs into and that
// the snapshot lacks, so that a first install is judged like any other.
func (a *applier) addClusters(clusters, associations []*tfplan.Resource) {
	for _, r := range clusters {
		if r.Creates && !r.Destroys {
			a.addCluster(r, r.Name(), snapshot.Have(snapshot.ControlPlane{
				AuthenticationMode: cmp.Or(r.After.Block("access_config").TextOf("authentication_mode"), snapshot.ConfigMapMode),
				IPFamily:           cmp.Or(r.After.Block("kubernetes_network_config").TextOf("ip_family"), "ipv4"),
			}))
		}
	}
	for _, r := range associations {
		if name := r.After.TextOf("cluster_name"); r.Creates && name != "" {
			a.addCluster(r, name, snapshot.Unknown[snapshot.ControlPlane]())
		}
	}
}

func (a *applier) addCluster(r *tfplan.Resource, name string, controlPlane snapshot.Lookup[snapshot.ControlPlane]) {
	regionName := a.regionOf(r)
	region := a.account.Regions[regionName]
	if region == nil || slices.Contains(region.ClusterNames.Value, name) {
		return
	}
	region.ClusterNames.Value = lists.Set(append(slices.Clone(region.ClusterNames.Value), name))
	cluster := &snapshot.EKSCluster{
		ControlPlane: controlPlane, ServiceAccounts: snapshot.Have([]snapshot.ServiceAccount{}),
		Addons: map[string]snapshot.Lookup[snapshot.Addon]{snapshot.CNIAddon: snapshot.Missing[snapshot.Addon]()},
	}
	for role := range a.account.Roles {
		snapshot.Put(&cluster.AccessEntries, role, snapshot.Missing[string]())
	}
	snapshot.Put(&region.EKS, name, cluster)
	if !controlPlane.Found() {
		a.warn(clusterARN(a.account, regionName, name), "%s: the cluster %s is neither in the plan nor among those that were read.", r.Address, name)
	}
}

// putNodeGroup gives the group's role the access entry that EKS makes for it.
func (a *applier) putNodeGroup(r *tfplan.Resource) {
	name, _ := a.nameIn(r, "cluster_name", tfplan.Cluster)
	role, known := a.plannedRole(r, "node_role_arn")
	if cluster := a.cluster(r, name); r.Creates && known && cluster != nil && cluster.AccessEntries[role].State == snapshot.Absent {
		cluster.AccessEntries[role] = snapshot.Have("EC2_LINUX")
	}
}

// destroyNodeGroup doubts a role that Karpenter's nodes share with the group.
func (a *applier) destroyNodeGroup(r *tfplan.Resource) {
	role := r.Before.TextOf("node_role_arn")
	stillUsed := slices.ContainsFunc(a.plan.Resources, func(other *tfplan.Resource) bool {
		return other.Type == tfplan.NodeGroup && other.After.TextOf("node_role_arn") == role
	})
	if arn := a.roleARN(role); arn != "" && !stillUsed {
		a.doubt(r, arn, "is destroyed, and Karpenter's nodes share its role. EKS stops admitting that role when the last group that has it goes.",
			"Give Karpenter's nodes a role and an access entry of their own first.")
	}
}
