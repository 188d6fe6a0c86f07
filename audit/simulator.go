package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/collect"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

const simulateAction = "iam:SimulatePrincipalPolicy"

// The simulator answers about two calls a second, so a cluster gets only so many.
const (
	simulatorCallsForOnePool  = 22
	simulatorCallsForEachMore = 2
	maxSimulatorCalls         = 37
)

const simulatorAssumption = "It takes as absent every key that a scan cannot know, such as aws:SourceVpc and aws:SourceIp, unless --context gives it."

func (c *judgedCluster) sampledQuestions() collect.QuestionSet {
	calls := simulatorCallsForOnePool + simulatorCallsForEachMore*max(len(c.install.Pools)-1, 0)
	return collect.QuestionSet{Questions: c.Questions, Calls: min(calls, maxSimulatorCalls)}
}

// ask puts the clusters' questions to the simulator. The answers go into the live
// snapshot, to be saved, and a changed copy of an account shares them.
func (a *audit) ask(ctx context.Context, clusters []*judgedCluster, questionsOf func(*judgedCluster) collect.QuestionSet) {
	live := a.live.snapshot
	byAccount := lists.GroupBy(clusters, (*judgedCluster).observed)
	parallel.Each(parallel.Unlimited, slices.Collect(maps.Keys(byAccount)), func(judged *snapshot.Account) {
		account := live.Account(judged.ID)
		a.collector.Simulate(ctx, live, account, lists.Map(byAccount[judged], questionsOf)...)
		judged.Simulations = account.Simulations
	})
}

func (c *judgedCluster) observed() *snapshot.Account { return c.account.Observed }

// skipNewQuestions keeps a snapshot of format 1 from getting a gap for the requests that
// rules have gained since. They are unknown if one may be a denied request in a new form.
// It returns the pending clusters to judge again.
func (a *audit) skipNewQuestions(all, pending []*judgedCluster) []*judgedCluster {
	if a.proposed.proposed || len(a.options.Versions)+len(a.options.Context) > 0 {
		return nil // it may be the flags that raise the questions
	}
	standIns := map[*snapshot.Account]snapshot.Lookup[snapshot.Simulation]{}
	for account, clusters := range lists.GroupBy(all, (*judgedCluster).observed) {
		standIns[account] = snapshot.Unknown[snapshot.Simulation]()
		if losesNoDenial(account, clusters) {
			standIns[account] = snapshot.Lookup[snapshot.Simulation]{State: snapshot.Skipped}
		}
	}
	pending = lists.Filter(pending, func(c *judgedCluster) bool { return hasFormat1Answers(c.observed()) })
	for _, c := range pending {
		for _, question := range c.Questions {
			c.observed().Simulations[question.Key()] = standIns[c.observed()]
		}
	}
	return pending
}

func hasFormat1Answers(account *snapshot.Account) bool {
	migrated := func(region *snapshot.Region) bool { return len(region.Format1Clusters) > 0 }
	return len(account.Simulations) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(account.Regions)), migrated)
}

// losesNoDenial reports whether the simulator answered, and the rules still ask each
// question that it denied. A key does not tell which question it stands for.
func losesNoDenial(account *snapshot.Account, clusters []*judgedCluster) bool {
	used := lists.Set(slices.Concat(lists.Map(clusters, func(c *judgedCluster) []string { return c.AnswersUsed })...))
	for key, answer := range account.Simulations {
		_, isUsed := slices.BinarySearch(used, key)
		if answer.State == snapshot.Unread || (answer.Found() && !answer.Value.AllowedByOrganization && !isUsed) {
			return false
		}
	}
	return true
}

// describeSimulation says how far the simulator stood in for the SCPs.
func (c *judgedCluster) describeSimulation() {
	if c.unanswered {
		c.Gaps = append(c.Gaps, report.Gap{
			Kind: gap.Read, Account: c.observed().ID, Affects: []gap.Part{gap.SCPs}, Operation: simulateAction,
			Error: "the SCPs are unreadable and the snapshot lacks the simulator's answers; collect it with the flags of this scan, or use --skip-scps",
		})
	}
	var answered, borrowed, omitted, skipped int
	var otherKeys []string
	for _, key := range c.AnswersUsed {
		switch answer := c.observed().Simulations[key]; {
		case answer.State == snapshot.Skipped, answer.ReportedElsewhere:
			skipped++
		case answer.Value.OrganizationOmitted:
			omitted++
		case answer.Value.Borrowed:
			answered, borrowed, otherKeys = answered+1, borrowed+1, append(otherKeys, answer.Value.OtherKeys...)
		case answer.Found():
			answered++
		}
	}
	if answered > 0 {
		c.note("The SCPs cannot be read, so AWS's simulator judged them. %s", simulatorAssumption)
	}
	if borrowed > 0 {
		otherKeys = lists.Set(lists.Map(otherKeys, plainKeyName))
		c.note("The simulator was sent a sample: %d of %d requests, with each action on each type of resource. The others took the answer to the closest, from which they differ in %s.",
			answered-borrowed, answered, text.List(append(otherKeys, "the resource's ID"), "or"))
	}
	if omitted > 0 {
		c.note("The SCPs cannot be read, and the simulator's reply told nothing of them for %s. If none binds this account, use --skip-scps.", text.Plural(omitted, "request"))
	}
	if skipped > 0 {
		c.note("SCPs were not checked for %s that the release which wrote this snapshot did not simulate. Collect a new one.", text.Plural(skipped, "request"))
	}
}

// plainKeyName gives all the keys for tags one name.
func plainKeyName(key string) string {
	if strings.Contains(key, "Tag/") || key == "aws:TagKeys" {
		return "tags"
	}
	return key
}

func (c *judgedCluster) note(format string, args ...any) {
	c.Notes = append(c.Notes, report.Note{Account: c.observed().ID, Region: c.install.Region, Cluster: c.install.Name, Message: fmt.Sprintf(format, args...)})
}
