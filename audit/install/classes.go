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
// templates, and the classes that are idle just now from templates and profiles.
//
// Each pool gets its own view of its class. Pools that share a class disagree
// while a change to it rolls out, and either may be the one that is right.
func (a *resolution) describeClasses(c *cluster) {
	in := c.install
	c.members = map[*Pool][]*snapshot.Instance{}
	poolKey := c.poolKey()
	nodes := lists.Filter(in.Nodes.Value, func(node *snapshot.Instance) bool { return hasTag(node.Tags, poolKey) })
	byPool := lists.GroupBy(nodes, func(node *snapshot.Instance) string { return node.Tags[poolKey] })
	profiles := a.newestProfiles(c, func(profile snapshot.InstanceProfile) bool { return profile.Role != "" })
	images, templates := currentImages(nodes), c.templatesByPool()
	for _, name := range lists.Keys(byPool) {
		members := byPool[name]
		class := a.classFromNodes(c, currentClass(members, templates[name]), members, profiles, images)
		c.addPool(&Pool{Name: name, Class: class, NewestNodes: newestOfEachCapacityType(members), RecentTypes: a.recentTypes(members)}, members)
	}
	// A pool that only a template shows may be one whose every launch fails.
	for _, name := range lists.Keys(templates) {
		if name != "" && byPool[name] == nil && c.saved == nil {
			c.addPool(&Pool{Name: name, Class: a.classWithoutNodes(c, classKeyOf(templates[name][0].Tags), profiles)}, nil)
		}
	}
	a.addIdleClasses(c, profiles)
	a.addBuiltInPools(c)
	a.findEmptyProfiles(c, profiles)
	a.takeReadClasses(c, profiles)
	if len(in.Classes) == 0 {
		in.Classes = append(in.Classes, a.classWithoutNodes(c, classKey{}, nil))
	}
	a.fallBackOnPassableRoles(c)
}

func (c *cluster) templatesByPool() map[string][]snapshot.LaunchTemplate {
	poolKey := c.poolKey()
	return lists.GroupBy(c.templates, func(t snapshot.LaunchTemplate) string { return t.Tags[poolKey] })
}

// currentClass returns the class of a pool's last launch, which may have failed.
func currentClass(nodes []*snapshot.Instance, templates []snapshot.LaunchTemplate) classKey {
	latest := newest(nodes)
	if len(templates) > 0 && templates[0].CreatedAt.After(latest.LaunchedAt) {
		return classKeyOf(templates[0].Tags)
	}
	return classKeyOf(latest.Tags)
}

