package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A search reads the policies of at most fullSearchLimit roles that nothing points
// to, searchBatch at a time. It reads quickSearchLimit if the cluster has no
// resource of Karpenter's, or if it only checks that a role is not a leftover.
const (
	fullSearchLimit  = 120
	quickSearchLimit = 6
	searchBatch      = 8
)

func (c *cluster) searchLimit() int {
	if c.hasResources() {
		return fullSearchLimit
	}
	return quickSearchLimit
}

// candidate is a role that may be a cluster's controller.
type candidate struct {
	role   string
	source Source
	// serviceAccount and host are those of the pod that has the role, if known.
	serviceAccount snapshot.ServiceAccount
	host           *cluster
	// trust is known for the candidates that come from the listing of roles.
	trust trust
}

func candidateOf(role *listedRole, source Source) candidate {
	k := candidate{role: role.arn, source: source, trust: role.trust}
	serviceAccounts := lists.Prefer(lists.Prefer(role.trust.serviceAccounts, mentionsKarpenter), isChartServiceAccount)
	if len(serviceAccounts) > 0 {
		k.serviceAccount = serviceAccounts[0]
	}
	return k
}

func isChartServiceAccount(s snapshot.ServiceAccount) bool {
	return karpenter.IsChartServiceAccount(s.Name())
}

func (k candidate) hasChartServiceAccount() bool { return isChartServiceAccount(k.serviceAccount) }

func (k candidate) mentionsKarpenter() bool {
	return mentionsKarpenter(k.serviceAccount) || karpenter.Mentioned(iam.NameOf(k.role))
}

// looksLikeKarpenter is never true of a role for its broad grants alone, and
// stays true of a controller whose policy is broken or unread.
func (k candidate) looksLikeKarpenter(grants grantSummary) bool {
	return grants.writtenForKarpenter() || k.hasChartServiceAccount() || (k.mentionsKarpenter() && grants.launches)
}

// replacedBy reports whether an IRSA role's service account has an association,
// which its pod is given in the role's place.
func (k candidate) replacedBy(pods []candidate) bool {
	return slices.ContainsFunc(pods, func(pod candidate) bool { return k.trust.admits(pod.serviceAccount) })
}

func (a *resolution) isLikely(c *cluster, k candidate) bool {
	return k.mentionsKarpenter() || a.isKnownAsKarpenter(c, k.role)
}

// filterHosted returns those roles of a cluster's pods that look like the
// controller, the best first.
func (a *resolution) filterHosted(c *cluster, candidates []candidate, limit int) []candidate {
	named, isNamed := lists.Find(candidates, func(k candidate) bool { return karpenter.Mentioned(k.serviceAccount.Name()) })
	if isNamed && c.search.matchedByNameOnly == nil && c.hasResources() {
		c.search.matchedByNameOnly = &named
	}
	return a.filterByGrants(c, candidates, limit, func(k candidate, grants grantSummary) bool {
		return a.isKnownAsKarpenter(c, k.role) || k.looksLikeKarpenter(grants)
	})
}

// filterByGrants reads the candidates' policies, the likeliest first and a few at
// a time, and returns those of the first batch that are accepted, the best first.
// The limit is on the candidates that nothing points to.
func (a *resolution) filterByGrants(c *cluster, candidates []candidate, limit int, accept func(candidate, grantSummary) bool) []candidate {
	pending := a.checkpoint()
	// One look at CloudTrail may spare many reads.
	if c.hasResources() && limit > 0 && len(candidates) > quickSearchLimit {
		a.events(c.install.Region)
	}
	if pending() {
		return nil
	}
	candidates = bestFirst(candidates, func(k candidate) int { return a.score(c, k, grantSummary{}) })
	likely := lists.Filter(candidates, func(k candidate) bool { return a.isLikely(c, k) })
	others := lists.Filter(candidates, func(k candidate) bool { return !a.isLikely(c, k) })
	searched := others[:min(len(others), limit)]
	for _, batch := range slices.AppendSeq([][]candidate{likely}, slices.Chunk(searched, searchBatch)) {
		accepted := lists.Filter(batch, func(k candidate) bool {
			grants := a.grantsOf(k.role)
			if !grants.complete {
				alsoNeeds(&c.search.roles, snapshot.Lookup[string]{Failures: grants.failures})
			}
			return accept(k, grants.grantSummary)
		})
		if len(accepted) > 0 || pending() {
			return bestFirst(accepted, func(k candidate) int { return a.score(c, k, a.grantsOf(k.role).grantSummary) })
		}
	}
	c.search.unsearched += len(others) - len(searched)
	return nil
}

func bestFirst(candidates []candidate, score func(candidate) int) []candidate {
	byScore := lists.GroupBy(candidates, func(k candidate) int { return -score(k) })
	return slices.Concat(lists.Map(lists.Keys(byScore), func(key int) []candidate { return byScore[key] })...)
}

// score orders candidates: each sign outweighs all that follow it.
func (a *resolution) score(c *cluster, k candidate, grants grantSummary) int {
	name := strings.ToLower(iam.NameOf(k.role))
	names := name + " " + string(k.serviceAccount)
	score := 0
	for _, sign := range []bool{
		a.isKnownAsKarpenter(c, k.role),
		grants.writtenForKarpenter() && slices.Contains(grants.clusters, c.install.Name),
		k.hasChartServiceAccount(),
		grants.writtenForKarpenter(),
		k.mentionsKarpenter(),
		strings.Contains(names, "scal") || strings.Contains(names, "provision") || strings.Contains(names, "node"),
		k.serviceAccount.Namespace() == "kube-system",
		strings.Contains(names, strings.ToLower(c.install.Name)),
	} {
		score *= 2
		if sign {
			score++
		}
	}
	return score
}

func roleNames(candidates []candidate) []string {
	return lists.Names(lists.Map(candidates, func(k candidate) string { return iam.NameOf(k.role) }))
}
