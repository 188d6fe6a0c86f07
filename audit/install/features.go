package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeFeatures says which optional features are on or off. Seeing no use of
// one leaves it unknown, since a pool may be about to use it.
func (a *resolution) describeFeatures(c *cluster) {
	in := c.install
	in.Settings = Features{karpenter.FeaturePricing: found(a.account.Partition != "aws-us-gov", Assumed)} // GovCloud has no pricing API
	if in.EKS.State != snapshot.Unread {
		in.Settings[karpenter.FeatureEKS] = found(in.EKS.Found(), FromEKS)
	}
	switch {
	case in.Queue.State == snapshot.Absent:
		in.Settings[karpenter.FeatureQueue] = found(false, FromGrants)
	case in.Queue.State == snapshot.Found && mayExist(in.Queue.Value):
		in.Settings[karpenter.FeatureQueue] = found(true, in.Queue.Source)
	}
	c.turnOnRefusedFeatures()

	for _, class := range lists.Filter(in.Classes, func(class *Class) bool { return class.Source == "" }) {
		class.Features = Features{
			karpenter.FeatureManagedProfile: a.makesProfile(c, class),
			karpenter.FeatureDefaultAMI:     usesDefaultAMI(class.Images, in.Nodes.State),
		}
	}
	for _, pool := range in.Pools {
		if pool.Features == nil {
			pool.Features = Features{}
		}
		for _, node := range c.members[pool] {
			pool.Features.seenOnNode(karpenter.FeatureSpot, node.Spot)
			pool.Class.Features.seenOnNode(karpenter.FeatureCapacityReservation, node.CapacityReservation != "")
			pool.Class.Features.seenOnNode(karpenter.FeaturePlacementGroup, node.PlacementGroup != "")
		}
	}
}

// seenOnNode turns a feature on, unless the class or pool itself says otherwise.
func (f Features) seenOnNode(feature karpenter.Feature, seen bool) {
	if seen && f.State(feature) == Unknown {
		f[feature] = found(true, FromNodes)
	}
}

// makesProfile says whether a class sets spec.role, and so has Karpenter make its profile.
func (a *resolution) makesProfile(c *cluster, class *Class) Fact[bool] {
	in := c.install
	switch profile := class.Profile.Value; {
	case in.IsAutoMode():
		return autoModeMakesProfile(in, class)
	case in.Version.LeavesProvisioners && in.EKS.State != snapshot.Absent:
		// Node classes replace node templates, and on EKS nearly all of them set spec.role.
		return found(true, Assumed)
	case slices.Contains(in.Profiles.Value, profile):
		return found(true, FromProfile)
	case profile != "" && in.Profiles.Found() && !in.Version.LeavesProvisioners:
		return found(false, class.Profile.Source)
	case profile == "" && len(in.Nodes.Value) == 0 && in.Controller.Value != "" && a.grantsOf(in.Controller.Value).makesProfiles:
		// Nothing was ever launched, so the policy is the only sign of what the class says.
		return found(true, FromGrants)
	}
	return Fact[bool]{}
}

// usesDefaultAMI goes by the owner: an alias, which is the default, resolves only
// to Amazon's images.
func usesDefaultAMI(images Fact[[]snapshot.Image], nodes snapshot.State) Fact[bool] {
	switch {
	case slices.ContainsFunc(images.Value, func(image snapshot.Image) bool { return image.OwnerAlias == "amazon" }):
		return found(true, FromNodes)
	case images.State == snapshot.Unread || nodes == snapshot.Unread:
		return Fact[bool]{}
	case len(images.Value) == 0:
		return found(true, Assumed)
	default:
		return found(false, FromNodes)
	}
}
