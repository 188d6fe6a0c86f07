package collect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	// quietAfter is the longest that a working controller goes unseen: it lists its
	// instances every two minutes, and CloudTrail shows a call within about five.
	quietAfter = 15 * time.Minute
	// retryPeriod is the longest that Karpenter waits to repeat a refused call, so
	// that much of a session shows every refusal that still stands.
	retryPeriod = 30 * time.Minute
)

var (
	ec2Events = trailFilter{types.LookupAttributeKeyEventSource, "ec2.amazonaws.com"}
	allEvents = trailFilter{}

	// revealingCalls show who runs Karpenter where EC2's newest events are all of other programs.
	revealingCalls = []string{"DescribeInstances", "TerminateInstances", "CreateFleet", "CreateLaunchTemplate"}
	// occasionalCalls are made only while a node is wanted or unwanted, so the last
	// refusal of one may be hours old.
	occasionalCalls = []string{"TerminateInstances", "CreateFleet", "CreateLaunchTemplate", "RunInstances"}
)

func eventsNamed(name string) trailFilter {
	return trailFilter{types.LookupAttributeKeyEventName, name}
}

// events returns some of the region's recent EC2 events, whoever made them.
func (r regionReader) events(ctx context.Context) ([]snapshot.Event, error) {
	var found trailReading
	found.addOverview(ctx, r.trail)
	return newestOfEach(found.events), found.err
}

// roleEvents follows one role through CloudTrail, which cannot select by role. It
// finds the role's last call as Karpenter, and selects by that call's session name
// to see what every service answered.
func (r regionReader) roleEvents(ctx context.Context, role string) (snapshot.RoleEvents, error) {
	var found trailReading
	isKarpenter := func(e trailEvent) bool { return e.Role == role && e.UserAgent != "" }
	isRecent := func(e trailEvent) bool { return isKarpenter(e) && time.Since(e.At) < quietAfter }

	busy := found.addOverview(ctx, r.trail)
	if !slices.ContainsFunc(found.events, isRecent) {
		found.add(ctx, r.trail, ec2Events, until(isKarpenter))
	}
	// A controller that does not call EC2 may be stuck before that, or have been refused
	// its credentials. STS lists the role as the resource of that call.
	if !slices.ContainsFunc(found.events, isRecent) && found.add(ctx, r.trail, allEvents, firstPage) {
		found.add(ctx, r.trail, trailFilter{types.LookupAttributeKeyResourceName, role}, firstPage)
	}
	calls := lists.Filter(found.events, isKarpenter)
	for _, last := range lastOfEachCluster(calls) {
		session := trailFilter{types.LookupAttributeKeyUsername, last.session}
		farEnough := until(func(e trailEvent) bool { return last.At.Sub(e.At) > retryPeriod })
		found.add(ctx, r.trail, session, farEnough)
		// IAM's events are all kept in one region.
		if home := iam.EndpointRegion(r.partition); home != r.cfg.Region {
			found.add(ctx, r.account.region(home).trail, session, farEnough)
		}
	}
	if len(calls) > 0 && busy {
		for _, name := range occasionalCalls {
			found.add(ctx, r.trail, eventsNamed(name), until(isKarpenter))
		}
	}
	events := lists.Filter(found.events, func(e trailEvent) bool { return e.Concerns(role) })
	return snapshot.RoleEvents{Events: newestOfEach(withSessionsCluster(events)), CutShort: found.cutShort}, found.err
}

// lastOfEachCluster returns the newest call, and the newest for each other cluster whose
// controller has the same role.
func lastOfEachCluster(calls []trailEvent) []trailEvent {
	var last []trailEvent
	for _, call := range withSessionsCluster(calls) {
		addsNothing := func(newer trailEvent) bool { return call.Cluster == "" || call.Cluster == newer.Cluster }
		if call.session != "" && !slices.ContainsFunc(last, addsNothing) {
			last = append(last, call)
		}
	}
	return last
}

// withSessionsCluster gives every call the cluster that its session works for. Few
// requests name one, but a session is one pod's unless its name was set by hand.
func withSessionsCluster(events []trailEvent) []trailEvent {
	clusters := map[string][]string{}
	for _, event := range events {
		if event.session != "" && event.Cluster != "" && !slices.Contains(clusters[event.session], event.Cluster) {
			clusters[event.session] = append(clusters[event.session], event.Cluster)
		}
	}
	return lists.Map(events, func(event trailEvent) trailEvent {
		if named := clusters[event.session]; len(named) == 1 {
			event.Cluster = named[0]
		}
		return event
	})
}

func firstPage([]trailEvent) bool { return true }

func until(wanted func(trailEvent) bool) func([]trailEvent) bool {
	return func(events []trailEvent) bool { return slices.ContainsFunc(events, wanted) }
}

// trailReading gathers the results of several searches.
type trailReading struct {
	// events are the newest first.
	events []trailEvent
	// cutShort says that a search ran out of pages within the last retryPeriod.
	cutShort bool
	err      error
}

// add runs a search, and reports whether it has older pages.
func (t *trailReading) add(ctx context.Context, in *trail, filter trailFilter, answered func([]trailEvent) bool) (more bool) {
	result := in.search(ctx, filter, answered)
	t.events = append(t.events, result.events...)
	slices.SortStableFunc(t.events, func(a, b trailEvent) int { return b.At.Compare(a.At) })
	t.cutShort = t.cutShort || (result.stopsInRetryPeriod() && !answered(result.events))
	t.err = errors.Join(t.err, result.err)
	return result.more
}

// addOverview adds EC2's newest events, and reports whether there are more than a page holds.
func (t *trailReading) addOverview(ctx context.Context, in *trail) (busy bool) {
	busy = t.add(ctx, in, ec2Events, until(func(trailEvent) bool { return true }))
	for _, name := range revealingCalls {
		if busy && t.err == nil {
			t.add(ctx, in, eventsNamed(name), firstPage)
		}
	}
	return busy
}

// newestOfEach drops the events that differ from a newer one only in their time.
func newestOfEach(events []trailEvent) []snapshot.Event {
	var kept []snapshot.Event
	seen := map[snapshot.Event]bool{}
	for _, event := range events {
		timeless := event.Event
		timeless.At = time.Time{}
		if !seen[timeless] {
			seen[timeless], kept = true, append(kept, event.Event)
		}
	}
	return kept
}
