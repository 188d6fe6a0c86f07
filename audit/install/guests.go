package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A guest is a controller that runs in one cluster, its host, under the name of
// another. That is by design in a hub, and a mistake if the nodes join the host or
// the other cluster has a controller of its own.
type guest struct {
	candidate
	namedAfter *cluster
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
		slices.ContainsFunc(s.linked, func(k candidate) bool { return !a.servesHost(k) })
}

// mayHaveJoinedAnother is false of a node that EKS's tag or else the cluster's own
// security group places in this cluster.
func (c *cluster) mayHaveJoinedAnother(node *snapshot.Instance) bool {
	if joined := node.Tags[karpenter.JoinedClusterTag]; joined != "" {
		return joined != c.install.Name
	}
	return !slices.Contains(node.SecurityGroups, c.install.EKS.Value.SecurityGroup)
}

func (c *cluster) hosts(role string) bool {
	return slices.ContainsFunc(c.search.linked, func(k candidate) bool { return k.host == c && sameRole(k.role, role) })
}

// placeGuests moves each guest to the cluster that it works for.
func (a *resolution) placeGuests() {
	var guests []guest
	for _, host := range a.clusters {
		for _, k := range host.search.linked {
			if k.host != nil && !host.waiting {
				guests = append(guests, lists.Map(a.otherClustersServed(k), func(c *cluster) guest { return guest{k, c} })...)
			}
		}
	}
	leaving := lists.Filter(guests, func(g guest) bool { return !a.servesHost(g.candidate) })
	for _, g := range leaving {
		hostSearch := &g.host.search
		hostSearch.linked = lists.Filter(hostSearch.linked, func(k candidate) bool { return k.role != g.role })
		hostSearch.namedOnly = nil
	}
	for _, g := range guests {
		if a.isMisnamed(g) {
			a.recordNameConflict(g)
		} else {
			g.namedAfter.search.linked = append(g.namedAfter.search.linked, g.candidate)
		}
	}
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

func (c *cluster) isFlagged(role string) bool {
	return c.search.flagged != nil && c.search.flagged.role == role
}

func (a *resolution) madeTemplate(c *cluster, role string) bool {
	return slices.Contains(a.templatesBy[iam.NameOf(role)], c)
}

// otherClustersServed returns the clusters, besides its host, under whose names a
// pod's role is seen to work.
func (a *resolution) otherClustersServed(k candidate) []*cluster {
	host := k.host
	others := lists.Filter(a.clusters, func(c *cluster) bool { return c != host })
	if named := lists.Filter(others, func(c *cluster) bool { return a.launchedIntoHost(k, c) }); len(named) > 0 {
		return named
	}
	// One pod works for one cluster, so a role that serves its host needs a second
	// service account to serve another.
	if a.servesHost(k) && !k.hasSeveralServiceAccounts() {
		return nil
	}
	others = lists.Filter(others, func(c *cluster) bool { return !c.hosts(k.role) })
	working := lists.Filter(others, func(c *cluster) bool {
		// The old templates of a deleted cluster show only who used to work for it.
		exists := c.install.EKS.State != snapshot.Absent || a.madeRecentTemplate(c, k.role)
		return c.isFlagged(k.role) || (a.madeTemplate(c, k.role) && exists)
	})
	if len(working) > 0 || (host.hasResources() && len(roleNames(host.search.linked)) == 1) {
		return working
	}
	// A policy alone may have been copied, so it counts only for a cluster that has
	// no other controller at work, and only if the host can do without this one.
	grants := a.grantsOf(k.role)
	return lists.Filter(others, func(c *cluster) bool {
		return len(grants.clusters) > 0 && grants.permitsCluster(c.install.Region, c.install.Name) &&
			c.install.EKS.Found() && c.search.flagged == nil && (len(c.search.linked) == 0 || a.hasTakenOver(k, c))
	})
}

// hasTakenOver reports whether the role is at work and the cluster's own are idle,
// as a move to a hub leaves them.
func (a *resolution) hasTakenOver(k candidate, c *cluster) bool {
	_, hasOwn := a.ownWorkingController(c)
	return !hasOwn && a.isWorkingFor(c, k.role)
}

func (k candidate) hasSeveralServiceAccounts() bool {
	sameRoleLinks := lists.Filter(k.host.search.linked, func(other candidate) bool { return other.role == k.role })
	return len(sameRoleLinks) > 1 || len(k.trust.serviceAccounts) > 1
}

// launchedIntoHost reports whether the role could have launched nodes under the
// cluster's name, and some such nodes are in the role's own host.
func (a *resolution) launchedIntoHost(k candidate, c *cluster) bool {
	host := k.host
	if c.install.Region != host.install.Region || c.install.Name == "" {
		return false
	}
	// Clusters may share a security group for other reasons, so that counts only
	// against a role with no sign of work under its host's name.
	inHost := slices.Contains(c.otherClustersJoined(), host.install.Name) ||
		(!a.servesHost(k) && slices.ContainsFunc(c.install.Nodes.Value, func(node *snapshot.Instance) bool { return c.isInCluster(node, host) }))
	return inHost && a.grantsOf(k.role).permitsCluster(c.install.Region, c.install.Name)
}

// otherClustersJoined returns the other clusters that EKS says its nodes are in.
func (c *cluster) otherClustersJoined() []string {
	if c.joined == nil {
		names := idsOf(c.install.Nodes.Value, func(node *snapshot.Instance) []string { return []string{node.Tags[karpenter.JoinedClusterTag]} })
		c.joined = append([]string{}, lists.Filter(names, func(name string) bool { return name != c.install.Name })...)
	}
	return c.joined
}

// isInCluster reports whether a node that carries this cluster's name is in the
// other, by EKS's tag or else by the two clusters' own security groups.
func (c *cluster) isInCluster(node *snapshot.Instance, other *cluster) bool {
	if joined := node.Tags[karpenter.JoinedClusterTag]; joined != "" {
		return joined == other.install.Name
	}
	return slices.Contains(node.SecurityGroups, other.install.EKS.Value.SecurityGroup) &&
		!slices.Contains(node.SecurityGroups, c.install.EKS.Value.SecurityGroup)
}
