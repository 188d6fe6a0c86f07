package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeNodeRoles gathers the roles of the classes and of the running nodes,
// which differ while a change of role rolls out.
func (a *resolution) describeNodeRoles(c *cluster) {
	in := c.install
	roles := lists.Map(in.Classes, func(class *Class) Fact[string] { return class.Role })
	// Of nodes that were launched at the same moment, any may show the class's role.
	for _, pool := range in.Pools {
		if pool.Class.Role.Source == FromNodes {
			roles = append(roles, lists.Map(idsOf(lastLaunched(c.members[pool]), profileOf), a.nodeRole)...)
		}
	}
	in.PassedRoles = valuesOf(roles)
	for _, class := range in.Classes {
		if class.Role.State == snapshot.Unread && class.Profile.Source == FromLaunchTemplate {
			a.need(c, gap.NodeRoles, a.profile(class.Profile.Value).Failures)
		}
	}
	for _, profile := range idsOf(in.Nodes.Value, profileOf) {
		roles = append(roles, a.nodeRole(profile))
	}
	names := valuesOf(roles)
	in.NodeRoles = found(names, roles[0].Source)
	switch {
	case c.saved != nil:
		in.NodeRoles = a.savedNodeRoles(c)
		in.PassedRoles = in.NodeRoles.Value
	case !in.IsAutoMode() && a.mayMissAClass(c, names), slices.ContainsFunc(roles, func(role Fact[string]) bool { return role.State == snapshot.Unread }):
		in.NodeRoles.State = snapshot.Unread
	case len(names) == 0:
		in.NodeRoles.State = snapshot.Absent
	}
	a.keepNodeRoles(c)

	in.AccessEntries = map[string]snapshot.Lookup[string]{}
	for _, role := range in.NodeRoles.Value {
		switch {
		case !in.EKS.Found():
		case !c.hasAccessEntries():
			in.AccessEntries[role] = snapshot.Missing[string]()
		default:
			in.AccessEntries[role] = c.eks.accessEntry(role)
			a.need(c, gap.NodeRoles, in.AccessEntries[role].Failures)
		}
	}
}

func (c *cluster) hasAccessEntries() bool {
	return c.install.EKS.Found() && c.install.EKS.Value.AuthenticationMode != snapshot.ConfigMapMode
}

// mayMissAClass reports whether a profile whose tags are unread may be that of an idle
// class with a role of its own.
func (a *resolution) mayMissAClass(c *cluster, knownRoles []string) bool {
	missed := false
	for _, profile := range a.madeProfiles().byCluster[c.install.Name] {
		if profile.skipped {
			continue
		}
		read := a.profile(profile.ARN)
		inRegion := profile.region == "" || profile.region == c.install.Region
		if inRegion && len(read.Failures) > 0 && profile.Role != "" && !slices.Contains(knownRoles, a.roleARN(profile.Role)) {
			a.need(c, gap.NodeRoles, read.Failures)
			missed = true
		}
	}
	return missed
}

func valuesOf(roles []Fact[string]) []string {
	return lists.Names(lists.Map(roles, func(role Fact[string]) string { return role.Value }))
}

func (a *resolution) nodeRole(profile string) Fact[string] {
	return a.roleInProfile(profile, FromNodes)
}

// roleInProfile is Absent for a profile that is gone or holds no role.
func (a *resolution) roleInProfile(arn string, source Source) Fact[string] {
	if arn == "" {
		return Fact[string]{State: snapshot.Absent, Source: source}
	}
	switch profile := a.profile(arn); {
	case profile.State == snapshot.Unread:
		return Fact[string]{Source: source}
	case profile.Value.Role == "":
		return Fact[string]{State: snapshot.Absent, Source: source}
	default:
		return found(a.roleARN(profile.Value.Role), source)
	}
}

// passableRoles returns the roles that the controller may pass by exact ARN: the
// last place to look for a node role.
func (a *resolution) passableRoles(c *cluster) []Fact[string] {
	controller := c.install.Controller
	if controller.Value == "" {
		return []Fact[string]{{State: controller.State}}
	}
	grants := a.grantsOf(controller.Value)
	roles := lists.Filter(grants.passes, func(role string) bool { return !a.isForeign(role) && a.role(role).State != snapshot.Absent })
	// A controller that serves several clusters may pass the roles of all.
	roles = lists.Prefer(roles, func(role string) bool { return a.isNamedAfter(c, iam.NameOf(role)) })
	facts := lists.Map(roles, func(role string) Fact[string] { return found(a.roleARN(role), FromGrants) })
	switch {
	case !grants.complete || c.install.Profiles.State == snapshot.Unread:
		return append(facts, Fact[string]{})
	case len(facts) == 0:
		return []Fact[string]{{State: snapshot.Absent}}
	}
	return facts
}
