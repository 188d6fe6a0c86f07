package install

import (
	"cmp"
	"slices"
	"strings"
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
	for _, event := range c.events {
		sameAction := func(other snapshot.Event) bool { return other.Action == event.Action }
		if isRefusal(event) && !slices.ContainsFunc(in.Refusals, sameAction) {
			in.Refusals = append(in.Refusals, event)
		}
	}
	slices.SortFunc(in.Refusals, func(x, y snapshot.Event) int { return cmp.Compare(x.Action, y.Action) })
}

func isRefusal(event snapshot.Event) bool {
	return strings.HasSuffix(event.ErrorCode, "UnauthorizedOperation") || strings.Contains(event.ErrorCode, "AccessDenied")
}
