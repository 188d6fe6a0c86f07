package install

import (
	"cmp"
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// DefaultName stands in for the name of a pool or class that nothing shows.
const DefaultName = "default"

// describeClasses infers the pools and their classes from nodes and launch
// templates, and the classes that are idle just now from instance profiles.
//
// Each pool gets its own view of its class. Pools that share a class disagree
// while a change to it rolls out, and either may be the one that is right.
func (a *resolution) describeClasses(c *cluster) {
	in := c.install
	c.members = map[*Pool][]*snapshot.Instance{}
	poolKey := c.poolKey()
	nodes := lists.Filter(in.Nodes.Value, func(node *snapshot.Instance) bool { return hasTag(node.Tags, poolKey) })
	byPool := lists.GroupBy(nodes, func(node *snapshot.Instance) string { return node.Tags[poolKey] })
	profiles, images := a.newestProfiles(c), currentImages(nodes)
	for _, name := range lists.Keys(byPool) {
		c.addPool(a.poolFromNodes(c, name, byPool[name], profiles, images), byPool[name])
	}
	if c.saved == nil {
		a.addPoolsWithoutNodes(c, poolKey, profiles)
	}
	for _, name := range lists.Keys(profiles) {
		idle := !slices.ContainsFunc(in.Classes, func(class *Class) bool { return class.Name == name })
		// Format 1 holds an idle class's role only if the cluster has no node at all.
		if idle && (c.saved == nil || len(in.Nodes.Value) == 0) {
			in.Classes = append(in.Classes, a.classWithoutNodes(c, name, profiles[name]))
		}
	}
	if len(in.Classes) == 0 {
		in.Classes = append(in.Classes, a.classWithoutNodes(c, DefaultName, ""))
	}
	a.fallBackOnPassableRoles(c)
}

func hasTag(tags snapshot.Tags, key string) bool {
	_, ok := tags[key]
	return ok
}

// poolKey returns the tag that names the cluster's pools. Provisioners count only
// while there is no node pool: once there is, they may be gone.
func (c *cluster) poolKey() string {
	in := c.install
	pooled := slices.ContainsFunc(in.Nodes.Value, func(node *snapshot.Instance) bool { return hasTag(node.Tags, karpenter.NodePoolTag) })
	switch {
	case pooled:
		return karpenter.NodePoolTag
	case len(in.Nodes.Value) > 0:
		return karpenter.ProvisionerTag
	case len(in.LaunchTemplates.Value) > 0:
		key, _ := karpenter.PoolOf(in.LaunchTemplates.Value[0].Tags)
		return key
	}
	return ""
}

func (c *cluster) addPool(pool *Pool, nodes []*snapshot.Instance) {
	c.install.Pools, c.install.Classes = append(c.install.Pools, pool), append(c.install.Classes, pool.Class)
	c.members[pool] = nodes
}

// classNameOf returns "" for what a provisioner launched.
func classNameOf(tags snapshot.Tags) string { return tags[karpenter.NodeClassTag] }

// newestProfiles returns, by class, the newest of Karpenter's profiles that holds
// a role. From 1.7 a change of role makes a new one and leaves the old.
func (a *resolution) newestProfiles(c *cluster) map[string]string {
	newest := map[string]string{}
	for _, arn := range c.install.Profiles.Value {
		profile := a.profile(arn).Value
		class := cmp.Or(classNameOf(profile.Tags.Value), DefaultName)
		if other, seen := newest[class]; profile.Role != "" && (!seen || profile.CreatedAt.After(a.profile(other).Value.CreatedAt)) {
			newest[class] = arn
		}
	}
	return newest
}

func (a *resolution) poolFromNodes(c *cluster, name string, nodes []*snapshot.Instance, profiles map[string]string, images imagesInUse) *Pool {
	in, latest := c.install, newest(nodes)
	className := classNameOf(latest.Tags)
	class := &Class{
		Name:           cmp.Or(className, DefaultName),
		Profile:        found(latest.Profile, FromNodes),
		Images:         withIDs(in.Images, images.current(className, nodes), imageID),
		Subnets:        withIDs(in.Subnets, idsOf(nodes, subnetOf), resourceID),
		SecurityGroups: withIDs(in.SecurityGroups, idsOf(lastLaunched(nodes), securityGroupsOf), resourceID),
	}
	// A profile that is newer than every node shows a change of role that no launch
	// has got through yet.
	if arn := profiles[className]; arn != "" && c.saved == nil && a.profile(arn).Value.CreatedAt.After(latest.LaunchedAt) {
		class.Profile = found(arn, FromProfile)
	}
	class.Role = a.roleInProfile(class.Profile.Value, class.Profile.Source)

	pool := &Pool{Name: name, Class: class}
	for _, spot := range []bool{false, true} {
		if ofType := lists.Filter(nodes, func(node *snapshot.Instance) bool { return node.Spot == spot }); len(ofType) > 0 {
			pool.NewestNodes = append(pool.NewestNodes, newest(ofType))
		}
	}
	return pool
}

// addPoolsWithoutNodes adds those that only a launch template shows, as when every
// launch fails. A template older than the newest node may have leaked long ago.
func (a *resolution) addPoolsWithoutNodes(c *cluster, poolKey string, profiles map[string]string) {
	in := c.install
	var lastLaunch time.Time
	if len(in.Nodes.Value) > 0 {
		lastLaunch = newest(in.Nodes.Value).LaunchedAt
	}
	known := lists.GroupBy(in.Pools, func(pool *Pool) string { return pool.Name })
	for _, template := range in.LaunchTemplates.Value {
		name := template.Tags[poolKey]
		leaked := template.CreatedAt.Before(lastLaunch) && !a.isWithin(templateAge, template.CreatedAt)
		if name == "" || known[name] != nil || leaked {
			continue
		}
		className := cmp.Or(classNameOf(template.Tags), DefaultName)
		pool := &Pool{Name: name, Class: a.classWithoutNodes(c, className, profiles[className])}
		known[name] = []*Pool{pool}
		c.addPool(pool, nil)
	}
}

// classWithoutNodes lets the install's subnets, groups and images stand in for its own.
func (a *resolution) classWithoutNodes(c *cluster, name, profile string) *Class {
	in := c.install
	class := &Class{Name: name, Images: in.Images, Subnets: in.Subnets, SecurityGroups: in.SecurityGroups, Role: a.roleInProfile(profile, FromProfile)}
	if profile != "" {
		class.Profile = found(profile, FromProfile)
	}
	if len(in.Pools) > 0 {
		running := in.Pools[0].Class
		class.Images, class.Subnets, class.SecurityGroups = running.Images, running.Subnets, running.SecurityGroups
	}
	return class
}

// fallBackOnPassableRoles gives a role to the first class if no profile shows one.
// Each further role that the controller may pass stands for another class.
func (a *resolution) fallBackOnPassableRoles(c *cluster) {
	in := c.install
	if c.saved != nil || slices.ContainsFunc(in.Classes, func(class *Class) bool { return class.Role.State != snapshot.Absent }) {
		return
	}
	roles := a.passableRoles(c)
	in.Classes[0].Role = roles[0]
	for _, role := range roles[1:] {
		class := *in.Classes[0]
		class.Role = role
		in.Classes = append(in.Classes, &class)
	}
}
