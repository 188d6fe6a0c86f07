package install

import (
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// prefetch asks for what the quick listings make likely to be needed. IAM's rate
// limit would otherwise lie idle while the nodes are listed.
func (a *resolution) prefetch() {
	// Among many accounts SCPs are slow to read, and matter only where there is Karpenter.
	if !a.settings.Scope.ManyAccounts {
		a.organization()
	}
	for region := range a.account.Regions {
		for _, template := range a.templates(region).Value {
			if creator := creatorOf(template); creator != "" && a.inScope(karpenter.ClusterOf(template.Tags)) {
				a.grantsOf(creator)
				a.events(region)
			}
		}
		for _, name := range a.clusterNames(region).Value {
			if a.inScope(name) {
				a.prefetchCluster(a.eks(region, name))
			}
		}
	}
	for _, profile := range a.madeProfiles().Value {
		if a.account.Regions[profile.region] == nil || !a.inScope(profile.cluster) {
			continue
		}
		a.profile(profile.arn)
		a.events(profile.region)
		if profile.role != "" {
			a.grantsOf(profile.role)
		}
	}
}

func (a *resolution) prefetchCluster(eks eksCluster) {
	a.roleList()
	eks.controlPlane()
	eks.askForKubernetes()
	for _, association := range eks.associations(mentionsKarpenter).Value {
		a.grantsOf(association.ActingRole())
	}
}

func mentionsKarpenter(serviceAccount snapshot.ServiceAccount) bool {
	return karpenter.Mentioned(string(serviceAccount))
}
