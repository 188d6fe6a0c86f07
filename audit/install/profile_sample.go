package install

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A profile's tags cost a call, and IAM answers about twenty a second. So where more
// than readAllProfiles have names of Karpenter's kind, nearly all of them left over,
// a sample is read, besides all that a node or a node class uses.
const (
	readAllProfiles = 100
	sampleOfAccount = 32
	sampleOfCluster = 8
)

// markSkipped marks the profiles outside the account's sample, unless something else
// has asked for them. The sample is the newest without a path, and the newest for
// each of several roles: a cluster may have left no other trace.
func (a *resolution) markSkipped(profiles []madeProfile) {
	if len(profiles) <= readAllProfiles || (a.settings.EveryProfile && a.planning) {
		return
	}
	// Once the reading is over, the sample is what was read. Drawn again from a redacted
	// snapshot, whose names sort differently, it would be another.
	var sample []madeProfile
	if a.planning {
		byAge := newestFirst(profiles)
		pathless := lists.Filter(byAge, func(p madeProfile) bool { return !p.hasPath })
		sample = slices.Concat(pathless[:min(len(pathless), sampleOfAccount)], firstOfEach(byAge, sampleOfAccount, madeProfile.roleAndPathStyle))
	}
	for i, profile := range profiles {
		inSample := slices.ContainsFunc(sample, func(p madeProfile) bool { return p.ARN == profile.ARN })
		profiles[i].skipped = !inSample && !a.account.Profiles[profile.ARN].Tried()
	}
}

// sampleProfilesOf asks for the profiles that a cluster's idle classes are likeliest
// to have. Once read, they are no longer skipped.
func (a *resolution) sampleProfilesOf(region, cluster string) {
	named := a.madeProfiles().byCluster[cluster]
	if !a.planning || !a.inScope(cluster) || !slices.ContainsFunc(named, func(p madeProfile) bool { return p.skipped }) {
		return
	}
	byAge := newestFirst(lists.Filter(named, func(p madeProfile) bool { return p.region == region || !p.hasPath }))
	few := min(sampleOfCluster, len(byAge))
	// The oldest are those of long-lived classes, and have the tags of older versions.
	sample := slices.Concat(byAge[:few], byAge[len(byAge)-few:],
		firstOfEach(byAge, few, madeProfile.path), firstOfEach(byAge, len(byAge), madeProfile.roleAndPathStyle))
	// Without a path, only its tags tell a profile from that of a namesake in another region.
	if slices.ContainsFunc(named, func(p madeProfile) bool { return p.region != "" && p.region != region }) {
		sample = append(sample, lists.Filter(byAge, func(p madeProfile) bool { return !p.hasPath })...)
	}
	for _, profile := range sample {
		if profile.skipped {
			a.profile(profile.ARN)
		}
	}
}

// path is the same for the profiles of one node class, from 1.7.
func (p madeProfile) path() string { return path.Dir(p.ARN) }

// roleAndPathStyle tells profiles from before 1.7 apart, because a policy may cover only the later ones.
func (p madeProfile) roleAndPathStyle() string { return fmt.Sprint(p.Role, p.hasPath) }

func newestFirst(profiles []madeProfile) []madeProfile {
	return slices.SortedFunc(slices.Values(profiles), func(x, y madeProfile) int {
		return cmp.Or(y.CreatedAt.Compare(x.CreatedAt), cmp.Compare(x.ARN, y.ARN))
	})
}

// firstOfEach returns the first profile of each kind, for at most limit kinds.
func firstOfEach(profiles []madeProfile, limit int, kindOf func(madeProfile) string) (first []madeProfile) {
	seen := map[string]bool{}
	for _, profile := range profiles {
		if kind := kindOf(profile); !seen[kind] && len(first) < limit {
			seen[kind], first = true, append(first, profile)
		}
	}
	return first
}

// skippedProfilesOf returns the skipped profiles that are a cluster's by their path or,
// without one, because every profile of that name which was read is the cluster's.
func (a *resolution) skippedProfilesOf(region, cluster string) (skipped []snapshot.ListedProfile) {
	made := a.madeProfiles()
	read := lists.Filter(made.byCluster[cluster], func(p madeProfile) bool { return !p.skipped })
	nameSuffices := len(read) > 0 && !made.hasLookalikes[cluster] && !slices.ContainsFunc(read, func(p madeProfile) bool { return p.region != region })
	for _, profile := range made.byCluster[cluster] {
		if profile.skipped && (profile.region == region || (profile.region == "" && nameSuffices)) {
			skipped = append(skipped, profile.ListedProfile)
		}
	}
	return skipped
}

// needEveryProfile makes a gap of a snapshot that holds only a sample, and withholds
// the other profiles, which a custom rule would take for untagged.
func (a *resolution) needEveryProfile(c *cluster) {
	in := c.install
	mayBeItsOwn := func(p madeProfile) bool { return p.skipped && (p.region == in.Region || !p.hasPath) }
	if profile, exists := lists.Find(a.madeProfiles().byCluster[in.Name], mayBeItsOwn); exists {
		a.need(c, gap.Profiles, a.profile(profile.ARN).Failures)
		in.SkippedProfiles = nil
	}
}

func (a *resolution) noteSkippedProfiles() {
	if a.profiles == nil {
		return
	}
	if skipped := lists.Filter(a.profiles.Value, func(p madeProfile) bool { return p.skipped && a.inScope(p.cluster) }); len(skipped) > 0 {
		a.note("", "", fmt.Sprintf("the tags of %d unused instance profiles with names like Karpenter's: of so many, only a sample is read", len(skipped)))
	}
}
