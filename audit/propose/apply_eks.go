package propose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// eksCluster is what was read of a cluster, with where it is.
type eksCluster struct {
	*snapshot.EKSCluster
	region, name, arn string
}

func clusterARN(account *snapshot.Account, region, name string) string {
	return account.ARN("eks", region, "cluster/"+name)
}

// cluster returns the EKS cluster of that name in r's region, or nil if none was read.
func (a *applier) cluster(r *tfplan.Resource, name string) *eksCluster {
	var found *eksCluster
	wanted := a.regionOf(r)
	for region, observed := range a.account.Regions {
		if observed.EKS[name] == nil || (wanted != "" && region != wanted) {
			continue
		}
		if found != nil {
			a.err = fmt.Errorf("the plan does not show which region's cluster %s is meant by %s; scan one with --region", name, r.Address)
		}
		found = &eksCluster{observed.EKS[name], region, name, clusterARN(a.account, region, name)}
	}
	return found
}

// plannedCluster returns the cluster that r belongs to after apply, or nil.
func (a *applier) plannedCluster(r *tfplan.Resource) *eksCluster {
	name, known := a.nameIn(r, "cluster_name", tfplan.Cluster)
	if known {
		return a.cluster(r, name)
	}
	principal, _ := a.plannedRole(r, "principal_arn")
	role, _ := a.plannedRole(r, "role_arn")
	cluster, subject := a.cluster(r, r.Before.TextOf("cluster_name")), cmp.Or(principal, role)
	if cluster != nil {
		subject = cmp.Or(subject, cluster.arn)
	}
	if subject != "" {
		a.doubt(r, subject, "is for a cluster whose name is known only after apply. It was judged as staying where it is, if anywhere.",
			"Write the cluster's name out, or refer to the aws_eks_cluster directly.")
	}
	a.pendingWarnings = nil
	return cluster
}

// plannedRole returns the role that an attribute names, with its path if that is known.
func (a *applier) plannedRole(r *tfplan.Resource, attribute string) (string, bool) {
	arn, known := a.arnIn(r, attribute, tfplan.Role)
	return cmp.Or(a.roleARN(arn), arn), known
}

func (a *applier) destroyCluster(r *tfplan.Resource) {
	if cluster := a.cluster(r, r.Before.TextOf("name")); cluster != nil {
		cluster.ControlPlane = snapshot.Missing[snapshot.ControlPlane]()
		if len(a.nodesOf(cluster)) > 0 {
			a.doubt(r, cluster.arn, "is destroyed while Karpenter's nodes run. Unless they are removed first, nothing will terminate them.",
				"Delete the node pools, and wait for their nodes to go, before the apply.")
		}
	}
}

// nodesOf returns the nodes that Karpenter has launched in a cluster.
func (a *applier) nodesOf(cluster *eksCluster) []snapshot.Instance {
	region := a.account.Regions[cluster.region]
	saved, _ := lists.Find(region.Format1Clusters, func(c snapshot.Format1Conclusions) bool { return c.Name == cluster.name })
	own := lists.Filter(region.Nodes.Value, func(node snapshot.Instance) bool { return karpenter.ClusterOf(node.Tags) == cluster.name })
	return slices.Concat(saved.Nodes.Value, own)
}

// roleOf returns the role that an instance has before the apply, or "".
func (a *applier) roleOf(instance snapshot.Instance) string {
	if role := a.live.Profiles[instance.Profile].Value.Role; role != "" {
		return role
	}
	listed, _ := lists.Find(a.live.ProfileList.Value, func(p snapshot.ListedProfile) bool { return p.ARN == instance.Profile })
	return listed.Role
}

func (a *applier) putCluster(r *tfplan.Resource) {
	cluster := a.cluster(r, r.After.TextOf("name"))
	if cluster == nil {
		return
	}
	controlPlane := &cluster.ControlPlane
	mode := r.After.Block("access_config").Get("authentication_mode")
	switch {
	case r.Creates && !r.Destroys: // addClusters has made it
	case r.Creates:
		*controlPlane = snapshot.Unknown[snapshot.ControlPlane]()
		cluster.markAssociationsUnknown()
		a.warnUnknown(r, "the new control plane")
	case mode.Unknown && r.Sets("access_config"):
		markUnknown(controlPlane)
		a.warnUnknown(r, "authentication_mode")
	case mode.Text != "" && r.Changes("access_config") && controlPlane.Found():
		if controlPlane.Value.AuthenticationMode == snapshot.ConfigMapMode && mode.Text != snapshot.ConfigMapMode {
			a.startAccessEntries(cluster)
		}
		controlPlane.Value.AuthenticationMode = mode.Text
	}
	a.putAutoMode(r, cluster)
	a.attachWarningsTo(cluster.arn)
}

