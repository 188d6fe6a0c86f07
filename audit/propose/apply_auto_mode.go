package propose

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

const planAgain = "Create the role first and plan again, or scan after the apply."

// putAutoMode follows a cluster's compute_config, which turns EKS Auto Mode on and off.
func (a *applier) putAutoMode(r *tfplan.Resource, cluster *eksCluster) {
	compute, plane := r.After.Block("compute_config"), &cluster.ControlPlane.Value
	if !cluster.ControlPlane.Found() || !r.Sets("compute_config") {
		return
	}
	if compute.Get("enabled").Unknown {
		a.doubt(r, cluster.arn, "may turn EKS Auto Mode on or off. It was judged as it is now.", "Write compute_config.enabled out.")
		return
	}
	was := plane.AutoModeConfig
	plane.AutoMode, plane.AutoModeConfig = compute.TextOf("enabled") == "true", snapshot.AutoModeConfig{}
	if !plane.AutoMode {
		return
	}
	clusterRole, _ := a.plannedRole(r, "role_arn")
	nodeRole := cmp.Or(a.roleARN(compute.TextOf("node_role_arn")), compute.TextOf("node_role_arn"))
	plane.AutoModeConfig = snapshot.AutoModeConfig{ClusterRole: clusterRole, BuiltInPools: compute.Get("node_pools").Texts(), NodeRole: nodeRole}
	if compute.Get("node_role_arn").Unknown && len(plane.AutoModeConfig.BuiltInPools) > 0 {
		a.doubt(r, cluster.arn, "gives EKS Auto Mode a node role that is known only after apply, and was not judged.", planAgain)
	}

	// A region's resources are unread until some cluster there has Auto Mode, so there are none.
	if resources := &a.account.Regions[cluster.region].AutoMode; !resources.Nodes.Tried() && was.ClusterRole == "" {
		resources.Nodes, resources.LaunchTemplates = snapshot.Have([]snapshot.Instance{}), snapshot.Have([]snapshot.LaunchTemplate{})
	}
	// EKS makes the entry of the built-in pools' role.
	if nodeRole != "" && nodeRole != was.NodeRole && !cluster.AccessEntries[nodeRole].Found() {
		wanted := karpenter.AutoModeRolesOf(cluster.name)
		snapshot.Put(&cluster.AccessEntries, nodeRole, snapshot.Have(wanted.NodeEntryType))
		snapshot.Put(&cluster.AccessPolicies, nodeRole, snapshot.Have([]string{wanted.NodeAccessPolicy}))
	}
}

func (a *applier) destroyAccessPolicy(r *tfplan.Resource) {
	if cluster := a.cluster(r, r.Before.TextOf("cluster_name")); cluster != nil {
		setAccessPolicy(cluster, a.roleARN(r.Before.TextOf("principal_arn")), r.Before.TextOf("policy_arn"), false)
	}
}

func (a *applier) putAccessPolicy(r *tfplan.Resource) {
	cluster := a.plannedCluster(r)
	if cluster == nil || !cluster.ControlPlane.Value.AutoMode {
		return
	}
	role, known := a.plannedRole(r, "principal_arn")
	policy, scope := r.After.Get("policy_arn"), r.After.Block("access_scope").Get("type")
	switch {
	case known && !policy.Unknown && !scope.Unknown:
		setAccessPolicy(cluster, role, policy.Text, scope.Text == "cluster")
	case policy.Unknown || iam.NameOf(policy.Text) == karpenter.AutoModeRolesOf(cluster.name).NodeAccessPolicy:
		a.doubt(r, cmp.Or(role, cluster.arn), "may let a node role of EKS Auto Mode join, which is known only after apply.", planAgain)
	}
}

// setAccessPolicy leaves a list that was not read as it is.
func setAccessPolicy(cluster *eksCluster, role, policyARN string, has bool) {
	held, name := cluster.AccessPolicies[role], iam.NameOf(policyARN)
	if !held.Found() {
		return
	}
	held.Value = lists.Filter(held.Value, func(other string) bool { return other != name })
	if has {
		held.Value = append(slices.Clip(held.Value), name)
	}
	cluster.AccessPolicies[role] = held
}
