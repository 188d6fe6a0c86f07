package install

import (
	"cmp"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// takeReadClasses puts the classes and pools that Kubernetes or the manifests show in the
// place of the inferred ones. Those of a list that was not read in full remain beside them.
func (a *resolution) takeReadClasses(c *cluster, profiles map[string]string) {
	in, objects := c.install, c.kube.Value
	specs, pools := c.currentObjects()
	inferred := lists.GroupBy(in.Classes, func(class *Class) string { return class.Name })
	standIn := func(name string) *Class {
		if known := inferred[name]; known != nil {
			return known[0]
		}
		return a.classWithoutNodes(c, classKey{class: name}, profiles)
	}
	read := map[string]*Class{}
	poolsByClass := lists.GroupBy(pools, func(pool snapshot.NodePool) string { return pool.Class.Name })
	for _, spec := range specs {
		read[spec.Name] = a.readClass(c, spec, standIn(spec.Name))
		if poolsByClass[spec.Name] != nil || !objects.Pools.Found() {
			read[spec.Name].SelectsNo = a.emptySelectors(c, spec)
		}
	}
	classNamed := func(name string, otherwise func() *Class) *Class {
		if read[name] != nil || objects.Classes.Found() {
			return read[name]
		}
		return otherwise()
	}

	running := lists.GroupBy(in.Pools, func(pool *Pool) string { return pool.Name })
	var all []*Pool
	for _, spec := range pools {
		was := append(running[spec.Name], new(Pool))[0]
		delete(running, spec.Name)
		class := classNamed(spec.Class.Name, func() *Class { return standIn(spec.Class.Name) })
		if spec.InlineClass != nil {
			class = a.readClass(c, *spec.InlineClass, cmp.Or(was.Class, standIn(spec.Name)))
		}
		if class == nil {
			snapshot.Put(&in.MissingClasses, spec.Name, spec.Class.Name)
			continue
		}
		pool := readPool(spec, class, was.NewestNodes)
		pool.RecentTypes = was.RecentTypes
		all, c.members[pool] = append(all, pool), c.members[was]
	}
	for _, pool := range in.Pools {
		if running[pool.Name] != nil && !objects.Pools.Found() {
			pool.Class = cmp.Or(read[pool.Class.Name], pool.Class)
			all = append(all, pool)
		}
	}

	classes := lists.Map(all, func(pool *Pool) *Class { return pool.Class })
	classes = append(classes, lists.Map(lists.Keys(read), func(name string) *Class { return read[name] })...)
	if !objects.Classes.Found() {
		classes = append(classes, lists.Filter(in.Classes, func(class *Class) bool { return read[class.Name] == nil })...)
	}
	in.Pools, in.Classes = all, distinct(classes)
	// A profile says nothing of a class that is known to exist, or known not to.
	in.DoubtfulProfiles = lists.Filter(in.DoubtfulProfiles, func(p DoubtfulProfile) bool { return read[p.Class] == nil && !objects.Classes.Found() })
}

func distinct(classes []*Class) []*Class {
	seen := map[*Class]bool{}
	return lists.Filter(classes, func(class *Class) bool {
		first := !seen[class]
		seen[class] = true
		return first
	})
}

// currentObjects leaves out provisioners once there is a node pool: an install is judged
// in one era.
func (c *cluster) currentObjects() ([]snapshot.NodeClass, []snapshot.NodePool) {
	objects := c.kube.Value
	pools := lists.Prefer(objects.Pools.Value, func(pool snapshot.NodePool) bool { return pool.Kind == snapshot.KindNodePool })
	kind := snapshot.KindEC2NodeClass
	if len(pools) > 0 && pools[0].Kind == snapshot.KindProvisioner {
		kind = snapshot.KindAWSNodeTemplate
	}
	return lists.Prefer(objects.Classes.Value, func(class snapshot.NodeClass) bool { return class.Kind == kind }), pools
}

// readPoolKey returns the tag that the pools in Kubernetes write, or "" if none was read.
func (c *cluster) readPoolKey() string {
	switch _, pools := c.currentObjects(); {
	case len(pools) == 0:
		return ""
	case pools[0].Kind == snapshot.KindProvisioner:
		return karpenter.ProvisionerTag
	}
	return karpenter.NodePoolTag
}

// readPool has one model node for each capacity type that the pool allows. A running node
// lends its type and zone to one that it has never launched.
func readPool(spec snapshot.NodePool, class *Class, running []*snapshot.Instance) *Pool {
	allowsSpot := slices.Contains(spec.CapacityTypes, snapshot.Spot)
	allowsOthers := slices.ContainsFunc(spec.CapacityTypes, func(capacity snapshot.CapacityType) bool { return capacity != snapshot.Spot })
	pool := &Pool{Name: spec.Name, Class: class, Features: Features{karpenter.FeatureSpot: found(allowsSpot, FromKubernetes)}}
	for _, spot := range []bool{false, true} {
		if (spot && allowsSpot) || (!spot && allowsOthers) {
			model := *append(lists.Prefer(slices.Clip(running), func(node *snapshot.Instance) bool { return node.Spot == spot }), new(snapshot.Instance))[0]
			model.Spot = spot
			pool.NewestNodes = append(pool.NewestNodes, &model)
		}
	}
	return pool
}

// readClass takes from the inferred class only what the object leaves open.
func (a *resolution) readClass(c *cluster, spec snapshot.NodeClass, inferred *Class) *Class {
	source := sourceOf(spec.Proposed)
	class := *inferred
	class.Name, class.Source = spec.Name, source
	class.Tags = ClassTags{Source: source, Requested: map[string]string{}}
	maps.Copy(class.Tags.Requested, c.settings().Tags.Value)
	maps.Copy(class.Tags.Requested, spec.Tags)
	if spec.Kind != snapshot.KindEC2NodeClass && !spec.IsAutoMode() && c.deployment == nil {
		// The settings, which were not read, may add any tag.
		class.Tags.Unknown = lists.Filter(a.tagsWithoutNodes(c, &class).Unknown, func(key string) bool { return !hasTag(spec.Tags, key) })
	}
	class.Features = Features{
		karpenter.FeatureManagedProfile:      found(spec.Role != "", source),
		karpenter.FeatureDefaultAMI:          found(spec.DefaultImages, source),
		karpenter.FeatureOwnParameter:        found(len(spec.ImageParameters) > 0, source),
		karpenter.FeatureCapacityReservation: found(len(spec.Reservations.Terms) > 0, source),
		karpenter.FeaturePlacementGroup:      found(len(spec.PlacementGroup.Terms) > 0, source),
	}
	class.ImageParameters = spec.ImageParameters
	class.Subnets = a.selectSubnets(c, spec.Subnets)
	if spec.LaunchTemplate != "" {
		return &class
	}
	class.SecurityGroups, class.Images = a.selectSecurityGroups(c, spec.SecurityGroups), a.selectImages(c, spec)
	class.Metadata, class.Disks = found(spec.Metadata, source), c.readDisks(spec, source)
	if class.PublicIP = publicBySubnets(class.Subnets); spec.PublicIP != nil {
		class.PublicIP = found(*spec.PublicIP, source)
	}
	a.readClassRole(c, spec, &class)
	return &class
}

func (a *resolution) readClassRole(c *cluster, spec snapshot.NodeClass, class *Class) {
	if spec.Role != "" {
		role := a.renamed(a.roleARN(spec.Role))
		if class.Role.Value != role {
			class.Profile = Fact[string]{} // Karpenter has yet to make it
		}
		if class.Role = found(role, class.Source); spec.ResolvedProfile != "" {
			class.Profile = found(a.profileARN(spec.ResolvedProfile), class.Source)
		}
		return
	}
	if name := cmp.Or(spec.Profile, c.settings().DefaultProfile.Value); name != "" {
		arn := a.profileARN(name)
		class.Profile, class.Role = found(arn, class.Source), a.roleInProfile(arn, class.Source)
		if class.Role.State == snapshot.Unread {
			a.need(c, gap.NodeRoles, a.profile(arn).Failures)
		}
	}
}

// readDisks returns those that a class lists, or else its image family's. A node shows
// whether a disk that does not say is encrypted, unless the class has just been changed.
func (c *cluster) readDisks(spec snapshot.NodeClass, source Source) Fact[[]snapshot.Disk] {
	disks, volumes := slices.Clone(spec.Disks), c.volumes[classKey{class: spec.Name}]
	if len(disks) == 0 {
		disks = lists.Map(karpenter.DefaultDisks(cmp.Or(spec.ImageFamily, "AL2")), func(disk karpenter.DefaultDisk) snapshot.Disk {
			return snapshot.Disk{Device: disk.Device, SizeGiB: disk.SizeGiB, Type: "gp3", Encrypted: new(true)}
		})
	}
	if spec.Proposed {
		volumes = nil
	}
	switch {
	case len(disks) == 0 && len(volumes) == 0:
		return Fact[[]snapshot.Disk]{}
	case len(disks) == 0:
		return found(volumes, FromNodes)
	}
	for i, disk := range disks {
		if volume, exists := lists.Find(volumes, func(v snapshot.Disk) bool { return v.Device == disk.Device }); exists && disk.Encrypted == nil {
			disks[i].Encrypted = volume.Encrypted
		}
	}
	return found(disks, source)
}
