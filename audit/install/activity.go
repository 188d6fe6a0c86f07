package install

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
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

// activity is what AWS shows of a role's use.
type activity int

const (
	// noRecord is a role that was never used, or whose last use is unread.
	noRecord activity = iota
	// idle is a role whose last use was a day or more ago.
	idle
	// inUse is a role that CloudTrail or IAM saw at work within a day.
	inUse
)

func (a *resolution) activityOf(c *cluster, role string) activity {
	switch lastUsed := a.lastUsed(role); {
	case !a.lastCall(c, role).IsZero() || a.isWithin(lastUsedLag, lastUsed):
		return inUse
	case lastUsed.IsZero():
		return noRecord
	default:
		return idle
	}
}

// worksFor reports whether a role is in use or, with no record either way, made one
// of the cluster's launch templates.
func (a *resolution) worksFor(c *cluster, role string) bool {
	a.events(c.install.Region)
	use := a.activityOf(c, role)
	return use == inUse || (use == noRecord && a.madeTemplate(c, role))
}

// isKnownAsKarpenter reports whether the role ever made a launch template of
// Karpenter's, or CloudTrail shows it calling as Karpenter in the cluster's region.
// It says what the role is for, and needs no read of the role.
func (a *resolution) isKnownAsKarpenter(c *cluster, role string) bool {
	return len(a.templatesBy[iam.NameOf(role)]) > 0 || !a.lastCall(c, role).IsZero()
}

func (a *resolution) isWithin(age time.Duration, t time.Time) bool {
	return a.settings.Now.Sub(t) < age
}

func (a *resolution) lastUsed(role string) time.Time { return a.role(role).Value.LastUsed }

func (a *resolution) madeTemplate(c *cluster, role string) bool {
	return slices.Contains(a.templatesBy[iam.NameOf(role)], c)
}

func (a *resolution) madeRecentTemplate(c *cluster, role string) bool {
	return slices.ContainsFunc(c.install.LaunchTemplates.Value, func(t snapshot.LaunchTemplate) bool {
		return sameRole(creatorOf(t), role) && a.isWithin(templateAge, t.CreatedAt)
	})
}

// stillCalling leaves out the roles that CloudTrail shows falling silent while
// another went on.
func (a *resolution) stillCalling(c *cluster, candidates []candidate) []candidate {
	return latest(candidates, lastCallLag, func(k candidate) time.Time { return a.lastCall(c, k.role) })
}

// latest leaves out the candidates whose time lags the latest by lag or more.
func latest(candidates []candidate, lag time.Duration, timeOf func(candidate) time.Time) []candidate {
	last := slices.MaxFunc(lists.Map(candidates, timeOf), time.Time.Compare)
	return lists.Filter(candidates, func(k candidate) bool { return last.Sub(timeOf(k)) < lag })
}