func newestOfEachCapacityType(nodes []*snapshot.Instance) []*snapshot.Instance {
	var models []*snapshot.Instance
	for _, spot := range []bool{false, true} {
		if ofType := lists.Filter(nodes, func(node *snapshot.Instance) bool { return node.Spot == spot }); len(ofType) > 0 {
			models = append(models, newest(ofType))
		}
	}
	return models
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
	case in.IsAutoMode():
		return karpenter.AutoModePoolTag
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

func (a *resolution) recentTypes(nodes []*snapshot.Instance) []string {
	recent := lists.Filter(nodes, func(node *snapshot.Instance) bool { return a.isWithin(24*time.Hour, node.LaunchedAt) })
	return idsOf(recent, func(node *snapshot.Instance) []string { return []string{node.Type} })
}

func (c *cluster) addPool(pool *Pool, nodes []*snapshot.Instance) {
	c.install.Pools, c.install.Classes = append(c.install.Pools, pool), append(c.install.Classes, pool.Class)
	c.members[pool] = nodes
}

// classNameOf returns "" for what a provisioner launched.
func classNameOf(tags snapshot.Tags) string { return karpenter.ClassOf(tags) }

// newestProfiles returns, by class, the newest of Karpenter's profiles that keep
// accepts. From 1.7 a change of role makes a new one and leaves the old.
func (a *resolution) newestProfiles(c *cluster, keep func(snapshot.InstanceProfile) bool) map[string]string {
	newest := map[string]string{}
	for _, arn := range c.install.Profiles.Value {
		profile := a.profile(arn)
		class := cmp.Or(classNameOf(profile.Value.Tags.Value), DefaultName)
		if other, seen := newest[class]; profile.Found() && keep(profile.Value) && (!seen || profile.Value.CreatedAt.After(a.profile(other).Value.CreatedAt)) {
			newest[class] = arn
		}
	}
	return newest
}

func (a *resolution) classFromNodes(c *cluster, key classKey, nodes []*snapshot.Instance, profiles map[string]string, images imagesInUse) *Class {
	in := c.install
	latest := newest(lists.Prefer(nodes, func(node *snapshot.Instance) bool { return node.Profile != "" || !a.settings.IsStarting(node) }))
	class := &Class{
		Name:           cmp.Or(key.class, DefaultName),
		Profile:        found(latest.Profile, FromNodes),
		Images:         withIDs(in.Images, images.current(key, nodes, c.requests[key], in.Images.Value), imageID),
		Subnets:        withIDs(in.Subnets, idsOf(nodes, subnetOf), resourceID),
		SecurityGroups: withIDs(in.SecurityGroups, idsOf(lastLaunched(nodes), securityGroupsOf), resourceID),
		Disks:          c.disksOf(key),
	}
	if c.saved == nil {
		class.PublicIP = publicIP(c.requests[key], class.Subnets, latest)
		a.applyChangesSince(latest.LaunchedAt, c, class, c.requests[key], profiles[key.class])
	}
	class.Role = a.roleInProfile(class.Profile.Value, class.Profile.Source)
	return class
}

// classWithoutNodes lets a running class, or else the install, stand in for what its
// own template and profile do not show.
func (a *resolution) classWithoutNodes(c *cluster, key classKey, profiles map[string]string) *Class {
	in, request := c.install, c.requests[key]
	class := &Class{Name: cmp.Or(key.class, DefaultName), Images: in.Images, Subnets: in.Subnets, SecurityGroups: in.SecurityGroups, Disks: c.disksOf(key)}
	if len(in.Pools) > 0 {
		running := in.Pools[0].Class
		class.Images, class.Subnets, class.SecurityGroups = running.Images, running.Subnets, running.SecurityGroups
		if class.Disks.State != snapshot.Found {
			class.Disks = Fact[[]snapshot.Disk]{State: running.Disks.State, Value: running.Disks.Value, Source: Assumed}
		}
	}
	if len(request.images) > 0 {
		class.Images = withIDs(in.Images, request.images, imageID)
	}
	if c.saved == nil {
		class.PublicIP = publicIP(request, class.Subnets, nil)
	}
	a.applyChangesSince(time.Time{}, c, class, request, profiles[class.Name])
	class.Role = a.roleInProfile(class.Profile.Value, cmp.Or(class.Profile.Source, FromProfile))
	return class
}

// applyChangesSince takes over what a template or profile shows that is newer than the
// last launch: a change to the class that no launch has got through yet.
func (a *resolution) applyChangesSince(since time.Time, c *cluster, class *Class, request launchRequest, profile string) {
	if request.Profile != "" && request.at.After(since) {
		since = request.at
		class.Profile = found(a.profileARN(request.Profile), FromLaunchTemplate)
		if request.Metadata != (snapshot.Metadata{}) {
			class.Metadata = found(request.Metadata, FromLaunchTemplate)
		}
		if len(request.SecurityGroups) > 0 {
			class.SecurityGroups = withIDs(c.install.SecurityGroups, request.SecurityGroups, resourceID)
		}
	}
	if profile != "" && (since.IsZero() || a.profile(profile).Value.CreatedAt.After(since)) {
		class.Profile = found(profile, FromProfile)
	}
}

// fallBackOnPassableRoles gives a role to the first class if no profile shows one.
// Each further role that the controller may pass stands for another class.
func (a *resolution) fallBackOnPassableRoles(c *cluster) {
	in := c.install
	if c.saved != nil || slices.ContainsFunc(in.Classes, func(class *Class) bool { return class.Role.State != snapshot.Absent || class.Source != "" }) {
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
