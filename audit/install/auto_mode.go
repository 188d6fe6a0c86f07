package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// EKS Auto Mode is an install of its own, beside any Karpenter of the same cluster. Its
// controller is the cluster role, so there is nothing to search for. It has no pod, queue
// or CNI role, and its nodes, classes and pools are worked out as Karpenter's are.

// autoModeMetadata is what every node of Auto Mode gets. No class can change it.
var autoModeMetadata = snapshot.Metadata{Endpoint: "enabled", Tokens: "required", HopLimit: 1}

// IsAutoMode reports whether the install is EKS Auto Mode.
func (in *Install) IsAutoMode() bool { return in.Version.Judged == karpenter.AutoMode }

// autoModeOf returns nil unless the cluster is in scope and has Auto Mode turned on.
func (a *resolution) autoModeOf(host *cluster) *cluster {
	region, name, eks := host.install.Region, host.install.Name, host.install.EKS
	if host.install.OutOfScope || !eks.Value.AutoMode {
		a.checkNothingIsProposedForAutoMode(host)
		return nil
	}
	if eks.Value.AutoModeConfig.ClusterRole == "" {
		a.note(region, name, "EKS Auto Mode, since the cluster's role is not on record")
		return nil
	}
	c := a.newCluster(region, name)
	c.kube = a.objectsOf(region, name, true)
	in, version := c.install, karpenter.AutoMode
	in.EKS, in.Controller = eks, found(a.renamed(a.roleARN(eks.Value.AutoModeConfig.ClusterRole)), FromEKS)
	in.Version = Version{Running: version, Stated: version, Judged: version, Source: karpenter.FromAutoMode, Era: karpenter.EraOf(version, "")}
	in.Profiles.State, in.Queue.State, in.CNIRole.State, in.CloudTrail = snapshot.Found, snapshot.Absent, snapshot.Absent, snapshot.Skipped

	held := a.account.Regions[region].AutoMode
	pending := a.checkpoint()
	nodes := observe(&a.observations, snapshot.Query{Kind: snapshot.InstancesQuery, Region: region, Name: snapshot.OfAutoMode}, held.Nodes)
	templates := observe(&a.observations, snapshot.Query{Kind: snapshot.TemplatesQuery, Region: region, Name: snapshot.OfAutoMode}, held.LaunchTemplates)
	c.waiting = pending()
	a.need(c, gap.Nodes, nodes.Failures)
	a.need(c, gap.LaunchTemplates, templates.Failures)
	in.Nodes = snapshot.WithValue(nodes, lists.Filter(a.nodesToResolve(nodes.Value), func(node *snapshot.Instance) bool {
		return karpenter.ClusterOf(node.Tags) == name
	}))
	in.LaunchTemplates = snapshot.WithValue(templates, lists.Filter(templates.Value, func(t snapshot.LaunchTemplate) bool {
		return karpenter.ClusterOf(t.Tags) == name
	}))
	return c
}

// objectsOf returns a cluster's objects with only the classes and pools of Auto Mode, or only the others.
func (a *resolution) objectsOf(region, name string, autoMode bool) snapshot.Lookup[snapshot.Kubernetes] {
	objects := a.account.Regions[region].Kubernetes[name]
	classes, pools := &objects.Value.Classes.Value, &objects.Value.Pools.Value
	*classes = lists.Filter(*classes, func(class snapshot.NodeClass) bool { return class.IsAutoMode() == autoMode })
	*pools = lists.Filter(*pools, func(pool snapshot.NodePool) bool { return pool.IsAutoMode() == autoMode })
	return objects
}

// checkNothingIsProposedForAutoMode keeps a class that no rule will see from passing.
func (a *resolution) checkNothingIsProposedForAutoMode(c *cluster) {
	in := c.install
	for _, class := range a.objectsOf(in.Region, in.Name, true).Value.Classes.Value {
		if class.Proposed {
			a.result.Gaps = append(a.result.Gaps, gap.Gap{
				Kind: gap.Setting, Account: a.account.ID, Region: in.Region, Cluster: in.Name, Affects: []gap.Part{gap.Verdicts},
				Operation: class.String(), Error: "it is for EKS Auto Mode, which is not seen to be turned on in this cluster",
			})
		}
	}
}

// describeAutoMode is describe for the install that autoModeOf returns.
func (a *resolution) describeAutoMode(c *cluster) *Install {
	in := c.install
	a.organization()
	a.need(c, gap.SpotRole, a.spotRole().Failures)
	a.grantsOf(in.Controller.Value)
	if c.waiting {
		return in
	}
	a.describeProfiles(c)
	a.readTemplates(c)
	a.readVolumes(c)
	a.describeNetwork(c)
	a.describeClasses(c)
	for _, class := range in.Classes {
		class.Metadata = found(autoModeMetadata, FromEKS)
	}
	a.describeNodeRoles(c)
	a.describeAccessPolicies(c)
	a.describePolicies(c)
	if !a.planning {
		a.describeClaims(c)
		a.describeFeatures(c)
		a.describeClassTags(c)
	}
	return in
}

// addBuiltInPools adds the pools that EKS makes. It keeps their class as it made it, so
// that has the configured role and no tag of the user's, whatever its nodes have got since.
func (a *resolution) addBuiltInPools(c *cluster) {
	in, config := c.install, c.install.EKS.Value.AutoModeConfig
	if !in.IsAutoMode() || len(config.BuiltInPools) == 0 {
		return
	}
	for _, name := range config.BuiltInPools {
		if !slices.ContainsFunc(in.Pools, func(pool *Pool) bool { return pool.Name == name }) {
			c.addPool(&Pool{Name: name, Class: a.classWithoutNodes(c, classKey{class: DefaultName}, nil)}, nil)
		}
	}
	for _, class := range lists.Filter(in.Classes, func(class *Class) bool { return class.Name == DefaultName }) {
		class.Tags = ClassTags{Source: FromEKS}
		if config.NodeRole != "" {
			class.Role = found(a.renamed(a.roleARN(config.NodeRole)), FromEKS)
		}
	}
}

// autoModeMakesProfile is makesProfile for Auto Mode, whose profiles are told by their names.
func autoModeMakesProfile(in *Install, class *Class) Fact[bool] {
	if class.Role.Source == FromEKS {
		return found(true, FromEKS)
	}
	if class.Profile.Value == "" {
		return Fact[bool]{}
	}
	prefix := karpenter.Names{Cluster: in.Name, Region: in.Region}.Fill(in.Version.Era.ProfilePrefix)
	if strings.HasPrefix(iam.NameOf(class.Profile.Value), prefix) {
		return found(true, class.Profile.Source)
	}
	return Fact[bool]{}
}

// describeAccessPolicies reads those of each node role that has an access entry.
func (a *resolution) describeAccessPolicies(c *cluster) {
	const what = "The access policies of Auto Mode's node roles"
	in := c.install
	for _, role := range lists.Filter(in.NodeRoles.Value, func(role string) bool { return in.AccessEntries[role].Found() }) {
		held := c.eks.held.AccessPolicies[role]
		if a.before != nil && !a.planning && !held.Tried() {
			a.note(in.Region, in.Name, what+": the entry of "+iam.NameOf(role)+" was not read before the change")
			continue
		}
		policies := observe(&a.observations, c.eks.query(snapshot.AccessPoliciesQuery, role), held)
		a.needUnlessDenied(c, gap.NodeRoles, what, policies.Failures)
		snapshot.Put(&in.AccessPolicies, role, policies)
	}
}
