package install

import (
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// prefetch asks for what the quick listings make likely to be needed. IAM's rate
// limit would otherwise lie idle while the nodes are listed.
func (a *resolution) prefetch() {
	// These are slow to read, and among many accounts matter only where there is Karpenter.
	if !a.settings.Scope.ManyAccounts {
		a.organization()
		a.roleList()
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
		if profile.skipped || a.account.Regions[profile.region] == nil || !a.inScope(profile.cluster) {
			continue
		}
		a.profile(profile.ARN)
		a.events(profile.region)
		if profile.Role != "" {
			a.grantsOf(profile.Role)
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

// assumeLikelyController lets the reads that follow from a controller begin while only
// the listing of roles, which can take seconds, keeps it from being settled. It
// reports whether there is such a role. Only reads rest on the guess, never a verdict.
func (a *resolution) assumeLikelyController(c *cluster) bool {
	s := &c.search
	switch {
	case a.account.RoleList.Tried() || !c.install.EKS.Found():
		return false
	case s.flagged != nil:
		s.chosen = s.flagged
	case len(s.linked) == 1:
		s.chosen = &s.linked[0]
	case len(s.linked) == 0 && s.creator != "":
		s.chosen = &candidate{role: s.creator, source: FromLaunchTemplate, host: c}
	default:
		return false
	}
	c.install.Controller = found(s.chosen.role, s.chosen.source)
	return a.grantsOf(s.chosen.role).complete
}

func mentionsKarpenter(serviceAccount snapshot.ServiceAccount) bool {
	return karpenter.Mentioned(string(serviceAccount))
}
