package install

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A running Karpenter calls AWS every minute or two, and deletes a launch
// template a minute after its last use. These are how old each sign may be, or how
// far it may lag another role's, and still show a role in use.
const (
	lastUsedLag = 24 * time.Hour   // IAM records a use within hours
	lastCallLag = 30 * time.Minute // CloudTrail shows a call within minutes
	templateAge = time.Hour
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
	if len(roleNames(rivals)) > 1 {
		// Only their policies are left to order them by.
		for _, k := range rivals {
			a.need(c, gap.Controller, a.grantsOf(k.role).failures)
		}
	}
	in := c.install
	if len(tied) > 1 {
		a.result.Gaps = append(a.result.Gaps, gap.Gap{
			Kind: gap.Setting, Account: a.account.ID, Region: in.Region, Cluster: in.Name, Affects: []gap.Part{gap.Controller},
			Operation: "--controller-role",
			Error:     fmt.Sprintf("nothing shows which of %s is the controller of %s; name it with this flag", strings.Join(tied, ", "), in.Name),
		})
	}
	others := lists.Filter(all, func(name string) bool { return name != iam.NameOf(rivals[0].role) })
	a.note(in.Region, in.Name, fmt.Sprintf(
		"other roles that look like the controller (%s): if Karpenter runs as one of them, name it with --controller-role", strings.Join(others, ", ")))
	return &rivals[0]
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
	rivals = latest(rivals, lastCallLag, func(k candidate) time.Time { return a.lastCall(c, k.role) })
	rivals = a.withoutIdleRoles(rivals)
	rivals = lists.Prefer(rivals, func(k candidate) bool { return a.madeRecentTemplate(c, k.role) })

	// An old template does not choose between roles that are both in use: the one
	// that made it may since have been replaced.
	if inUse := lists.Filter(rivals, func(k candidate) bool { return a.wasUsedLately(c, k.role) }); len(roleNames(inUse)) > 1 {
		slices.SortStableFunc(inUse, func(x, y candidate) int { return a.lastUsed(y.role).Compare(a.lastUsed(x.role)) })
		return inUse, roleNames(inUse)
	}
	rivals = lists.Prefer(rivals, func(k candidate) bool { return k.role == c.search.creator })
	return rivals, roleNames(lists.Filter(rivals, func(k candidate) bool { return k.source == rivals[0].source }))
}

// latest leaves out the candidates whose time lags the latest by lag or more.
func latest(candidates []candidate, lag time.Duration, timeOf func(candidate) time.Time) []candidate {
	last := slices.MaxFunc(lists.Map(candidates, timeOf), time.Time.Compare)
	return lists.Filter(candidates, func(k candidate) bool { return last.Sub(timeOf(k)) < lag })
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

func (a *resolution) isWithin(age time.Duration, t time.Time) bool {
	return a.settings.Now.Sub(t) < age
}

func (a *resolution) lastUsed(role string) time.Time { return a.role(role).Value.LastUsed }

func (a *resolution) wasUsedLately(c *cluster, role string) bool {
	return !a.lastCall(c, role).IsZero() || a.isWithin(lastUsedLag, a.lastUsed(role))
}

func (a *resolution) madeRecentTemplate(c *cluster, role string) bool {
	return slices.ContainsFunc(c.install.LaunchTemplates.Value, func(t snapshot.LaunchTemplate) bool {
		return sameRole(creatorOf(t), role) && a.isWithin(templateAge, t.CreatedAt)
	})
}

// matchesOnlyByNameSuffix reports whether only the end of a service account's
// name, as in exporter-karpenter, speaks for the role.
func (a *resolution) matchesOnlyByNameSuffix(c *cluster, k candidate) bool {
	grants := a.grantsOf(k.role)
	return grants.complete && !grants.launches && !grants.writtenForKarpenter() &&
		!a.wasSeenWorking(c, k) && k.serviceAccount.Name() != karpenter.DefaultServiceAccount
}
