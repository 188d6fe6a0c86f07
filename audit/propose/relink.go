package propose

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// rolesOf returns the ARNs of a cluster's roles, and of those that its pods chain through.
func rolesOf(cluster *snapshot.Cluster) []string {
	roles := cluster.RoleARNs()
	for _, association := range cluster.EKS.Value.Associations.Value {
		roles = append(roles, association.Role)
	}
	return without(roles, is(""))
}

// relinkRoles points each cluster at the roles that take the place of its own.
func (a *applier) relinkRoles() {
	for i, cluster := range a.account.Clusters {
		a.findIRSARoles(cluster)
		a.followRename(&cluster.Controller.Value.Role, "the service account")
		a.followRename(&cluster.CNIRole.Value, "the service account")
		a.relinkNodeRoles(cluster)
		a.checkProfiles(cluster)
		a.checkServiceAccounts(a.live.Clusters[i], cluster)

		for _, arn := range rolesOf(cluster) {
			if _, read := a.account.Roles[arn]; !read && !slices.Contains(rolesOf(a.live.Clusters[i]), arn) {
				a.warn("The plan gives cluster %s the existing role %s, which was not read.", cluster.Name, arn)
			}
		}
	}
	for arn, profile := range a.account.Profiles {
		if successor := a.renamed[profile.Value.Role]; successor != "" {
			profile.Value.Role = successor
			a.account.Profiles[arn] = profile
		}
	}
}

func (a *applier) relinkNodeRoles(cluster *snapshot.Cluster) {
	roles := &cluster.NodeRoles
	roles.Value = slices.Clone(roles.Value)
	for i := range roles.Value {
		a.followRename(&roles.Value[i], "the EC2NodeClass")
	}
	for _, arn := range slices.Clone(roles.Value) {
		r, isNew := a.created[arn]
		if !isNew {
			continue
		}
		if _, hasEntry := cluster.EKS.Value.AccessEntries[arn]; !hasEntry && cluster.EKS.Found() {
			set(&cluster.EKS.Value.AccessEntries, arn, snapshot.Missing[string]())
		}
		if !r.HasKnownName() {
			// Whether it may be passed depends on its name.
			roles.Value, roles.State = without(roles.Value, is(arn)), snapshot.Unread
			a.pendingWarnings = nil
			a.warnUnknown(r, "name")
			a.attachWarningsTo("")
		}
	}
	if len(a.renamed) > 0 {
		roles.Value = lists.Set(roles.Value)
	}
}

// checkProfiles marks the node roles unread if the plan takes a running node's away.
func (a *applier) checkProfiles(cluster *snapshot.Cluster) {
	for _, node := range cluster.Nodes.Value {
		profile := a.account.Profiles[node.Profile]
		if a.live.Profiles[node.Profile].Value.Role != "" && profile.Value.Role == "" && profile.State != snapshot.Unread {
			cluster.NodeRoles.State = snapshot.Unread
			a.warn("The plan destroys or empties %s. Running nodes of %s use it, and would lose their credentials.", node.Profile, cluster.Name)
			return
		}
	}
}

// checkServiceAccounts tells of those that lose the controller's role to others.
// Which one Karpenter runs as is out of sight.
func (a *applier) checkServiceAccounts(live, planned *snapshot.Cluster) {
	admitted := serviceAccountsOf(a.account, planned)
	lost := without(serviceAccountsOf(a.live, live), func(name string) bool { return slices.Contains(admitted, name) })
	if len(lost) > 0 && len(admitted) > 0 {
		a.warn("The plan gives the controller's role of %s to service account %s, and no longer to %s. Whether Karpenter follows was not checked.",
			planned.Name, joinNames(admitted), joinNames(lost))
	}
}

var subjectPattern = regexp.MustCompile(`"system:serviceaccount:([^"]+)"`)

// serviceAccountsOf returns those that the controller's role is given to, by
// association or by trust, each as NAMESPACE:NAME.
func serviceAccountsOf(account *snapshot.Account, cluster *snapshot.Cluster) []string {
	var names []string
	role := cluster.Controller.Value.Role
	for _, association := range cluster.EKS.Value.Associations.Value {
		if association.ActingRole() == role {
			names = append(names, association.Namespace+":"+association.ServiceAccount)
		}
	}
	for _, match := range subjectPattern.FindAllStringSubmatch(account.Roles[role].Value.Trust, -1) {
		names = append(names, match[1])
	}
	return names
}

