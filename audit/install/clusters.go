package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// cluster is a cluster that may run Karpenter, while its install is worked out.
type cluster struct {
	install *Install
	eks     eksCluster
	search  search
	// kube holds its own objects. deployment is the controller that works for it, or nil.
	kube       snapshot.Lookup[snapshot.Kubernetes]
	deployment *deployment
	// saved is nil unless the snapshot is of format 1.
	saved *snapshot.Format1Conclusions
	// waiting says that the search for its controller waits for a read.
	waiting bool
	// joined is otherClustersJoined, once that is known.
	joined []string
	// tagKeys is policyTagKeys, once that is known.
	tagKeys []string
	// events are the controller's calls, the newest first.
	events []snapshot.Event
	// members holds the nodes of each of its pools.
	members map[*Pool][]*snapshot.Instance
	// templates are the launch templates that have not leaked, the newest first.
	templates []snapshot.LaunchTemplate
	// requests and volumes hold what each class's templates ask for, and one node's disks.
	requests map[classKey]launchRequest
	volumes  map[classKey][]snapshot.Disk
}

// hasResources reports whether a node, launch template or instance profile shows
// that Karpenter has run for the cluster.
func (c *cluster) hasResources() bool {
	in := c.install
	return len(in.Nodes.Value)+len(in.LaunchTemplates.Value)+in.ProfileCount() > 0
}

func (c *cluster) runsKarpenter() bool {
	return c.hasResources() || c.install.Controller.Value != "" || c.saved != nil || c.deployment != nil
}

func (a *resolution) newCluster(region, name string) *cluster {
	return &cluster{
		install: &Install{Region: region, Name: name, NameSetting: name, OutOfScope: !a.inScope(name)},
		eks:     a.eks(region, name),
		kube:    a.objectsOf(region, name, false),
	}
}

// clustersIn returns, by name, the EKS clusters of a region and the clusters that
// Karpenter's resources there name. A region waits for no other.
func (a *resolution) clustersIn(region string) []*cluster {
	pending := a.checkpoint()
	nodes, templates, eksNames := a.nodes(region), a.templates(region), a.clusterNames(region)
	made := a.madeProfiles()
	if pending() || made.pending {
		return nil
	}
	a.addGaps(region, "", nodes.Failures, gap.Clusters, gap.Nodes)
	a.addGaps(region, "", eksNames.Failures, gap.Clusters, gap.EKS)
	if nodes.Found() && eksNames.Found() {
		a.result.ListedRegions = append(a.result.ListedRegions, region)
	}
	if saved := a.account.Regions[region].Format1Clusters; len(saved) > 0 {
		return a.format1Clusters(region, saved)
	}

	nodesOf := lists.GroupBy(a.nodesToResolve(nodes.Value), func(node *snapshot.Instance) string { return a.clusterOf(node, eksNames.Value) })
	templatesOf := lists.GroupBy(templates.Value, func(t snapshot.LaunchTemplate) string { return karpenter.ClusterOf(t.Tags) })
	delete(templatesOf, "")
	names := slices.Concat(eksNames.Value, lists.Keys(nodesOf), lists.Keys(templatesOf), lists.Keys(a.account.Regions[region].Kubernetes))
	// A deleted cluster's profiles need no sample if their paths place them.
	sampled := slices.Clone(names)
	for _, profile := range made.Value {
		if profile.region == region {
			names = append(names, profile.cluster)
			if !profile.hasPath {
				sampled = append(sampled, profile.cluster)
			}
		}
	}
	for _, name := range lists.Set(sampled) {
		a.sampleProfilesOf(region, name)
	}
	return lists.Map(lists.Set(names), func(name string) *cluster {
		c := a.newCluster(region, name)
		in := c.install
		in.Nodes, in.LaunchTemplates = snapshot.WithValue(nodes, nodesOf[name]), snapshot.WithValue(templates, templatesOf[name])
		in.Profiles, in.SkippedProfiles = a.profilesOf(region, name, in.Nodes.Value), a.skippedProfilesOf(region, name)
		if name == "" || (eksNames.Found() && !slices.Contains(eksNames.Value, name)) {
			in.EKS.State = snapshot.Absent
		}
		return c
	})
}

