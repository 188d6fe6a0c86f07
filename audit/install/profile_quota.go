package install

import (
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// profilesNearDefaultQuota is nine tenths of the 1,000 that IAM allows by default.
// A quota can only be raised, so with fewer it need not be read.
const profilesNearDefaultQuota = 900

// readProfileQuota asks for the quota where the cluster's profiles may help to fill it.
func (a *resolution) readProfileQuota(c *cluster) {
	if c.install.ProfileCount() > 0 && len(a.profileList().Value) >= profilesNearDefaultQuota {
		quota := observe(&a.observations, snapshot.Query{Kind: snapshot.ProfileQuotaQuery}, a.account.ProfileQuota)
		a.needUnlessDenied(c, gap.Profiles, "the quota of instance profiles", quota.Failures)
	}
}