// startAccessEntries turns access entries on. The cluster had none, and EKS
// makes them only for the roles of managed node groups.
func (a *applier) startAccessEntries(cluster *eksCluster) {
	for role := range a.account.Roles {
		snapshot.Put(&cluster.AccessEntries, role, snapshot.Missing[string]())
	}
	region := a.live.Regions[cluster.region]
	members := lists.Filter(region.NodeGroups.Value, func(member snapshot.Instance) bool {
		return cmp.Or(member.Tags[karpenter.NodeGroupClusterTag], karpenter.ClusterOf(member.Tags)) == cluster.name
	})
	saved, _ := lists.Find(region.Format1Clusters, func(c snapshot.Format1Conclusions) bool { return c.Name == cluster.name })
	for _, member := range slices.Concat(members, saved.NodeGroups) {
		if role := a.roleOf(member); role != "" {
			snapshot.Put(&cluster.AccessEntries, role, snapshot.Unknown[string]())
		}
	}
}

// removeAccessEntries leaves a role with no entry in any cluster.
func (a *applier) removeAccessEntries(role string) {
	for _, region := range a.account.Regions {
		for _, cluster := range region.EKS {
			snapshot.Put(&cluster.AccessEntries, role, snapshot.Missing[string]())
		}
	}
}

func (a *applier) destroyAccessEntry(r *tfplan.Resource) {
	if cluster := a.cluster(r, r.Before.TextOf("cluster_name")); cluster != nil {
		role := r.Before.TextOf("principal_arn")
		snapshot.Put(&cluster.AccessEntries, cmp.Or(a.roleARN(role), role), snapshot.Missing[string]())
	}
}

func (a *applier) putAccessEntry(r *tfplan.Resource) {
	cluster := a.plannedCluster(r)
	if cluster == nil || !r.Changes("type") {
		return
	}
	kind := r.After.Get("type")
	role, known := a.plannedRole(r, "principal_arn")
	if known {
		entry := snapshot.Have(cmp.Or(kind.Text, "STANDARD"))
		if kind.Unknown && r.Sets("type") {
			entry = snapshot.Unknown[string]()
			a.warnUnknown(r, "type")
		}
		snapshot.Put(&cluster.AccessEntries, role, entry)
		if r.Creates && cluster.ControlPlane.Value.AutoMode {
			snapshot.Put(&cluster.AccessPolicies, role, snapshot.Have([]string{}))
		}
		a.attachWarningsTo(accessEntrySubject(cluster.arn, role))
		return
	}
	// It may be for any role that has none. A standard entry admits no node.
	for _, other := range lists.Keys(cluster.AccessEntries) {
		if !cluster.AccessEntries[other].Found() && kind.Text != "STANDARD" {
			cluster.AccessEntries[other] = snapshot.Unknown[string]()
			a.attachWarningsTo(accessEntrySubject(cluster.arn, other))
		}
	}
}

func serviceAccountIn(attributes tfplan.Value) snapshot.Association {
	return snapshot.Association{Namespace: attributes.TextOf("namespace"), ServiceAccount: attributes.TextOf("service_account")}
}

func (a *applier) destroyAssociation(r *tfplan.Resource) {
	if cluster := a.cluster(r, r.Before.TextOf("cluster_name")); cluster != nil {
		cluster.dissociate(serviceAccountIn(r.Before).Subject())
	}
}

func (c *eksCluster) dissociate(serviceAccount snapshot.ServiceAccount) {
	c.ServiceAccounts.Value = without(c.ServiceAccounts.Value, func(other snapshot.ServiceAccount) bool { return other == serviceAccount })
	snapshot.Put(&c.Associations, string(serviceAccount), snapshot.Missing[snapshot.Association]())
}

// markAssociationsUnknown keeps the role that each association names.
func (c *eksCluster) markAssociationsUnknown() {
	markUnknown(&c.ServiceAccounts)
	for serviceAccount, association := range c.Associations {
		if association.Found() {
			markUnknown(&association)
			c.Associations[serviceAccount] = association
		}
	}
}

func (a *applier) putAssociation(r *tfplan.Resource) {
	cluster := a.plannedCluster(r)
	if cluster == nil {
		return
	}
	association := serviceAccountIn(r.After)
	if association.Namespace == "" || association.ServiceAccount == "" {
		markUnknown(&cluster.ServiceAccounts)
		a.warnUnknown(r, "the service account")
		a.attachWarningsTo(cluster.arn)
		return
	}
	role, roleKnown := a.plannedRole(r, "role_arn")
	target, targetKnown := a.plannedRole(r, "target_role_arn")
	if roleKnown && targetKnown {
		association.Role, association.TargetRole = role, target
	}
	association.DisableSessionTags = r.After.TextOf("disable_session_tags") == "true"
	association.SessionPolicy = a.document(r, "policy")
	a.attachAssumptionsTo(association.ActingRole())
	a.associate(cluster, association)
}