// readControlPlane is apart from listing the clusters, because those out of scope
// are described only when they may hold the controller of one in scope.
func (a *resolution) readControlPlane(c *cluster) {
	if in := c.install; !in.EKS.Tried() {
		in.EKS = c.eks.controlPlane()
		a.need(c, gap.EKS, in.EKS.Failures)
	}
}

// clusterOf places a node that has lost its ownership tags by what else it has.
func (a *resolution) clusterOf(node *snapshot.Instance, eksNames []string) string {
	if name := karpenter.ClusterOf(node.Tags); name != "" {
		return name
	}
	if profile, made := lists.Find(a.madeProfiles().Value, func(p madeProfile) bool { return p.ARN == node.Profile }); made {
		return profile.cluster
	}
	if name := node.Tags[karpenter.DiscoveryTag]; slices.Contains(eksNames, name) {
		return name
	}
	return ""
}

// nodesToResolve returns all of the nodes or, while planning, the newest of those
// that would lead to the same reads. That keeps planning quick for any fleet.
func (a *resolution) nodesToResolve(nodes []snapshot.Instance) []*snapshot.Instance {
	pointers := func() []*snapshot.Instance {
		all := make([]*snapshot.Instance, len(nodes))
		for i := range nodes {
			all[i] = &nodes[i]
		}
		return all
	}
	if !a.planning || len(nodes) == 0 {
		return pointers()
	}
	distinct, _ := a.distinctNodes.Get(&nodes[0], func() ([]*snapshot.Instance, error) {
		alike := lists.GroupBy(pointers(), referencesOf)
		return lists.Map(lists.Keys(alike), func(key string) *snapshot.Instance { return newest(alike[key]) }), nil
	})
	return distinct
}

// referencesOf joins all that a node has which can lead to a read.
func referencesOf(node *snapshot.Instance) string {
	poolKey, pool := karpenter.PoolOf(node.Tags)
	return strings.Join(append([]string{
		karpenter.ClusterOf(node.Tags), node.Tags[karpenter.DiscoveryTag], node.Tags[karpenter.JoinedClusterTag],
		poolKey, pool, classNameOf(node.Tags), node.Profile, node.Image, node.Subnet, node.State,
	}, node.SecurityGroups...), "\x00")
}

// newest returns the node that was launched last or, of several, the first by ID.
func newest(nodes []*snapshot.Instance) *snapshot.Instance {
	return slices.MaxFunc(nodes, func(a, b *snapshot.Instance) int {
		return cmp.Or(a.LaunchedAt.Compare(b.LaunchedAt), cmp.Compare(b.ID, a.ID))
	})
}

// lastLaunched returns the nodes that are as new as the newest.
func lastLaunched(nodes []*snapshot.Instance) []*snapshot.Instance {
	if len(nodes) == 0 {
		return nil
	}
	last := newest(nodes).LaunchedAt
	return lists.Filter(nodes, func(node *snapshot.Instance) bool { return node.LaunchedAt.Equal(last) })
}

// idsOf returns the distinct IDs or ARNs that some nodes refer to.
func idsOf(nodes []*snapshot.Instance, of func(*snapshot.Instance) []string) []string {
	seen := map[string]bool{}
	for _, node := range nodes {
		for _, id := range of(node) {
			seen[id] = true
		}
	}
	delete(seen, "")
	return lists.Keys(seen)
}

func (a *resolution) describeNodeGroups(c *cluster) {
	in := c.install
	a.need(c, gap.LaunchTemplates, in.LaunchTemplates.Failures)
	members := a.nodeGroups(in.Region)
	a.need(c, gap.NodeGroups, members.Failures)
	for _, member := range members.Value {
		if cmp.Or(member.Tags[karpenter.NodeGroupClusterTag], karpenter.ClusterOf(member.Tags)) == in.Name {
			in.NodeGroups = append(in.NodeGroups, member)
		}
	}
}

// creatorOf returns the name of the role that made a template as Karpenter, or "".
func creatorOf(template snapshot.LaunchTemplate) string {
	if !karpenter.IsTemplateName(template.Name) {
		return ""
	}
	return iam.NameOf(template.Creator)
}
