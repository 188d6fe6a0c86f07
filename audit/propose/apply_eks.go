package propose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// cluster returns the audited EKS cluster of that name in r's region, or nil.
func (a *applier) cluster(r *tfplan.Resource, name string) *snapshot.Cluster {
	var found *snapshot.Cluster
	region := a.regionOf(r)
	for _, cluster := range a.account.Clusters {
		if name == "" || cluster.Name != name || (region != "" && cluster.Region != region) {
			continue
		}
		if found != nil {
			a.err = fmt.Errorf("the plan does not show which region's cluster %s is meant by %s; scan one with --region", cluster.Name, r.Address)
		}
		found = cluster
	}
	return found
}

// plannedCluster returns the cluster that r belongs to after apply, or nil.
func (a *applier) plannedCluster(r *tfplan.Resource) *snapshot.Cluster {
	name, known := a.nameIn(r, "cluster_name", tfplan.Cluster)
	if !known {
		// A name that is merely looked up late is most likely what it was.
		name = r.Before.TextOf("cluster_name")
		a.attachWarningsTo("")
	}
	return a.cluster(r, name)
}

// plannedRole returns the role that an attribute names, by its key in the
// account's roles if it has one.
func (a *applier) plannedRole(r *tfplan.Resource, attribute string) (string, bool) {
	arn, known := a.arnIn(r, attribute, tfplan.Role)
	return cmp.Or(a.roleARN(arn), arn), known
}

func (a *applier) destroyCluster(r *tfplan.Resource) {
	if cluster := a.cluster(r, r.Before.TextOf("name")); cluster != nil {
		cluster.EKS = snapshot.Missing[snapshot.EKS]()
		a.warn("%s: the plan destroys cluster %s.", r.Address, cluster.Name)
	}
}

func (a *applier) putCluster(r *tfplan.Resource) {
	cluster := a.cluster(r, r.After.TextOf("name"))
	if cluster == nil {
		return
	}
	eks := &cluster.EKS.Value
	mode := r.After.Block("access_config").Get("authentication_mode")
	switch {
	case r.Creates:
		cluster.EKS = snapshot.Lookup[snapshot.EKS]{}
		a.warnUnknown(r, "the new control plane")
	case mode.Unknown && r.Sets("access_config"):
		cluster.EKS.State = snapshot.Unread
		a.warnUnknown(r, "authentication_mode")
	case mode.Text != "" && r.Changes("access_config") && cluster.EKS.Found():
		if eks.AuthenticationMode == "CONFIG_MAP" && mode.Text != "CONFIG_MAP" {
			a.startAccessEntries(cluster)
		}
		eks.AuthenticationMode = mode.Text
	}
	a.attachWarningsTo("")
}

// startAccessEntries turns access entries on. The cluster had none, and EKS
// makes them only for the roles of managed node groups.
func (a *applier) startAccessEntries(cluster *snapshot.Cluster) {
	for _, role := range cluster.NodeRoles.Value {
		entry := snapshot.Missing[string]()
		if slices.ContainsFunc(cluster.NodeGroups, func(i snapshot.Instance) bool { return a.live.Profiles[i.Profile].Value.Role == role }) {
			entry = snapshot.Lookup[string]{}
		}
		set(&cluster.EKS.Value.AccessEntries, role, entry)
	}
}

func (a *applier) destroyAccessEntry(r *tfplan.Resource) {
	cluster, role := a.cluster(r, r.Before.TextOf("cluster_name")), a.roleARN(r.Before.TextOf("principal_arn"))
	if cluster != nil && slices.Contains(cluster.NodeRoles.Value, role) {
		set(&cluster.EKS.Value.AccessEntries, role, snapshot.Missing[string]())
	}
}

func (a *applier) putAccessEntry(r *tfplan.Resource) {
	cluster := a.plannedCluster(r)
	if cluster == nil || !r.Changes("type") {
		return
	}
	entries, kind := &cluster.EKS.Value.AccessEntries, r.After.Get("type")
	role, known := a.plannedRole(r, "principal_arn")
	for _, nodeRole := range cluster.NodeRoles.Value {
		nodeRole = cmp.Or(a.renamed[nodeRole], nodeRole)
		switch {
		case known && role == nodeRole:
			entry := snapshot.Have(cmp.Or(kind.Text, "STANDARD"))
			if kind.Unknown && r.Sets("type") {
				entry = snapshot.Lookup[string]{}
				a.warnUnknown(r, "type")
			}
			set(entries, role, entry)
			a.attachWarningsTo(role)
		case !known && !(*entries)[nodeRole].Found() && kind.Text != "STANDARD":
			set(entries, nodeRole, snapshot.Lookup[string]{})
			a.attachWarningsTo(nodeRole)
		}
	}
}

func sameServiceAccount(wanted snapshot.Association) func(snapshot.Association) bool {
	return func(other snapshot.Association) bool {
		return other.Namespace == wanted.Namespace && other.ServiceAccount == wanted.ServiceAccount
	}
}

// cniServiceAccount is the service account of the VPC CNI.
var cniServiceAccount = snapshot.Association{Namespace: "kube-system", ServiceAccount: "aws-node"}

func serviceAccountIn(attributes tfplan.Value) snapshot.Association {
	return snapshot.Association{Namespace: attributes.TextOf("namespace"), ServiceAccount: attributes.TextOf("service_account")}
}

