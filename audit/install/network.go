package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func subnetOf(node *snapshot.Instance) []string         { return []string{node.Subnet} }
func securityGroupsOf(node *snapshot.Instance) []string { return node.SecurityGroups }
func imageOf(node *snapshot.Instance) []string          { return []string{node.Image} }

// describeNetwork finds the subnets, security groups and images that launches use.
func (a *resolution) describeNetwork(c *cluster) {
	in := c.install
	if c.saved != nil {
		in.Subnets, in.SecurityGroups, in.Images = savedFact(c.saved.Subnets), savedFact(c.saved.SecurityGroups), savedFact(c.saved.Images)
		return
	}
	region, eks := a.account.Regions[in.Region], in.EKS.Value
	nodes := in.Nodes.Value
	groups := lists.Set(append(idsOf(nodes, securityGroupsOf), c.inTemplates(func(r launchRequest) []string { return r.SecurityGroups })...))
	images := lists.Set(append(idsOf(nodes, imageOf), c.inTemplates(func(r launchRequest) []string { return r.images })...))
	in.Subnets = a.networkResources(c, networkKind{snapshot.SubnetQuery, gap.Subnets, region.Subnets, idsOf(nodes, subnetOf), eks.Subnets})
	in.SecurityGroups = a.networkResources(c, networkKind{snapshot.SecurityGroupQuery, gap.SecurityGroups, region.SecurityGroups, groups, []string{eks.SecurityGroup}})
	in.Images = readAll(a, c, gap.Images, FromNodes, images, func(id string) snapshot.Lookup[snapshot.Image] {
		return a.image(in.Region, id)
	})
}

// networkKind is subnets or security groups, which are found in the same way.
type networkKind struct {
	query snapshot.QueryKind
	part  gap.Part
	held  snapshot.Network
	// These hold the IDs that nodes and templates use, and that the control plane does.
	inUse, ofEKS []string
}

// networkResources takes what a cluster's launches use or, with none, what carries
// its discovery tag, or else what its control plane uses.
func (a *resolution) networkResources(c *cluster, kind networkKind) Fact[[]snapshot.Resource] {
	in := c.install
	query := func(name string) snapshot.Query {
		return snapshot.Query{Kind: kind.query, Region: in.Region, Name: name}
	}
	byID := func(id string) snapshot.Lookup[snapshot.Resource] {
		return observe(&a.observations, query(id), kind.held.ByID[id])
	}
	if len(in.Nodes.Value)+len(kind.inUse) > 0 {
		return readAll(a, c, kind.part, FromNodes, kind.inUse, byID)
	}
	discoverable := observe(&a.observations, query(snapshot.Discoverable), kind.held.Discoverable)
	a.need(c, kind.part, discoverable.Failures)
	tagged := lists.Filter(discoverable.Value, func(r snapshot.Resource) bool { return r.Tags[karpenter.DiscoveryTag] == in.Name })
	if len(tagged) > 0 || !discoverable.Found() {
		return Fact[[]snapshot.Resource]{State: discoverable.State, Value: tagged, Source: FromDiscoveryTag}
	}
	return readAll(a, c, kind.part, FromEKS, lists.Names(kind.ofEKS), byID)
}

// readAll returns those of some resources that still exist.
func readAll[T any](a *resolution, c *cluster, part gap.Part, source Source, ids []string, read func(id string) snapshot.Lookup[T]) Fact[[]T] {
	all := found([]T{}, source)
	for _, id := range ids {
		switch resource := read(id); resource.State {
		case snapshot.Found:
			all.Value = append(all.Value, resource.Value)
		case snapshot.Unread:
			all.State = snapshot.Unread
			a.need(c, part, resource.Failures)
		case snapshot.Absent, snapshot.Skipped:
		}
	}
	return all
}

// withIDs narrows an install's resources to those of one class. With no IDs to go
// by, as for a class without nodes, all of them stand in.
func withIDs[T any](all Fact[[]T], ids []string, idOf func(T) string) Fact[[]T] {
	if len(ids) > 0 {
		wanted := lists.GroupBy(ids, func(id string) string { return id })
		all.Value = lists.Filter(all.Value, func(item T) bool { return wanted[idOf(item)] != nil })
	}
	return all
}

// publicBySubnets says whether some subnet gives a public address to a launch that does not say.
func publicBySubnets(subnets Fact[[]snapshot.Resource]) Fact[bool] {
	public := slices.ContainsFunc(subnets.Value, func(subnet snapshot.Resource) bool { return subnet.MapsPublicIP })
	if subnets.State != snapshot.Found || len(subnets.Value) == 0 {
		return Fact[bool]{Value: public}
	}
	return found(public, FromSubnets)
}

// publicIP says whether a class's launches ask for a public address. latest is its
// newest node, or nil.
func publicIP(request launchRequest, subnets Fact[[]snapshot.Resource], latest *snapshot.Instance) Fact[bool] {
	if request.PublicIP != nil {
		return found(*request.PublicIP, FromLaunchTemplate)
	}
	bySubnets := publicBySubnets(subnets)
	public := bySubnets.Value
	switch {
	case request.Profile != "": // the template was read, and leaves it to the subnet
		return bySubnets
	case latest == nil && !public:
		return bySubnets
	case latest == nil, latest.State != "running" && (public || latest.PublicIP):
		return Fact[bool]{} // the class may turn the address off, and a stopped node gives it up
	case latest.PublicIP && !public:
		return Fact[bool]{} // an Elastic IP may have been attached later
	}
	return found(latest.PublicIP, FromNodes)
}

func resourceID(r snapshot.Resource) string { return iam.NameOf(r.ARN) }

func imageID(image snapshot.Image) string { return image.ID }
