package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// isMisnamed tells a controller that was given the wrong cluster name from one that
// works for another cluster by design.
func (a *resolution) isMisnamed(g guest) bool {
	if a.launchedIntoHost(g.candidate, g.namedAfter) {
		return true
	}
	_, hasOwn := a.ownWorkingController(g.namedAfter)
	return hasOwn && a.isWorkingFor(g.namedAfter, g.role)
}

func (a *resolution) ownWorkingController(c *cluster) (candidate, bool) {
	return lists.Find(c.search.linked, func(k candidate) bool { return k.host == c && a.isWorkingFor(c, k.role) })
}

// isWorkingFor takes a launch template as proof unless IAM shows the role idle since.
func (a *resolution) isWorkingFor(c *cluster, role string) bool {
	a.events(c.install.Region)
	return a.wasUsedLately(c, role) || (a.madeTemplate(c, role) && a.lastUsed(role).IsZero())
}

// recordNameConflict makes the guest its host's controller, with what it launched,
// so that each of the two controllers is judged on its own resources.
func (a *resolution) recordNameConflict(g guest) {
	host, named := g.host, g.namedAfter
	conflict := NameConflict{Role: g.role, Host: host.install.Name, Name: named.install.Name}
	if own := lists.Prefer(lists.Filter(named.search.linked, func(k candidate) bool { return k.host == named }), func(k candidate) bool {
		return a.isWorkingFor(named, k.role)
	}); len(own) > 0 {
		conflict.OtherRole = own[0].role
	}

	// The finding belongs where the name has to change, if that cluster is judged.
	reportedBy := named.install
	hasOtherController := slices.ContainsFunc(host.search.linked, func(k candidate) bool { return k.role != g.role })
	if !hasOtherController && host.install.Region == named.install.Region {
		host.search.chosen, host.install.NameSetting = &g.candidate, named.install.Name
		a.moveResources(g, conflict.OtherRole)
		if !host.install.OutOfScope {
			reportedBy = host.install
		}
	}
	if !slices.Contains(reportedBy.NameConflicts, conflict) {
		reportedBy.NameConflicts = append(reportedBy.NameConflicts, conflict)
	}
}

// moveResources gives the host the nodes, templates and profiles that carry the
// other cluster's name and are the guest's.
func (a *resolution) moveResources(g guest, otherRole string) {
	from, to := g.namedAfter.install, g.host.install
	var hostsProfiles, othersProfiles []string
	for _, node := range from.Nodes.Value {
		if g.namedAfter.isInCluster(node, g.host) {
			hostsProfiles = append(hostsProfiles, node.Profile)
		} else if g.host.isInCluster(node, g.namedAfter) {
			othersProfiles = append(othersProfiles, node.Profile)
		}
	}
	hostsProfiles, othersProfiles = lists.Names(hostsProfiles), lists.Names(othersProfiles)
	isGuestsProfile := func(arn string) bool {
		role := a.profile(arn).Value.Role
		onlyGuestPasses := otherRole != "" && slices.Contains(a.grantsOf(g.role).passes, role) && !slices.Contains(a.grantsOf(otherRole).passes, role)
		return otherRole == "" || onlyGuestPasses || (slices.Contains(hostsProfiles, arn) && !slices.Contains(othersProfiles, arn))
	}
	guestsProfiles := lists.Filter(lists.Names(slices.Concat(from.Profiles.Value, idsOf(from.Nodes.Value, profileOf))), isGuestsProfile)

	move(&from.Nodes, &to.Nodes, func(node *snapshot.Instance) bool {
		return g.namedAfter.isInCluster(node, g.host) || (slices.Contains(guestsProfiles, node.Profile) && !g.host.isInCluster(node, g.namedAfter))
	})
	move(&from.LaunchTemplates, &to.LaunchTemplates, func(t snapshot.LaunchTemplate) bool {
		return sameRole(creatorOf(t), g.role) && !sameRole(g.role, otherRole)
	})
	move(&from.Profiles, &to.Profiles, func(arn string) bool { return slices.Contains(guestsProfiles, arn) })
	g.namedAfter.search.creator = a.templateCreator(g.namedAfter)
}

func move[T any](from, to *snapshot.Lookup[[]T], moves func(T) bool) {
	to.Value = slices.Concat(to.Value, lists.Filter(from.Value, moves))
	from.Value = lists.Filter(from.Value, func(item T) bool { return !moves(item) })
}
