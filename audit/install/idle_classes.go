package install

import (
	"cmp"
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	// roleDelay is how long a new profile may wait for its role.
	roleDelay = 2 * time.Minute
	// A profile this new is taken to be that of a class that exists.
	recentProfileAge = 24 * time.Hour
)

// addIdleClasses adds the classes that no pool is seen to use: those that a
// validation's launch template shows, and those that an instance profile does.
func (a *resolution) addIdleClasses(c *cluster, profiles map[string]string) {
	in := c.install
	known := lists.GroupBy(in.Classes, func(class *Class) string { return class.Name })
	names := lists.Keys(profiles)
	for key := range c.requests {
		names = append(names, key.class)
	}
	for _, name := range lists.Names(names) {
		_, hasTemplate := c.requests[classKey{class: name}]
		switch {
		case known[name] != nil:
		case c.saved != nil && len(in.Nodes.Value) > 0: // format 1 then does not hold an idle class's role
		case hasTemplate || len(in.Pools) == 0 || a.classStillExists(c, profiles[name]):
			in.Classes = append(in.Classes, a.classWithoutNodes(c, classKey{class: name}, profiles))
		default:
			a.doubtProfile(c, name, profiles[name])
		}
	}
}

// classStillExists looks for a sign that a profile is not left over from a deleted class.
func (a *resolution) classStillExists(c *cluster, arn string) bool {
	in, profile := c.install, a.profile(arn).Value
	role := a.roleARN(profile.Role)
	if a.isWithin(recentProfileAge, profile.CreatedAt) || in.Controller.Value == "" {
		return true
	}
	grants := a.grantsOf(in.Controller.Value)
	if slices.ContainsFunc(grants.passes, func(passed string) bool { return a.roleARN(passed) == role }) {
		return true
	}
	// Every half hour Karpenter deletes the profiles under its path that no class uses.
	_, regionInPath := karpenter.ParseProfileARN(arn)
	if held := a.role(role); regionInPath != "" && grants.listsProfiles && grants.deletesProfiles && !hasNoPolicy(held) {
		return true
	}
	return c.hasAccessEntries() && c.eks.accessEntry(role).State != snapshot.Absent
}

func hasNoPolicy(role snapshot.Lookup[snapshot.Role]) bool {
	attached, inline := role.Value.Attached, role.Value.Inline
	return role.State == snapshot.Absent || (attached.Found() && inline.Found() && len(attached.Value)+len(inline.Value) == 0)
}

func (a *resolution) doubtProfile(c *cluster, class, arn string) {
	in := c.install
	in.DoubtfulProfiles = append(in.DoubtfulProfiles, DoubtfulProfile{ARN: arn, Class: class, Role: a.profile(arn).Value.Role})
}

// findEmptyProfiles notes each profile that got no role, unless its class is known
// to use it, or has since had a better one or launched a node.
func (a *resolution) findEmptyProfiles(c *cluster, withRole map[string]string) {
	in := c.install
	isEmpty := func(profile snapshot.InstanceProfile) bool {
		return profile.Role == "" && !a.isWithin(roleDelay, profile.CreatedAt)
	}
	empty := a.newestProfiles(c, isEmpty)
	for _, class := range lists.Keys(empty) {
		arn := empty[class]
		created := a.profile(arn).Value.CreatedAt
		replaced := withRole[class] != "" && !a.profile(withRole[class]).Value.CreatedAt.Before(created)
		launchedSince := slices.ContainsFunc(in.Nodes.Value, func(node *snapshot.Instance) bool {
			return cmp.Or(classNameOf(node.Tags), DefaultName) == class && !node.LaunchedAt.Before(created)
		})
		inUse := slices.ContainsFunc(in.Classes, func(class *Class) bool { return class.Profile.Value == arn })
		if !replaced && !launchedSince && !inUse {
			a.doubtProfile(c, class, arn)
		}
	}
}