func (a *applier) destroyAssociation(r *tfplan.Resource) {
	cluster := a.cluster(r, r.Before.TextOf("cluster_name"))
	if cluster == nil {
		return
	}
	old, associations := serviceAccountIn(r.Before), &cluster.EKS.Value.Associations
	associations.Value = without(associations.Value, sameServiceAccount(old))
	if sameServiceAccount(cniServiceAccount)(old) && cluster.CNIRole.Value == cmp.Or(r.Before.TextOf("target_role_arn"), r.Before.TextOf("role_arn")) {
		cluster.CNIRole = snapshot.Missing[string]()
	}
}

func (a *applier) putAssociation(r *tfplan.Resource) {
	cluster := a.plannedCluster(r)
	if cluster == nil {
		return
	}
	association := serviceAccountIn(r.After)
	var roleKnown, targetKnown bool
	association.Role, roleKnown = a.plannedRole(r, "role_arn")
	association.TargetRole, targetKnown = a.plannedRole(r, "target_role_arn")
	association.DisableSessionTags = r.After.TextOf("disable_session_tags") == "true"
	association.SessionPolicy = a.document(r, "policy")
	if association.Namespace == "" || association.ServiceAccount == "" {
		a.warnUnknown(r, "the service account")
	}

	isController := a.servesController(cluster, association)
	known := roleKnown && targetKnown
	switch {
	case sameServiceAccount(cniServiceAccount)(association):
		cluster.CNIRole, cluster.CNIRoleByTrust = optional(association.ActingRole(), known), false
	case isController && known:
		if cluster.Controller.Value.Role != association.ActingRole() || cluster.Controller.Value.FoundBy != snapshot.ByFlag {
			cluster.Controller = snapshot.Have(snapshot.Controller{Role: association.ActingRole(), FoundBy: snapshot.ByPodIdentity})
		}
	case isController:
		cluster.Controller = snapshot.Lookup[snapshot.Controller]{}
	default:
		return
	}

	associations := &cluster.EKS.Value.Associations
	associations.Value = upsert(associations.Value, association, sameServiceAccount(association))
	if len(a.pendingWarnings) > 0 {
		associations.Value = without(associations.Value, sameServiceAccount(association))
		associations.State = snapshot.Unread
		a.attachWarningsTo("")
	}
}

// servesController reports whether an association is the one that Karpenter
// will run with: it gives the controller's role, or is for its service account.
func (a *applier) servesController(cluster *snapshot.Cluster, association snapshot.Association) bool {
	controller := cluster.Controller.Value.Role
	if role := association.ActingRole(); role != "" && (role == controller || role == a.renamed[controller]) {
		return true
	}
	givesController := func(other snapshot.Association) bool { return other.ActingRole() == controller }
	live := a.live.Clusters[slices.Index(a.account.Clusters, cluster)].EKS.Value.Associations.Value
	if i := slices.IndexFunc(live, sameServiceAccount(association)); i >= 0 && givesController(live[i]) {
		return true
	}
	// The service account is named after the Helm release, with the chart's name added.
	return strings.HasSuffix(association.ServiceAccount, "karpenter") &&
		!slices.ContainsFunc(cluster.EKS.Value.Associations.Value, givesController)
}

func (a *applier) destroyAddon(r *tfplan.Resource) {
	cluster, name := a.cluster(r, r.Before.TextOf("cluster_name")), r.Before.TextOf("addon_name")
	if cluster == nil {
		return
	}
	eks := &cluster.EKS.Value
	switch {
	case name == "vpc-cni":
		eks.CNIAddon = snapshot.Absent
	case name == "eks-pod-identity-agent" && !r.Creates && r.Before.TextOf("preserve") != "true" && len(eks.Associations.Value) > 0:
		// The agent may be installed in another way, which cannot be seen.
		eks.Associations = snapshot.Lookup[[]snapshot.Association]{}
		a.warn("%s: the plan removes the Pod Identity agent of %s. Without one, no association gives credentials.", r.Address, cluster.Name)
	}
}

func (a *applier) putAddon(r *tfplan.Resource) {
	if r.After.TextOf("addon_name") != "vpc-cni" {
		return
	}
	cluster := a.plannedCluster(r)
	if cluster == nil {
		return
	}
	cluster.EKS.Value.CNIAddon = snapshot.Found
	if !r.Changes("service_account_role_arn") && !r.Changes("pod_identity_association") {
		return
	}
	role, known := a.plannedRole(r, "service_account_role_arn")
	if block := r.After.Block("pod_identity_association"); block.Get("role_arn").Unknown {
		sources, single := a.plan.TraceInBlock(r, "pod_identity_association", "role_arn", tfplan.Role).Exactly(1)
		if known = single; known {
			role = a.arn(sources[0].Resource)
		} else {
			a.warnUnknown(r, "pod_identity_association")
		}
	} else if block.TextOf("role_arn") != "" {
		role, known = block.TextOf("role_arn"), true
	}
	// An add-on that never had a role says nothing of one given in another way.
	hadRole := r.Before.TextOf("service_account_role_arn") != "" || len(r.Before.Get("pod_identity_association").Items) > 0
	if role != "" || !known || hadRole {
		cluster.CNIRole, cluster.CNIRoleByTrust = optional(role, known), false
		a.attachWarningsTo("")
	}
}
