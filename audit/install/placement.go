package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A placement is a controller that runs in one cluster, its host, under the name of
// another. That is by design in a hub, and otherwise a name conflict.
type placement struct {
	candidate
	namedAfter *cluster
	// byPolicyAlone says that nothing but its policy points to the other cluster.
	byPolicyAlone bool
}

// placeControllers moves each role that was found in a cluster to the cluster that
// it works for.
func (a *resolution) placeControllers() {
	var placements, leaving []placement
	for _, host := range lists.Filter(a.clusters, func(c *cluster) bool { return !c.waiting && !c.search.placedByKubernetes }) {
		for _, k := range lists.Filter(host.search.linked, func(k candidate) bool { return k.host != nil }) {
			elsewhere := a.placementsOf(k)
			placements = append(placements, elsewhere...)
			if !a.servesHost(k) {
				leaving = append(leaving, elsewhere...)
			}
		}
	}
	for _, p := range leaving {
		hostSearch := &p.host.search
		hostSearch.linked = lists.Filter(hostSearch.linked, func(k candidate) bool { return k.role != p.role })
		hostSearch.matchedByNameOnly = nil
	}
	for _, p := range placements {
		if a.isMisnamed(p) {
			a.recordNameConflict(p)
		} else {
			p.namedAfter.search.linked = append(p.namedAfter.search.linked, p.candidate)
		}
	}
}

// placementsOf returns the clusters, besides its host, under whose names a pod's
// role works. The first of three signs that points anywhere decides.
func (a *resolution) placementsOf(k candidate) []placement {
	others := lists.Filter(a.clusters, func(c *cluster) bool { return c != k.host })
	where := func(byPolicyAlone bool, sign func(*cluster) bool) []placement {
		return lists.Map(lists.Filter(others, sign), func(c *cluster) placement { return placement{k, c, byPolicyAlone} })
	}

	// 1. Nodes with another cluster's name are in the host.
	if placed := where(false, func(c *cluster) bool { return a.launchedIntoHost(k, c) }); len(placed) > 0 {
		return placed
	}
	// One pod works for one cluster, so a role that serves its host needs a second
	// service account to serve another. Two clusters that each give it to a pod share it.
	if a.servesHost(k) && !k.hasSeveralServiceAccounts() {
		return nil
	}
	others = lists.Filter(others, func(c *cluster) bool { return !c.hosts(k.role) })

	// 2. The user names it for another cluster, or it made that one's launch templates.
	// The old templates of a deleted cluster show only who used to work for it.
	if placed := where(false, func(c *cluster) bool {
		exists := c.install.EKS.State != snapshot.Absent || a.madeRecentTemplate(c, k.role)
		return c.isFlagged(k.role) || (a.madeTemplate(c, k.role) && exists)
	}); len(placed) > 0 {
		return placed
	}

	// 3. Its policy is written for another cluster.
	return where(true, func(c *cluster) bool { return a.policyPlaces(k, c) })
}

// policyPlaces reports whether a role's policy is reason enough to place it in a
// cluster. A policy may just have been copied from there, and then the host has
// resources under its own name that only this role can have made.
func (a *resolution) policyPlaces(k candidate, c *cluster) bool {
	grants, host := a.grantsOf(k.role), k.host
	if len(grants.clusters) == 0 || !grants.permitsCluster(c.install.Region, c.install.Name) || c.install.EKS.State == snapshot.Absent {
		return false
	}
	hostHasAnother := len(roleNames(host.search.linked)) > 1
	hasOwn := len(c.search.linked) > 0 || c.search.flagged != nil
	if !hasOwn || a.hasTakenOver(k, c) {
		// A profile outlasts the Karpenter that made it; nodes and templates do not.
		return hostHasAnother || len(host.install.Nodes.Value)+len(host.install.LaunchTemplates.Value) == 0
	}
	return !host.hasResources() && !a.servesHost(k) && a.activityOf(c, k.role) != idle
}

// hasTakenOver reports whether the role is at work and the cluster's own are not,
// as a move to a hub leaves them.
func (a *resolution) hasTakenOver(k candidate, c *cluster) bool {
	return c.search.flagged == nil && a.worksFor(c, k.role) && len(a.ownWorkingControllers(c, k)) == 0
}

// ownWorkingControllers returns the roles of a cluster's own pods that work on
// beside one from another cluster.
func (a *resolution) ownWorkingControllers(c *cluster, other candidate) []candidate {
	own := lists.Filter(c.search.linked, func(k candidate) bool { return k.host == c && a.worksFor(c, k.role) })
	return lists.Filter(a.stillCalling(c, append(own, other)), func(k candidate) bool { return k.host == c })
}

// servesHost reports whether anything shows a pod's role working for the cluster
// that the pod runs in.
func (a *resolution) servesHost(k candidate) bool {
	host := k.host
	if host == nil {
		return true
	}
	named := a.grantsOf(k.role).clusters
	onlyOneThatCould := len(named) == 0 && host.hasResources() && len(roleNames(host.search.linked)) == 1
	return host.isFlagged(k.role) || a.madeTemplate(host, k.role) || slices.Contains(named, host.install.Name) || onlyOneThatCould
}

func (c *cluster) hosts(role string) bool {
	return slices.ContainsFunc(c.search.linked, func(k candidate) bool { return k.host == c && sameRole(k.role, role) })
}

func (c *cluster) isFlagged(role string) bool {
	return c.search.flagged != nil && c.search.flagged.role == role
}

func (k candidate) hasSeveralServiceAccounts() bool {
	sameRoleLinks := lists.Filter(k.host.search.linked, func(other candidate) bool { return other.role == k.role })
	return len(sameRoleLinks) > 1 || len(k.trust.serviceAccounts) > 1
}

// mayInvolveNeighbours reports whether clusters out of scope have to be read to
// tell who works for this one, or for whom its pods work.
func (a *resolution) mayInvolveNeighbours(c *cluster) bool {
	s := &c.search
	if c.waiting || c.saved != nil {
		return false
	}
	unexplainedTemplate := slices.ContainsFunc(c.install.LaunchTemplates.Value, func(t snapshot.LaunchTemplate) bool {
		return creatorOf(t) != "" && !c.hosts(creatorOf(t))
	})
	return len(s.linked) == 0 || unexplainedTemplate || slices.ContainsFunc(c.install.Nodes.Value, c.mayHaveJoinedAnother) ||
		slices.ContainsFunc(s.linked, func(k candidate) bool { return !a.servesHost(k) || a.activityOf(c, k.role) == idle })
}

// mayHaveJoinedAnother is false of a node that EKS's tag or else the cluster's own
// security group places in this cluster.
func (c *cluster) mayHaveJoinedAnother(node *snapshot.Instance) bool {
	if joined := node.Tags[karpenter.JoinedClusterTag]; joined != "" {
		return joined != c.install.Name
	}
	return !slices.Contains(node.SecurityGroups, c.install.EKS.Value.SecurityGroup)
}
