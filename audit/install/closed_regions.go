package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// scpDenial returns the refusal by which an SCP left nothing to see in a region,
// as one that an organization has closed. It returns nil for any other region.
func (a *resolution) scpDenial(region string) []snapshot.Failure {
	nodes, eksNames := a.nodes(region), a.clusterNames(region)
	if len(nodes.Value)+len(eksNames.Value)+len(a.templates(region).Value) > 0 {
		return nil
	}
	failures := nodes.Failures
	if nodes.Found() {
		failures = eksNames.Failures
	}
	return lists.Filter(failures, func(f snapshot.Failure) bool { return f.Refusal == snapshot.DeniedBySCP })
}

// reportClosedRegion makes a gap of a closed region if there is reason to think
// that Karpenter runs there, or no way to tell. Otherwise it makes a note.
func (a *resolution) reportClosedRegion(region string) {
	switch suspected, failures := a.mayRunIn(region); {
	case suspected:
		a.addGaps(region, "", a.scpDenial(region), gap.Clusters)
	case len(failures) > 0:
		a.addGaps(region, "", failures, gap.Clusters)
		a.note(region, "", "a service control policy closes the region to the scanner")
	default:
		a.result.ClosedRegions = append(a.result.ClosedRegions, region)
		a.note(region, "", "a service control policy closes the region to the scanner, and nothing points to Karpenter there")
	}
}

// mayRunIn reports whether the user, a profile of Karpenter's, or a controller's
// trust or policies name the region. The controller of a cluster that cannot be
// seen is known only by its name or service account.
func (a *resolution) mayRunIn(region string) (bool, []snapshot.Failure) {
	made := a.madeProfiles()
	hasProfile := slices.ContainsFunc(made.Value, func(p madeProfile) bool { return p.region == region && a.inScope(p.cluster) })
	if hasProfile || slices.Contains(a.settings.Scope.Regions, region) {
		return true, nil
	}
	roles := a.allRoles()
	failures := slices.Concat(made.Failures, roles.Failures)
	controllers := lists.Filter(roles.Value.all, func(role *listedRole) bool {
		isController := slices.ContainsFunc(a.result.Installs, func(in *Install) bool { return in.Controller.Value == role.arn })
		return isController || (role.mentionsKarpenter && !role.trust.onlyInstances)
	})
	named := false
	for _, role := range controllers[:min(len(controllers), fullSearchLimit)] {
		grants := a.grantsOf(role.arn)
		failures = append(failures, grants.failures...)
		named = named || slices.Contains(grants.regions, region) ||
			strings.Contains(role.trustDocument, "."+region+".") || strings.Contains(role.trustDocument, ":"+region+":")
	}
	return named, failures
}
