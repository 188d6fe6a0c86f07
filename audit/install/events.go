package install

import (
	"slices"
	"time"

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
	if in.Controller.Value == "" {
		return
	}
	events := a.events(in.Region)
	if len(events.Failures) > 0 && len(events.Value) == 0 {
		a.note(in.Region, "", "CloudTrail, which shows Karpenter's version and refused calls: cloudtrail:LookupEvents failed")
	}
	if c.saved != nil {
		events.Value = c.saved.Events
	}
	c.events = lists.Filter(events.Value, func(e snapshot.Event) bool { return e.Role == in.Controller.Value })
	// With a target role, the first call is made by the association's own role.
	via := in.Associations[in.Controller.Value].Value.Role
	in.Refusals = c.refusalsOf(lists.Filter(events.Value, func(e snapshot.Event) bool {
		return e.Role == in.Controller.Value || (e.Role == via && e.Target == in.Controller.Value)
	}))
}
