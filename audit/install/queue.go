package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func (a *resolution) describeQueue(c *cluster) {
	a.findQueue(c)
	a.describeTargets(c)
	a.describeQueueKey(c)
}

// findQueue takes the queue that AWS refuses to the controller, or else the one that
// its policies name. If they name none that exists, one under a usual name counts
// if EventBridge rules feed it.
func (a *resolution) findQueue(c *cluster) {
	in := c.install
	if a.takeConfiguredQueue(c) {
		return
	}
	if a.usesSavedConclusions(c) {
		in.Queue = a.savedQueue(c)
		return
	}
	if in.Controller.Value == "" {
		in.Queue.State = in.Controller.State
		return
	}
	pending := a.checkpoint()
	grants := a.grantsOf(in.Controller.Value)
	if pending() {
		return
	}
	read := func(name string) snapshot.Queue { return a.queue(in.Region, name) }
	namedByPolicy, usual := a.queueNames(c, grants.queues)
	named, source := lists.Map(namedByPolicy, read), FromGrants
	if refused := a.refusedQueues(c); len(refused) > 0 {
		named, source, usual = lists.Map(refused, read), FromCloudTrail, nil
	}
	queues, namedBy := lists.Filter(named, mayExist), source
	if len(queues) == 0 {
		queues, source = lists.Filter(lists.Map(usual, read), mayBeInUse), FromUsualName
	}
	for _, queue := range queues {
		a.need(c, gap.Queue, slices.Concat(queue.Attributes.Failures, queue.Rules.Failures))
	}
	switch fed := lists.Filter(queues, isFed); {
	case len(fed) > 0:
		in.Queue = found(fed[0], source)
	case len(named) > 0:
		in.Queue = found(lists.Prefer(named, mayExist)[0], namedBy)
	case a.keepsQueue(c, grants):
		in.Queue = found(read(a.formerQueueName(c)), a.formerInstall(c).Queue.Source)
	case grants.complete && len(queues) == 0 && !a.queueWasUnread(c):
		in.Queue.State = snapshot.Absent
	}
}

// refusedQueues returns the names of the queues that the controller is seen to ask for
// in vain. With a shared role, the refusal may be another cluster's.
func (a *resolution) refusedQueues(c *cluster) []string {
	var names []string
	for _, refusal := range c.install.Refusals {
		queue, _ := iam.ParseARN(a.renamed(refusal.Denial.Resource))
		if refusal.State == Standing && queue.Service == "sqs" && !a.sharesRoleInRegion(c) {
			names = append(names, queue.Resource)
		}
	}
	return lists.Set(names)
}

func mayExist(q snapshot.Queue) bool { return q.Attributes.State != snapshot.Absent }

func isFed(q snapshot.Queue) bool { return len(q.Rules.Value) > 0 }

func mayBeInUse(q snapshot.Queue) bool { return mayExist(q) && (isFed(q) || !q.Rules.Found()) }

// queueNames sorts the granted ARNs. Karpenter asks for its queue by name in its
// own region and account, so a name that is granted elsewhere is only a guess.
func (a *resolution) queueNames(c *cluster, granted []string) (named, guesses []string) {
	in := c.install
	for _, pattern := range granted {
		queue, isARN := iam.ParseARN(pattern)
		switch {
		case !isARN || !isLiteral(queue.Resource):
		case iam.Match(queue.Region, in.Region) && iam.Match(queue.Account, a.account.ID):
			named = append(named, queue.Resource)
		default:
			guesses = append(guesses, queue.Resource)
		}
	}
	// A controller that serves several clusters may read the queues of all.
	named = lists.Prefer(lists.Set(named), func(name string) bool { return strings.Contains(name, in.NameSetting) })
	named = lists.Prefer(named, func(name string) bool { return strings.HasSuffix(name, in.NameSetting) })

	guesses = append(guesses, karpenter.UsualQueueNames(in.NameSetting)...)
	if c.saved != nil {
		guesses = a.savedQueueGuesses(c, guesses)
	} else if former := a.formerQueueName(c); former != "" {
		guesses = []string{former}
	}
	// A queue that a plan renames is still the one that Karpenter is meant to read.
	for _, name := range slices.Clone(guesses) {
		successor, _ := iam.ParseARN(a.renamed(a.account.ARN("sqs", in.Region, name)))
		guesses = append(guesses, successor.Resource)
	}
	return named, lists.Names(guesses)
}
