package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// isMisnamed tells a controller that was given the wrong cluster name from one that
// works for another cluster by design.
func (a *resolution) isMisnamed(p placement) bool {
	named := p.namedAfter
	switch {
	case a.launchedIntoHost(p.candidate, named):
		return true
	case named.isFlagged(p.role):
		return false
	case p.byPolicyAlone:
		return (named.search.flagged != nil || named.hasOwnController()) && !a.hasTakenOver(p.candidate, named)
	default:
		return a.worksFor(named, p.role) && len(a.ownWorkingControllers(named, p.candidate)) > 0
	}
}

// recordNameConflict makes the misnamed controller its host's, with what it launched,
// so that each of the two controllers is judged on its own resources.
func (a *resolution) recordNameConflict(p placement) {
	host, named := p.host, p.namedAfter
	conflict := NameConflict{Role: p.role, Host: host.install.Name, Name: named.install.Name, ByPolicyAlone: p.byPolicyAlone}
	own := lists.Filter(named.search.linked, func(k candidate) bool { return k.host == named })
	if own = lists.Prefer(own, func(k candidate) bool { return a.worksFor(named, k.role) }); len(own) > 0 {
		conflict.OtherRole = own[0].role
	}

	// The finding belongs where the name has to change, if that cluster is reported on.
	reportedBy := named.install
	hasOtherController := slices.ContainsFunc(host.search.linked, func(k candidate) bool {
		return k.role != p.role && a.activityOf(host, k.role) != idle
	})
	if !hasOtherController && host.install.Region == named.install.Region {
		host.search.chosen, host.install.NameSetting = &p.candidate, named.install.Name
		a.moveResources(p, conflict.OtherRole)
		if a.isReported(host) {
			reportedBy = host.install
		}
	} else if !a.isReported(named) {
		reportedBy = host.install
	}
	if !slices.Contains(reportedBy.NameConflicts, conflict) {
		reportedBy.NameConflicts = append(reportedBy.NameConflicts, conflict)
	}
}

func (c *cluster) hasOwnController() bool {
	return slices.ContainsFunc(c.search.linked, func(k candidate) bool { return k.host == c })
}

func (a *resolution) isReported(c *cluster) bool {
	reported := a.settings.ReportedClusters
	return !c.install.OutOfScope && (len(reported) == 0 || slices.Contains(reported, c.install.Name))
}

// moveResources gives the host the nodes, templates and profiles that carry the
// other cluster's name and belong to the misnamed controller.
func (a *resolution) moveResources(p placement, otherRole string) {
	from, to := p.namedAfter.install, p.host.install
	inHost := func(node *snapshot.Instance) bool { return p.namedAfter.isInCluster(node, p.host) }
	inNamed := func(node *snapshot.Instance) bool { return p.host.isInCluster(node, p.namedAfter) }
	usedInHost := idsOf(lists.Filter(from.Nodes.Value, inHost), profileOf)
	usedInNamed := idsOf(lists.Filter(from.Nodes.Value, inNamed), profileOf)

	// A profile goes with the only controller that may pass its role, or the only
	// cluster that uses it.
	allProfiles := lists.Names(slices.Concat(from.Profiles.Value, idsOf(from.Nodes.Value, profileOf)))
	profiles := lists.Filter(allProfiles, func(arn string) bool {
		mayPass := func(controller string) bool {
			return slices.Contains(a.grantsOf(controller).passes, a.profile(arn).Value.Role)
		}
		return otherRole == "" || (mayPass(p.role) && !mayPass(otherRole)) || (slices.Contains(usedInHost, arn) && !slices.Contains(usedInNamed, arn))
	})
	move(&from.Profiles, &to.Profiles, func(arn string) bool { return slices.Contains(profiles, arn) })
	// A node that is in neither cluster yet goes with its profile.
	move(&from.Nodes, &to.Nodes, func(node *snapshot.Instance) bool {
		return inHost(node) || (!inNamed(node) && slices.Contains(profiles, node.Profile))
	})
	move(&from.LaunchTemplates, &to.LaunchTemplates, func(t snapshot.LaunchTemplate) bool {
		return sameRole(creatorOf(t), p.role) && !sameRole(p.role, otherRole)
	})
	p.namedAfter.search.creator = a.templateCreator(p.namedAfter)
}

func move[T any](from, to *snapshot.Lookup[[]T], moves func(T) bool) {
	to.Value = slices.Concat(to.Value, lists.Filter(from.Value, moves))
	from.Value = lists.Filter(from.Value, func(item T) bool { return !moves(item) })
}

// launchedIntoHost reports whether the role could have launched nodes under the
// cluster's name, and some such nodes are in the role's own host.
func (a *resolution) launchedIntoHost(k candidate, c *cluster) bool {
	host := k.host
	if c.install.Region != host.install.Region || c.install.Name == "" {
		return false
	}
	// A hub may lend its security group to a spoke, so the group counts only where the
	// named cluster needs no hub, and the role shows no work under its host's name.
	needsNoHub := c.install.EKS.State == snapshot.Absent || c.hasOwnController()
	inHost := slices.Contains(c.otherClustersJoined(), host.install.Name) ||
		(needsNoHub && !a.servesHost(k) && slices.ContainsFunc(c.install.Nodes.Value, func(node *snapshot.Instance) bool { return c.isInCluster(node, host) }))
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
