package report

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
)

const readClosedRegion = "read a closed region"

// addClosedRegionGaps makes a gap for each cluster that an earlier report has in a
// region which is now closed to the scanner. That report may itself have only the
// gap, which so lasts along a chain of baselines.
func (r *Report) addClosedRegionGaps(old *Report) {
	var known []ClusterKey
	for key := range old.clustersByKey() {
		known = append(known, key)
	}
	for _, g := range old.Gaps {
		if g.Operation == readClosedRegion {
			known = append(known, ClusterKey{Account: g.Account, Region: g.Region, Cluster: g.Cluster})
		}
	}
	for _, key := range known {
		closed := func(a Account) bool { return a.ID == key.Account && slices.Contains(a.ClosedRegions, key.Region) }
		if r.Scope.includes(key.Cluster) && slices.ContainsFunc(r.Scope.Accounts, closed) {
			r.Gaps = append(r.Gaps, Gap{
				Kind: gap.Read, Account: key.Account, Region: key.Region, Cluster: key.Cluster, Affects: []gap.Part{gap.Clusters},
				Operation: readClosedRegion,
				Error: "a service control policy closes the region to the scanner, and an earlier scan found Karpenter there; " +
					"exempt the scanner from it, or leave the region out",
			})
		}
	}
}
