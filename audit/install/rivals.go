package install

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// chooseAmong picks among roles that all look like the controller, as a migration
// leaves them. If the observations do not settle it, the pick is a gap.
func (a *resolution) chooseAmong(c *cluster, rivals []candidate) *candidate {
	if len(rivals) == 0 {
		return nil
	}
	if len(roleNames(rivals)) > 1 {
		a.events(c.install.Region)
		rivals = lists.Prefer(rivals, func(k candidate) bool { return !a.matchesOnlyByNameSuffix(c, k) })
	}
	all := roleNames(rivals)
	if len(all) == 1 {
		return &rivals[0]
	}

	rivals, tied := a.narrowRivals(c, rivals)
	in := c.install
	if len(tied) > 1 {
		a.askForControllerFlag(c, fmt.Sprintf("nothing shows which of %s is the controller of %s", strings.Join(tied, ", "), in.Name))
	}
	others := lists.Filter(all, func(name string) bool { return name != iam.NameOf(rivals[0].role) })
	a.note(in.Region, in.Name, fmt.Sprintf(
		"other roles that look like the controller (%s): if Karpenter runs as one of them, name it with --controller-role", strings.Join(others, ", ")))
	return &rivals[0]
}

func (a *resolution) askForControllerFlag(c *cluster, why string) {
	a.result.Gaps = append(a.result.Gaps, gap.Gap{
		Kind: gap.Setting, Account: a.account.ID, Region: c.install.Region, Cluster: c.install.Name, Affects: []gap.Part{gap.Controller},
		Operation: "--controller-role", Error: why + "; name it with this flag",
	})
}

// checkPodHasRestarted makes a gap of an association that the pod has not picked up
// yet: it gets its role only when it is created, and until then works as the old one.
func (a *resolution) checkPodHasRestarted(c *cluster) {
	pod := *c.search.chosen
	justWorked := func(role string) bool {
		return a.isWithin(lastCallLag, a.lastCall(c, role)) || a.madeRecentTemplate(c, role)
	}
	if pod.source != FromPodIdentity || pod.host != c || justWorked(pod.role) {
		return
	}
	for _, old := range a.rolesTrustingIssuer(c) {
		if old.role != pod.role && old.replacedBy([]candidate{pod}) && justWorked(old.role) && !a.servesAnother(c, old.role) {
			a.askForControllerFlag(c, fmt.Sprintf("the controller of %s still works as %s, and gets %s when its pod restarts",
				c.install.Name, iam.NameOf(old.role), iam.NameOf(pod.role)))
		}
	}
}

func (a *resolution) servesAnother(c *cluster, role string) bool {
	return slices.ContainsFunc(a.clusters, func(other *cluster) bool { return other != c && other.hosts(role) })
}

// narrowRivals returns the rivals that may be in use, the likeliest first, and the
// names of those that nothing tells apart.
func (a *resolution) narrowRivals(c *cluster, rivals []candidate) (left []candidate, tied []string) {
	pods := lists.Filter(rivals, func(k candidate) bool { return k.source == FromPodIdentity })
	if len(pods) == 1 && slices.Contains(a.settings.Change.NewlyAssociated, pods[0].role) {
		return pods, nil
	}
	if c.saved != nil {
		rivals = lists.Prefer(rivals, func(k candidate) bool { return k.role == a.renamed(c.saved.Controller.Value.Role) })
	}
	rivals = a.stillCalling(c, rivals)
	// Past this point a role that cannot be read may be the one in use.
	for _, k := range rivals {
		if len(roleNames(rivals)) > 1 {
			a.need(c, gap.Controller, a.grantsOf(k.role).failures)
		}
	}
	rivals = a.withoutIdleRoles(rivals)
	rivals = lists.Prefer(rivals, func(k candidate) bool { return a.madeRecentTemplate(c, k.role) })

	// An old template does not choose between roles that are both in use: the one
	// that made it may since have been replaced.
	if used := lists.Filter(rivals, func(k candidate) bool { return a.activityOf(c, k.role) == inUse }); len(roleNames(used)) > 1 {
		slices.SortStableFunc(used, func(x, y candidate) int { return a.lastUsed(y.role).Compare(a.lastUsed(x.role)) })
		return used, roleNames(used)
	}
	rivals = lists.Prefer(rivals, func(k candidate) bool { return k.role == c.search.creator })
	return rivals, roleNames(lists.Filter(rivals, func(k candidate) bool { return k.source == rivals[0].source }))
}

// withoutIdleRoles leaves out the roles that fell idle while another went on working.
func (a *resolution) withoutIdleRoles(rivals []candidate) []candidate {
	// GetRole gives both the tags and the last use.
	if slices.ContainsFunc(rivals, func(k candidate) bool { return !a.role(k.role).Value.Tags.Found() }) {
		return rivals
	}
	lastUsed := func(k candidate) time.Time { return a.lastUsed(k.role) }
	// With all of them idle, it may be the move to Pod Identity that stopped Karpenter.
	if last := slices.MaxFunc(lists.Map(rivals, lastUsed), time.Time.Compare); !last.IsZero() && !a.isWithin(lastUsedLag, last) {
		rivals = lists.Prefer(rivals, func(k candidate) bool { return k.source == FromPodIdentity })
	}
	return latest(rivals, lastUsedLag, lastUsed)
}

// matchesOnlyByNameSuffix reports whether only the end of a service account's
// name, as in exporter-karpenter, speaks for the role.
func (a *resolution) matchesOnlyByNameSuffix(c *cluster, k candidate) bool {
	grants := a.grantsOf(k.role)
	return grants.complete && !grants.launches && !grants.writtenForKarpenter() &&
		!a.isKnownAsKarpenter(c, k.role) && k.serviceAccount.Name() != karpenter.DefaultServiceAccount
}