// followRename replaces the ARN of a role or queue that the plan renames. What names
// it inside Kubernetes is out of sight, so the warning says what was assumed.
func (a *applier) followRename(arn *string, namedIn string) {
	if successor := a.renamed[*arn]; successor != "" {
		a.warn("The plan replaces %s with %s. Whether %s follows was not checked.", *arn, successor, namedIn)
		*arn = successor
	}
}

// findIRSARoles pairs new roles with a cluster by their trust policies, as
// collection would after apply. The controller's has to be gone first.
func (a *applier) findIRSARoles(cluster *snapshot.Cluster) {
	vacant := func(role string) bool {
		return a.account.Roles[role].State == snapshot.Absent && a.renamed[role] == ""
	}
	if old := cluster.Controller.Value.Role; vacant(old) {
		a.renamed[old] = a.newRoleTrusting(cluster, "karpenter")
	}
	if cluster.CNIRole.State == snapshot.Absent || vacant(cluster.CNIRole.Value) {
		if role := a.newRoleTrusting(cluster, "kube-system:aws-node"); role != "" {
			cluster.CNIRole, cluster.CNIRoleByTrust = snapshot.Have(role), true
			a.warn("The plan creates %s for aws-node. Whether the service account names it was not checked.", role)
		}
	}
}

// newRoleTrusting returns the only new role for a service account of the cluster
// whose name ends in suffix, or "".
func (a *applier) newRoleTrusting(cluster *snapshot.Cluster, suffix string) string {
	candidates := without(slices.Collect(maps.Keys(a.created)), func(arn string) bool {
		trust := a.account.Roles[arn].Value.Trust
		return !strings.Contains(trust, `"`+cluster.EKS.Value.Issuer+`:sub"`) || !strings.Contains(trust, suffix+`"`)
	})
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

// relinkQueues gives each cluster its interruption queue as the plan leaves it.
func (a *applier) relinkQueues() {
	for i, cluster := range a.account.Clusters {
		arn := cluster.Queue.Value.ARN
		a.followRename(&arn, "Karpenter's interruption queue setting")
		if arn == "" || a.queues[arn].Attributes.State == snapshot.Absent {
			grants, whole := identityText(a.account, cluster)
			granted, _ := identityText(a.live, a.live.Clusters[i])
			if named := a.newQueueIn(grants, cluster.Region); named != "" {
				arn = named
			} else if arn != "" && whole && namesQueue(granted, arn) && !namesQueue(grants, arn) {
				// Interruption handling is being turned off, grants and all.
				cluster.Queue, arn = snapshot.Missing[snapshot.Queue](), ""
			}
		}
		if arn == cluster.Queue.Value.ARN && arn != "" {
			cluster.Queue.Value = *a.queues[arn]
		} else if arn != "" {
			cluster.Queue = snapshot.Have(*a.queues[arn])
		}
	}
}

func (a *applier) newQueueIn(grants, region string) string {
	for _, arn := range lists.Keys(a.queues) {
		if a.created[arn] != nil && tfplan.Locate(arn).Region == region && namesQueue(grants, arn) {
			return arn
		}
	}
	return ""
}

// namesQueue goes by name alone: a grant may have wildcards for the rest.
func namesQueue(documents, arn string) bool {
	return strings.Contains(documents, arn[strings.LastIndexByte(arn, ':'):]+`"`)
}

// identityText joins the controller's identity policies, and reports whether
// all of them are known.
func identityText(account *snapshot.Account, cluster *snapshot.Cluster) (string, bool) {
	role := account.Roles[cluster.Controller.Value.Role].Value
	var documents []string
	for _, policy := range role.Inline.Value {
		documents = append(documents, policy.Document)
	}
	for _, arn := range role.Attached.Value {
		if policy := account.Policies[arn]; policy.State != snapshot.Absent {
			documents = append(documents, policy.Value.Document)
		}
	}
	return strings.Join(documents, "\n"), role.Inline.Found() && role.Attached.Found() && !slices.Contains(documents, "")
}
