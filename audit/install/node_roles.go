package install

import (
	"slices"
	"strings"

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
	case a.mayMissAClass(c, names), slices.ContainsFunc(roles, func(role Fact[string]) bool { return role.State == snapshot.Unread }):
		in.NodeRoles.State = snapshot.Unread
	case len(names) == 0:
		in.NodeRoles.State = snapshot.Absent
	}
	a.checkProfilesRemain(c)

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
		read := a.profile(profile.arn)
		inRegion := profile.region == "" || profile.region == c.install.Region
		if inRegion && len(read.Failures) > 0 && profile.role != "" && !slices.Contains(knownRoles, a.roleARN(profile.role)) {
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

// describeCNI finds the VPC CNI's own role, if it has one. A failed read is a gap
// only if no role that was read could do the CNI's work.
func (a *resolution) describeCNI(c *cluster) {
	in := c.install
	if !in.EKS.Found() {
		in.CNIRole.State = in.EKS.State
		return
	}
	pending := a.checkpoint()
	addon := c.eks.addon(snapshot.CNIAddon)
	associations := c.eks.associations(func(s snapshot.ServiceAccount) bool { return s == snapshot.CNIServiceAccount })
	in.CNIAddon = addon.State
	if pending() {
		return
	}
	searched := snapshot.Missing[string]()
	alsoNeeds(&searched, addon)
	alsoNeeds(&searched, associations)
	switch {
	case a.usesSavedConclusions(c):
		in.CNIRole = a.savedCNIRole(c)
	case len(associations.Value) > 0:
		in.CNIRole = found(a.roleARN(associations.Value[0].ActingRole()), FromPodIdentity)
	case addon.Value.Role != "":
		in.CNIRole = found(a.roleARN(a.renamed(addon.Value.Role)), FromAddon)
	default:
		alsoNeeds(&searched, a.allRoles())
		if c.saved != nil && c.saved.CNIRole.State == snapshot.Unread {
			searched.State = snapshot.Unread
		}
		in.CNIRole = a.roleTrustingCNI(c, searched.State)
	}
	if role := in.CNIRole.Value; role != "" && role != in.Controller.Value {
		in.Associations[role] = a.associationOf(c, role, trust{}, snapshot.CNIServiceAccount)
	}

	canNetwork := func(role string) bool { return a.canNetwork(c, role) }
	nodesCan := len(lists.Filter(in.NodeRoles.Value, canNetwork)) == len(in.NodeRoles.Value)
	if !nodesCan && (in.CNIRole.Value == "" || !canNetwork(in.CNIRole.Value)) {
		a.need(c, gap.CNIRole, searched.Failures)
	}
}

func (a *resolution) roleTrustingCNI(c *cluster, stateIfNone snapshot.State) Fact[string] {
	// A pattern that merely covers the CNI along with others is not meant for it.
	meansCNI := func(pattern snapshot.ServiceAccount) bool {
		cni := snapshot.CNIServiceAccount
		return strings.Contains(string(pattern), cni.Name()) && iam.Match(string(pattern), string(cni))
	}
	roles := lists.Filter(a.allRoles().Value.byIssuer[c.issuer()], func(role *listedRole) bool {
		return slices.ContainsFunc(role.trust.serviceAccounts, meansCNI)
	})
	if len(roles) == 0 {
		return Fact[string]{State: stateIfNone}
	}
	return found(lists.Prefer(roles, func(role *listedRole) bool { return a.canNetwork(c, role.arn) })[0].arn, FromIRSA)
}

func (a *resolution) canNetwork(c *cluster, role string) bool {
	return slices.Contains(a.grantsOf(role).ipFamilies, c.install.EKS.Value.IPFamily)
}
