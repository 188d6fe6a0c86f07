package install

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A profile's tags cost a call, and IAM answers about twenty a second. So where more
// than readAllProfiles have names of Karpenter's kind, nearly all of them left over,
// a sample is read: the newest in the account and in each cluster that exists, one
// for each role there, and all that a node or a node class uses.
const (
	readAllProfiles = 100
	newestInAccount = 32
	newestInCluster = 8
)

// markSkipped marks the profiles that are not among the account's newest, unless
// something else has asked for them.
func (a *resolution) markSkipped(profiles []madeProfile) {
	if len(profiles) <= readAllProfiles {
		return
	}
	oldestRead := newestFirst(profiles)[newestInAccount-1]
	for i, profile := range profiles {
		profiles[i].skipped = byAge(profile, oldestRead) > 0 && !a.account.Profiles[profile.ARN].Tried()
	}
}

func byAge(x, y madeProfile) int {
	return cmp.Or(y.CreatedAt.Compare(x.CreatedAt), cmp.Compare(x.ARN, y.ARN))
}

func newestFirst(profiles []madeProfile) []madeProfile {
	return slices.SortedFunc(slices.Values(profiles), byAge)
}

// sampleProfilesOf asks for the profiles that a cluster's idle classes are likeliest
// to have. Once read, they are no longer skipped.
func (a *resolution) sampleProfilesOf(region, cluster string) {
	candidates := lists.Filter(a.madeProfiles().byCluster[cluster], func(p madeProfile) bool { return p.region == region || !p.hasPath() })
	roleSeen := map[string]bool{}
	for i, profile := range newestFirst(candidates) {
		if profile.skipped && a.inScope(cluster) && (i < newestInCluster || !roleSeen[profile.Role]) {
			a.profile(profile.ARN)
		}
		roleSeen[profile.Role] = true
	}
}

// skippedProfilesOf returns the skipped profiles that are a cluster's by their path or,
// without one, because every profile of that name which was read is the cluster's.
func (a *resolution) skippedProfilesOf(region, cluster string) (skipped []snapshot.ListedProfile) {
	made := a.madeProfiles()
	read := lists.Filter(made.byCluster[cluster], func(p madeProfile) bool { return !p.skipped })
	nameSuffices := len(read) > 0 && !made.namesOfOthers[cluster] && !slices.ContainsFunc(read, func(p madeProfile) bool { return p.region != region })
	for _, profile := range made.byCluster[cluster] {
		if profile.skipped && (profile.region == region || (profile.region == "" && nameSuffices)) {
			skipped = append(skipped, profile.ListedProfile)
		}
	}
	return skipped
}

func (a *resolution) noteSkippedProfiles() {
	if a.profiles == nil {
		return
	}
	if skipped := lists.Filter(a.profiles.Value, func(p madeProfile) bool { return p.skipped && a.inScope(p.cluster) }); len(skipped) > 0 {
		a.note("", "", fmt.Sprintf("the tags of %d unused instance profiles with names like Karpenter's: of so many, only the newest are read", len(skipped)))
	}
}