// associate stores an association, as unknown if a warning is pending.
func (a *applier) associate(cluster *eksCluster, association snapshot.Association) {
	serviceAccount, role := association.Subject(), association.ActingRole()
	lookup := snapshot.Have(association)
	if len(a.pendingWarnings) > 0 {
		markUnknown(&lookup)
		a.attachWarningsTo(associationSubject(cluster.arn, serviceAccount))
	}
	cluster.ServiceAccounts.Value = lists.Set(append(slices.Clone(cluster.ServiceAccounts.Value), serviceAccount))
	snapshot.Put(&cluster.Associations, string(serviceAccount), lookup)

	was := cmp.Or(a.live.Regions[cluster.region].EKS[cluster.name], new(snapshot.EKSCluster)).Associations[string(serviceAccount)]
	if role != "" && role != was.Value.ActingRole() {
		a.change.NewlyAssociated = append(a.change.NewlyAssociated, role)
	}
}

func (a *applier) destroyAddon(r *tfplan.Resource) {
	cluster, name := a.cluster(r, r.Before.TextOf("cluster_name")), r.Before.TextOf("addon_name")
	if cluster == nil || name != snapshot.CNIAddon {
		return
	}
	snapshot.Put(&cluster.Addons, name, snapshot.Missing[snapshot.Addon]())
	if removesAddon(r) && len(a.nodesOf(cluster)) > 0 {
		a.doubt(r, cluster.arn, "removes the VPC CNI from running nodes. Unless another CNI is installed, new pods get no network.",
			"Set preserve = true and apply that first, or waive this finding if another CNI takes over.")
	}
	if removesAddon(r) && hasAssociation(r.Before) {
		cluster.dissociate(snapshot.CNIServiceAccount)
	}
}

// removesAddon reports whether the add-on's pods go with it.
func removesAddon(r *tfplan.Resource) bool {
	return r.Destroys && !r.Creates && r.Before.TextOf("preserve") != "true"
}

func hasAssociation(addon tfplan.Value) bool {
	return len(addon.Get("pod_identity_association").Items) > 0
}

func (a *applier) putAddon(r *tfplan.Resource) {
	name := r.After.TextOf("addon_name")
	if name != snapshot.CNIAddon && name != snapshot.AgentAddon {
		return
	}
	cluster := a.plannedCluster(r)
	if cluster == nil {
		return
	}
	if name == snapshot.AgentAddon {
		snapshot.Put(&cluster.Addons, name, snapshot.Have(snapshot.Addon{}))
		return
	}
	addon := cluster.Addons[name]
	if r.Changes("service_account_role_arn") {
		role, known := a.plannedRole(r, "service_account_role_arn")
		addon.Value.Role = role
		addon = snapshot.Have(addon.Value)
		if !known {
			addon = snapshot.Unknown[snapshot.Addon]()
		}
		a.attachWarningsTo(cluster.arn)
		a.pendingWarnings = nil
	}
	if r.Changes("addon_version") {
		addon.Value.Version = cmp.Or(r.After.TextOf("addon_version"), addon.Value.Version)
	}
	if r.Changes("configuration_values") {
		addon.Value.NoSubnetDiscovery = snapshot.TurnsOffSubnetDiscovery(r.After.TextOf("configuration_values"))
	}
	if addon.Tried() {
		snapshot.Put(&cluster.Addons, name, addon)
	}
	if r.Changes("pod_identity_association") {
		a.putAddonAssociation(r, cluster)
	}
}

// putAddonAssociation applies the association that the VPC CNI's add-on owns.
func (a *applier) putAddonAssociation(r *tfplan.Resource, cluster *eksCluster) {
	cni := snapshot.CNIServiceAccount
	role := r.After.Block("pod_identity_association").Get("role_arn")
	association := snapshot.Association{Namespace: cni.Namespace(), ServiceAccount: cni.Name(), Role: role.Text}
	if role.Unknown {
		sources, single := a.plan.TraceInBlock(r, "pod_identity_association", "role_arn", tfplan.Role).Exactly(1)
		if single {
			association.Role = a.arn(sources[0].Resource)
		} else {
			a.warnUnknown(r, "pod_identity_association")
		}
	}
	// An add-on that never had an association says nothing of one made in another way.
	if role.Unknown || role.Text != "" {
		a.associate(cluster, association)
	} else if hasAssociation(r.Before) {
		cluster.dissociate(cni)
	}
}
