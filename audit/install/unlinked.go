package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// findByGrants finds a controller that nothing links to the cluster: the cluster
// is not on EKS, or was made again with a new issuer, or its associations are
// unread or lost. The role must name the cluster or be the only one possible.
func (a *resolution) findByGrants(c *cluster, taken map[string]bool) *candidate {
	pending := a.checkpoint()
	if c.hasResources() {
		a.events(c.install.Region)
	}
	if pending() {
		return nil
	}
	candidates := a.listedCandidates(c, func(role *listedRole) bool { return a.couldServe(c, role) && !taken[iam.NameOf(role.arn)] })
	var unnamed []candidate
	named := a.filterByGrants(c, candidates, c.searchLimit(), func(k candidate, grants grantSummary) bool {
		if !c.fits(k, grants) {
			return false
		}
		if a.namesCluster(c, k, grants) {
			return true
		}
		if a.trustsUnknownCluster(c, k.trust) {
			unnamed = append(unnamed, k)
		}
		return false
	})
	switch {
	case len(named) > 0:
		return a.chooseAmong(c, named)
	case len(unnamed) == 1 && len(c.install.Nodes.Value) > 0:
		return &unnamed[0]
	}
	return nil
}

func (a *resolution) listedCandidates(c *cluster, wanted func(*listedRole) bool) []candidate {
	roles := a.allRoles()
	alsoNeeds(&c.search.roles, roles)
	return lists.Map(lists.Filter(roles.Value.all, wanted), func(role *listedRole) candidate { return candidateOf(role, FromGrants) })
}

// fits reports whether a role looks like Karpenter's, and is not written for
// another cluster or region. A role for people needs more than a name to look so.
func (c *cluster) fits(k candidate, grants grantSummary) bool {
	forPods := k.trust.podIdentity || k.serviceAccount != ""
	looksRight := grants.writtenForKarpenter() || (forPods && k.looksLikeKarpenter(grants))
	return looksRight && grants.permitsCluster(c.install.Region, c.install.Name)
}

// namesCluster reports whether the role's policies or name refer to the cluster.
func (a *resolution) namesCluster(c *cluster, k candidate, grants grantSummary) bool {
	return slices.Contains(grants.clusters, c.install.Name) || a.isNamedAfter(c, iam.NameOf(k.role))
}

// isNamedAfter reports whether a name holds the cluster's, and not as part of a
// longer one: neither preprod nor a neighbour prod-2 means prod.
func (a *resolution) isNamedAfter(c *cluster, name string) bool {
	own := c.install.NameSetting
	return hasWord(name, own) && !slices.ContainsFunc(a.clusterNames(c.install.Region).Value, func(other string) bool {
		return len(other) > len(own) && hasWord(other, own) && hasWord(name, other)
	})
}

var separators = strings.NewReplacer("_", "-", ".", "-")

func hasWord(text, word string) bool {
	delimited := func(s string) string { return "-" + separators.Replace(strings.ToLower(s)) + "-" }
	return strings.Contains(delimited(text), delimited(word))
}

// couldServe goes by what the listing of roles and CloudTrail tell.
func (a *resolution) couldServe(c *cluster, role *listedRole) bool {
	t, called := role.trust, !a.lastCall(c, role.arn).IsZero()
	otherRegion := len(t.issuers) > 0 && !t.podIdentity && !slices.ContainsFunc(t.issuers, c.mayHaveIssuer)
	if (t.onlyInstances && !called) || (otherRegion && !called) || a.outlivedItsCluster(c, t) {
		return false
	}
	return a.trustsUnknownCluster(c, t) || a.hasUnknownTrust(role) || (c.hasResources() && (role.mentionsKarpenter || t.podIdentity || called))
}

// mayHaveIssuer rules out the issuers of EKS clusters in other regions.
func (c *cluster) mayHaveIssuer(issuer string) bool {
	return !isEKSIssuer(issuer) || strings.Contains(issuer, "."+c.install.Region+".")
}

// clusterWithIssuer returns nil if no cluster that was read has the issuer.
func (a *resolution) clusterWithIssuer(issuer string) *cluster {
	if a.issuers == nil {
		a.issuers = map[string]*cluster{}
		for _, c := range a.clusters {
			a.issuers[c.issuer()] = c
		}
	}
	return a.issuers[issuer]
}

