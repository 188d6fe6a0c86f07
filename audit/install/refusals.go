package install

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Refusal is a call that AWS denied to the controller's role.
type Refusal struct {
	// Event.Denial.Action is always set: to the call's, if the message names none.
	snapshot.Event
	State RefusalState
	// Source is where it was seen.
	Source Source
	// Object is the class or claim whose status shows it, if that is the source.
	Object snapshot.ObjectRef
}

// RefusalState says whether a refusal is still a sign of a fault.
type RefusalState string

// The states of a refusal.
const (
	Standing RefusalState = "standing"
	// Outlived means that AWS has since allowed the same call.
	Outlived RefusalState = "outlived"
	// NodeGone means that the call was for an instance which is not among the cluster's.
	// Karpenter often asks to terminate one that has lost its tags along with its life.
	NodeGone RefusalState = "node-gone"
	// OtherCaller means that another program used the role, or another cluster's controller.
	OtherCaller RefusalState = "other-caller"
	// Unverified is the state in a snapshot of format 1, which holds no later calls.
	Unverified RefusalState = "unverified"
)

// retriedWithin is how soon CloudTrail shows a refused call again, if Karpenter still wants it.
const retriedWithin = time.Hour

// refusalsOf returns the newest refusal of each kind, ordered by action. The events are the newest first.
func (c *cluster) refusalsOf(events []snapshot.Event) []Refusal {
	type kind struct {
		action, target string
		denial         snapshot.Denial
		state          RefusalState
	}
	var refusals []Refusal
	seen := map[kind]bool{}
	for _, event := range lists.Filter(events, snapshot.Event.Refused) {
		event.Denial.Action = cmp.Or(event.Denial.Action, event.Action)
		refusal := Refusal{Event: event, State: c.stateOf(event, events), Source: FromCloudTrail}
		key := kind{event.Action, event.Target, event.Denial, refusal.State}
		if !seen[key] {
			seen[key], refusals = true, append(refusals, refusal)
		}
	}
	slices.SortStableFunc(refusals, func(x, y Refusal) int { return cmp.Compare(x.Action, y.Action) })
	return refusals
}

func (c *cluster) stateOf(refusal snapshot.Event, events []snapshot.Event) RefusalState {
	instance := instanceOf(refusal)
	// Success for another class or pool counts only once the refused one has stopped asking.
	mayRecur := events[0].At.Sub(refusal.At) < retriedWithin
	endsIt := func(later snapshot.Event) bool {
		otherSubject := later.Subject != refusal.Subject && later.Subject != "" && refusal.Subject != ""
		return c.isControllersCall(later) && outlives(later, refusal) && (!otherSubject || !mayRecur)
	}
	switch {
	case c.saved != nil:
		return Unverified
	case !c.isControllersCall(refusal):
		return OtherCaller
	case instance != "" && c.install.Nodes.Found() && !c.hasLiveNode(instance):
		return NodeGone
	case slices.ContainsFunc(events, endsIt):
		return Outlived
	}
	return Standing
}

// isControllersCall tells Karpenter's calls from others with its role. Its user agent
// is missing where a service calls for it, and where its SDK fetches credentials.
func (c *cluster) isControllersCall(event snapshot.Event) bool {
	switch {
	case event.ServiceAccount != "":
		matches := func(pattern snapshot.ServiceAccount) bool {
			return iam.Match(string(pattern), string(event.ServiceAccount))
		}
		return karpenter.Mentioned(event.ServiceAccount.Name()) || slices.ContainsFunc(c.install.ServiceAccounts, matches)
	case event.InvokedBy == snapshot.PodIdentityService, event.Role != c.install.Controller.Value:
		return true // Pod Identity or its association's role, on the way to the controller's
	}
	return event.UserAgent != "" || slices.Contains(servicesThatCallForKarpenter, event.InvokedBy)
}

// servicesThatCallForKarpenter use its rights to launch instances and to decrypt volumes and messages.
var servicesThatCallForKarpenter = []string{"ec2.amazonaws.com", "ec2fleet.amazonaws.com", "ec2-frontend-api.amazonaws.com", "sqs.amazonaws.com"}

func (c *cluster) hasLiveNode(id string) bool {
	return slices.ContainsFunc(c.install.Nodes.Value, func(node *snapshot.Instance) bool { return node.ID == id })
}

// outlives reports whether a later call shows that the cause of a refusal is over.
func outlives(later, refusal snapshot.Event) bool {
	switch instance := instanceOf(refusal); {
	case later.Action != refusal.Action || !later.At.After(refusal.At):
		return false
	case instance != "" && later.Target != instance:
		return false // a policy may allow one node and not the next
	case later.InvokedBy != refusal.InvokedBy && strings.HasPrefix(refusal.Action, "kms:"):
		return false // volumes and messages have different keys
	case later.PassedDryRun():
		return !refusal.InFleet // a fleet's dry run does not try to launch
	case later.InFleet:
		return !later.Refused() // it got as far as asking for capacity
	}
	// Karpenter asks for a profile to learn that it is missing, and IAM authorizes that first.
	return later.ErrorCode == "" || strings.HasPrefix(later.ErrorCode, "NoSuchEntity")
}

// instanceOf returns the ID of the existing instance that a call was refused for, or "".
func instanceOf(refusal snapshot.Event) string {
	for _, name := range []string{iam.NameOf(refusal.Denial.Resource), refusal.Target} {
		if strings.HasPrefix(refusal.Action, "ec2:") && strings.HasPrefix(name, "i-") {
			return name
		}
	}
	return ""
}

// turnOnRefusedFeatures takes a standing refusal as proof of the feature that its
// call is made for, whatever the nodes suggest.
func (c *cluster) turnOnRefusedFeatures() {
	in := c.install
	for _, refusal := range in.Refusals {
		if refusal.State != Standing {
			continue
		}
		resource, _ := iam.ParseARN(refusal.Denial.Resource)
		if feature := karpenter.FeatureBehind(in.Version.Judged, refusal.Denial.Action, resource.Type()); feature != "" {
			in.Settings[feature] = found(true, refusal.Source)
		}
	}
}
