package install

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// madeProfile is an instance profile that Karpenter made or, if its tags are unread or
// skipped, may have made.
type madeProfile struct {
	snapshot.ListedProfile
	cluster string
	// region is empty if its tags do not tell, or are unread.
	region string
	// hasPath says that its ARN names the region and the cluster, as from 1.7.
	hasPath bool
	// failures are why its tags are unread.
	failures []snapshot.Failure
	// skipped says that it is outside the sample whose tags are read.
	skipped bool
}

// madeProfiles holds them in the order of their ARNs.
type madeProfiles struct {
	snapshot.Lookup[[]madeProfile]
	byCluster map[string][]madeProfile
	// hasLookalikes holds the cluster names that also begin a profile which is not known to be Karpenter's.
	hasLookalikes map[string]bool
	// pending says that some are still being read.
	pending bool
}

// madeProfiles is the one place that decides whether Karpenter made a profile.
// Tags cost a call each, so they are asked for only where the name is of
// Karpenter's kind and no path settles the matter.
func (a *resolution) madeProfiles() *madeProfiles {
	if a.profiles != nil {
		return a.profiles
	}
	pending := a.checkpoint()
	listing := a.profileList()
	var named []madeProfile
	for _, listed := range listing.Value {
		cluster, region := karpenter.ParseProfileARN(listed.ARN)
		if cluster != "" && a.account.Profiles[listed.ARN].State != snapshot.Absent {
			named = append(named, madeProfile{ListedProfile: listed, cluster: cluster, region: region, hasPath: region != ""})
		}
	}
	a.markSkipped(named)
	made := &madeProfiles{Lookup: snapshot.WithValue[[]snapshot.ListedProfile, []madeProfile](listing, nil), hasLookalikes: map[string]bool{}}
	for _, profile := range named {
		name := profile.cluster // its tags may name another
		if profile.hasPath || (a.inScope(name) && (profile.skipped || a.placeByTags(&profile))) {
			made.Value = append(made.Value, profile)
		} else {
			made.hasLookalikes[name] = true
		}
	}
	made.byCluster, made.pending = lists.GroupBy(made.Value, func(p madeProfile) string { return p.cluster }), pending()
	a.profiles = made
	return made
}

// placeByTags reports whether a profile's tags are Karpenter's, or may be.
func (a *resolution) placeByTags(profile *madeProfile) bool {
	read := a.profile(profile.ARN)
	tags := read.Value.Tags
	if !tags.Found() {
		profile.failures = read.Failures
		return true
	}
	cluster := karpenter.ClusterOf(tags.Value)
	profile.cluster, profile.region = cmp.Or(cluster, profile.cluster), tags.Value[karpenter.RegionTag]
	return tags.Value[karpenter.NodeClassTag] != "" || (profile.region != "" && cluster != "")
}

// profilesOf returns the ARNs of the profiles that Karpenter made for a cluster.
func (a *resolution) profilesOf(region, name string, nodes []*snapshot.Instance) snapshot.Lookup[[]string] {
	made := a.madeProfiles()
	arns := snapshot.WithValue[[]madeProfile, []string](made.Lookup, nil)
	for _, profile := range made.byCluster[name] {
		inUse := func(node *snapshot.Instance) bool { return node.Profile == profile.ARN }
		switch {
		case profile.skipped:
		case len(profile.failures) > 0:
			alsoNeeds(&arns, snapshot.Lookup[string]{Failures: profile.failures})
		case profile.region == region, profile.region == "" && slices.ContainsFunc(nodes, inUse):
			arns.Value = append(arns.Value, profile.ARN)
		}
	}
	return arns
}

// describeProfiles asks for the tags of Karpenter's profiles, and for the roles
// in those that nodes use. Nothing is asked of a ready-made profile's tags.
func (a *resolution) describeProfiles(c *cluster) {
	in := c.install
	a.need(c, gap.Profiles, in.Profiles.Failures)
	if a.settings.EveryProfile {
		a.needEveryProfile(c)
	}
	for _, arn := range in.Profiles.Value {
		a.need(c, gap.Profiles, a.profile(arn).Failures)
	}
	for _, arn := range idsOf(in.Nodes.Value, profileOf) {
		if profile := a.profile(arn); profile.State == snapshot.Unread {
			a.need(c, gap.NodeRoles, profile.Failures)
		}
	}
}

func profileOf(node *snapshot.Instance) []string { return []string{node.Profile} }
