package install

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// lastCall returns when CloudTrail last shows a role calling as Karpenter in the
// cluster's region, or the zero time. It does not ask for the events to be read.
func (a *resolution) lastCall(c *cluster, role string) time.Time {
	region := c.install.Region
	if a.lastCalls[region] == nil {
		a.lastCalls[region] = map[string]time.Time{}
		for _, event := range slices.Backward(a.account.Regions[region].Events.Value) {
			if event.UserAgent != "" {
				a.lastCalls[region][iam.NameOf(event.Role)] = event.At
			}
		}
	}
	return a.lastCalls[region][iam.NameOf(role)]
}

// describeEvents gives an install the events of its own controller.
func (a *resolution) describeEvents(c *cluster) {
	in := c.install
	role := in.Controller.Value
	if role == "" {
		return
	}
	events := a.eventsOf(c, role)
	in.CloudTrail = events.State
	a.needUnlessDenied(c, gap.CloudTrail, "CloudTrail, which shows Karpenter's version and refused calls", events.Failures)
	events.Value = a.withoutNeighboursCalls(c, events.Value)
	c.events = lists.Filter(events.Value, func(e snapshot.Event) bool { return e.Role == role })
	// With a target role, the first call is made by the association's own role.
	via := in.Associations[role].Value.Role
	in.Refusals = c.refusalsOf(lists.Filter(events.Value, func(e snapshot.Event) bool {
		return e.Role == role || (e.Role == via && e.Target == role)
	}))
}

// sharesRoleInRegion reports whether the controller's events may be another cluster's.
func (a *resolution) sharesRoleInRegion(c *cluster) bool {
	return slices.ContainsFunc(a.clusters, c.sharesRoleWith)
}

func (c *cluster) sharesRoleWith(other *cluster) bool {
	return other != c && other.install.Region == c.install.Region && other.install.Controller.Value == c.install.Controller.Value
}

// withoutNeighboursCalls drops the calls that another cluster's controller made with the
// same role. A call under any other name stays, since it may come from a wrong setting.
func (a *resolution) withoutNeighboursCalls(c *cluster, events []snapshot.Event) []snapshot.Event {
	neighbours := map[string]bool{}
	for _, other := range a.clusters {
		// The controller of a cluster out of scope is not looked for, so it may be this one.
		if c.sharesRoleWith(other) || other.install.OutOfScope {
			neighbours[other.install.NameSetting] = true
		}
	}
	delete(neighbours, c.install.NameSetting)
	return lists.Filter(events, func(e snapshot.Event) bool { return !neighbours[e.Cluster] })
}

// eventsOf returns events among which are all that were read of a role.
func (a *resolution) eventsOf(c *cluster, role string) snapshot.Lookup[[]snapshot.Event] {
	region := c.install.Region
	overview := a.events(region)
	if c.saved != nil {
		return snapshot.WithValue(overview, c.saved.Events)
	}
	if !overview.Found() {
		return overview
	}
	own := a.account.Regions[region].RoleEvents[role]
	// A flag or a plan may name a controller that the snapshot's scan did not follow.
	if !own.Tried() && !a.readsLiveAccount() {
		return overview
	}
	own = observe(&a.observations, snapshot.Query{Kind: snapshot.EventsQuery, Region: region, Name: role}, own)
	c.install.CloudTrailCutShort = own.Value.CutShort
	return snapshot.WithValue(own, own.Value.Events)
}

// needUnlessDenied is need for a read that the scanner's policy may lack: a denial
// is then listed as not checked.
func (a *resolution) needUnlessDenied(c *cluster, part gap.Part, what string, failures []snapshot.Failure) {
	denied := func(f snapshot.Failure) bool { return f.Refusal != "" }
	a.need(c, part, lists.Filter(failures, func(f snapshot.Failure) bool { return !denied(f) }))
	if failure, ok := lists.Find(failures, denied); ok {
		a.note(c.install.Region, "", what+": "+failure.Operation+" was denied")
	}
}

// readsLiveAccount reports whether a wanted observation will be read, and is about
// the account as it is.
func (a *resolution) readsLiveAccount() bool { return a.planning && a.settings.Change == noChange }