// trustsUnknownCluster reports whether a service account assumes the role from a
// cluster that is not known, and so might be this one.
func (a *resolution) trustsUnknownCluster(c *cluster, t trust) bool {
	return (t.podIdentity && c.search.associationsUnread()) || slices.ContainsFunc(t.issuers, func(issuer string) bool {
		if isEKSIssuer(issuer) {
			return c.mayHaveIssuer(issuer) && a.clusterWithIssuer(issuer) == nil
		}
		return !c.install.EKS.Found() && len(t.serviceAccounts) > 0
	})
}

// outlivedItsCluster reports whether a role can be assumed only from an EKS
// cluster, and this one is gone. Such a role is left over, and collects no nodes.
func (a *resolution) outlivedItsCluster(c *cluster, t trust) bool {
	return c.install.EKS.State == snapshot.Absent && t.onlyEKS()
}

// behindUnreadAssociations looks for a role that a move to Pod Identity may have
// put in the place of the IRSA roles, when the associations cannot be read.
func (a *resolution) behindUnreadAssociations(c *cluster, irsa []candidate) (pods, stillLinked []candidate) {
	onlyPodIdentity := func(t trust) bool { return t.podIdentity && !slices.Contains(t.issuers, c.issuer()) }
	if creator := c.search.creator; creator != "" && onlyPodIdentity(a.trustOfRole(creator)) {
		return nil, nil // the template outweighs the IRSA roles
	}
	candidates := a.listedCandidates(c, func(role *listedRole) bool { return onlyPodIdentity(role.trust) })
	return a.filterByGrants(c, candidates, quickSearchLimit, func(k candidate, grants grantSummary) bool {
		return c.fits(k, grants) && a.namesCluster(c, k, grants)
	}), irsa
}

// checkUnreadAssociations makes unread associations a gap only if some role could
// be the cluster's controller through one.
func (a *resolution) checkUnreadAssociations(c *cluster, taken map[string]bool) {
	s := &c.search
	if !s.associationsUnread() {
		return
	}
	s.roles = snapshot.Have(struct{}{})
	rivals := a.listedCandidates(c, func(role *listedRole) bool { return role.trust.podIdentity && !taken[iam.NameOf(role.arn)] })
	tooMany := len(rivals) > 2*searchBatch
	// A cluster with no resources of its own may host a controller for another.
	mayRunHere := func(k candidate, grants grantSummary) bool {
		mayWorkForAnother := !c.hasResources() && grants.writtenForKarpenter() && a.activityOf(c, k.role) != idle
		return c.fits(k, grants) || mayWorkForAnother
	}
	if tooMany || len(a.filterByGrants(c, rivals, c.searchLimit(), mayRunHere)) > 0 || s.roles.State == snapshot.Unread {
		a.needForSearch(c, s.associations.Failures)
	}
}

// followAssumeRole goes from a pod's role that cannot launch to the role that it
// assumes for the work, as with Karpenter's assumeRoleARN setting.
func (a *resolution) followAssumeRole(c *cluster, pod *candidate) *candidate {
	if pod == nil || a.isKnownAsKarpenter(c, pod.role) {
		return pod
	}
	grants := a.grantsOf(pod.role)
	if !grants.complete || grants.launches || grants.writtenForKarpenter() {
		return pod
	}
	targets := a.listedCandidates(c, func(role *listedRole) bool {
		mayAssume := slices.ContainsFunc(grants.assumes, func(pattern string) bool { return iam.Match(pattern, role.arn) })
		return (mayAssume && len(role.trust.principals) > 0) || slices.Contains(role.trust.principals, pod.role)
	})
	if target := a.chooseAmong(c, a.filterByGrants(c, targets, quickSearchLimit, c.fits)); target != nil {
		return target
	}
	foreign, assumesForeign := lists.Find(grants.assumes, func(role string) bool { return isRoleARN(role) && a.isForeign(role) })
	if assumesForeign && !c.hasResources() {
		a.noteOtherAccount(c, foreign)
		return nil
	}
	return pod
}
