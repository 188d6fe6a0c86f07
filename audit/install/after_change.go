package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A proposal may break the very link by which a controller or a queue is found.
// The running Karpenter goes on using them, so they are taken from the account as
// it was before, and the rules judge what is left of them.

func (a *resolution) resolveBefore() {
	before, settings := a.settings.Change.Before, a.settings
	if before == nil {
		return
	}
	settings.Change = nil
	a.before = a.newResolution(before, settings)
	a.before.planning = a.planning
	a.before.run()
}

// formerInstall returns the cluster's install before the change, or an empty one.
func (a *resolution) formerInstall(c *cluster) *Install {
	if a.before != nil {
		if in := a.before.result.Counterpart(c.install); in != nil {
			return in
		}
	}
	return new(Install)
}

// controllerAfterChange returns a candidate without a role if the pod's new role
// is known only after apply.
func (a *resolution) controllerAfterChange(c *cluster) *candidate {
	former := a.formerInstall(c)
	a.keepControllerGaps(c)
	k := &candidate{role: a.renamed(former.Controller.Value), source: former.Controller.Source}
	k.host, _ = lists.Find(a.clusters, func(other *cluster) bool {
		return other.install.Region == former.Host.Value.Region && other.install.Name == former.Host.Value.Name
	})
	if k.host == nil {
		return k
	}
	associations := k.host.eks.held.Associations

	if was := former.Associations[former.Controller.Value]; was.Found() {
		k.serviceAccount = was.Value.Subject()
		if now := associations[string(k.serviceAccount)]; now.State != snapshot.Absent {
			if role := now.Value.ActingRole(); role != was.Value.ActingRole() {
				k.role, k.source = role, FromPodIdentity
			}
			return k
		}
	}
	// An association comes before IRSA.
	for _, name := range lists.Keys(associations) {
		pod := candidate{role: associations[name].Value.ActingRole(), source: FromPodIdentity, serviceAccount: snapshot.ServiceAccount(name), host: k.host}
		if a.isNewAssociation(pod) && a.takesOver(c, pod) {
			if pod.role == "" {
				return &pod
			}
			return a.followAssumeRole(c, &pod)
		}
	}
	successors := lists.Filter(c.search.linked, func(other candidate) bool { return !a.matchesOnlyByNameSuffix(c, other) })
	if a.role(k.role).State == snapshot.Absent && len(successors) > 0 {
		return a.chooseAmong(c, successors)
	}
	return k
}

func (a *resolution) isNewAssociation(pod candidate) bool {
	host := pod.host.install
	was := a.before.eks(host.Region, host.Name).held
	return !slices.Contains(was.ServiceAccounts.Value, pod.serviceAccount) &&
		slices.Contains(pod.host.eks.held.ServiceAccounts.Value, pod.serviceAccount)
}

// takesOver reports whether a new association is for Karpenter's own pod.
func (a *resolution) takesOver(c *cluster, pod candidate) bool {
	former := a.formerInstall(c)
	switch {
	case slices.Contains(former.ServiceAccounts, pod.serviceAccount):
		return true
	case pod.serviceAccount.Name() == karpenter.DefaultServiceAccount && pod.host == c:
		return true
	}
	linked := slices.ContainsFunc(c.search.linked, func(k candidate) bool { return k.role == pod.role && k.serviceAccount == pod.serviceAccount })
	return linked && !a.matchesOnlyByNameSuffix(c, pod)
}

// keepControllerGaps carries over the doubts about who the controller was.
func (a *resolution) keepControllerGaps(c *cluster) {
	a.result.Gaps = append(a.result.Gaps, lists.Filter(a.before.result.Gaps, func(g gap.Gap) bool {
		return g.Region == c.install.Region && g.Cluster == c.install.Name && slices.Contains(g.Affects, gap.Controller)
	})...)
}

// formerQueueName returns the name that the install's queue has after the change,
// or "" if it had none.
func (a *resolution) formerQueueName(c *cluster) string {
	arn, _ := iam.ParseARN(a.renamed(a.formerInstall(c).Queue.Value.ARN))
	return arn.Resource
}

// keepsQueue is false if the change removes the queue along with the grants on
// it, which turns interruption handling off.
func (a *resolution) keepsQueue(c *cluster, grants roleGrants) bool {
	name := a.formerQueueName(c)
	if name == "" {
		return false
	}
	hadGrants := len(a.before.grantsOf(a.formerInstall(c).Controller.Value).queues) > 0
	losesGrants := hadGrants && grants.complete && len(grants.queues) == 0
	return mayExist(a.queue(c.install.Region, name)) || !losesGrants
}

// queueWasUnread matters for format 1, which does not hold the reads that failed.
func (a *resolution) queueWasUnread(c *cluster) bool {
	return c.saved != nil && c.saved.QueueName.State == snapshot.Unread
}

// keepNodeRoles stands in for a role that the change takes out of its profiles by deleting
// it. The node classes go on naming it, or are meant to name its successor.
func (a *resolution) keepNodeRoles(c *cluster) {
	in := c.install
	for _, old := range a.formerInstall(c).PassedRoles {
		deleted := a.role(old).State == snapshot.Absent || slices.Contains(a.settings.Change.Recreated, old)
		if deleted && a.profileWentFrom(old, "") {
			in.PassedRoles = lists.Set(append(slices.Clone(in.PassedRoles), a.renamed(old)))
			in.NodeRoles.Value = lists.Set(append(slices.Clone(in.NodeRoles.Value), a.renamed(old)))
		}
	}
	if in.NodeRoles.State == snapshot.Absent && len(in.NodeRoles.Value) > 0 {
		in.NodeRoles.State = snapshot.Found
	}
}

// profileWentFrom reports whether the change puts a role, or none, in a profile that held old.
func (a *resolution) profileWentFrom(old, role string) bool {
	for arn, was := range a.before.account.Profiles {
		if now := a.account.Profiles[arn]; was.Value.Role == old && now.Found() && now.Value.Role == role {
			return true
		}
	}
	return false
}

// hasUnknownTrust reports whether the change creates a role whose trust policy is known only
// after apply, as it is for IRSA in a new cluster.
func (a *resolution) hasUnknownTrust(role *listedRole) bool {
	return role.trustDocument == "" && slices.Contains(a.settings.Change.NewRoles, role.arn)
}
