package audit

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

const simulateAction = "iam:SimulatePrincipalPolicy"

// maxRounds bounds judging and asking. Answers can raise new questions: a denial
// calls for a fix, and the fix for requests of its own.
const maxRounds = 5

type depth bool

const (
	withFixes    depth = true
	withoutFixes depth = false
)

// A judgedCluster is an install with the means to judge it and, once that is done,
// the outcome.
type judgedCluster struct {
	account *install.Account
	install *install.Install
	judge   func() *rego.Judge
	*rego.Outcome
}

// clustersOf returns the installs in scope. The rest still count as their neighbours.
func (a *audit) clustersOf(s *state) []*judgedCluster {
	var clusters []*judgedCluster
	for _, account := range s.accounts {
		judge := sync.OnceValue(func() *rego.Judge {
			judge := a.engine.Judge(account, a.options.Context)
			if a.options.ungrouped {
				return judge.Ungrouped()
			}
			return judge
		})
		for _, in := range account.Installs {
			if !in.OutOfScope && selected(a.options.Regions, in.Region) && selected(a.options.Clusters, in.Name) {
				clusters = append(clusters, &judgedCluster{account: account, install: in, judge: judge})
			}
		}
	}
	return clusters
}

// judge runs the rules, hands their open questions to AWS, and runs them again.
// The end of ctx stops the asking, never the judging.
func (a *audit) judge(ctx context.Context, clusters []*judgedCluster, fixes depth) []*judgedCluster {
	judging := context.WithoutCancel(ctx)
	confirm := a.options.Confirm
	pending := slices.Clone(clusters)
	for round := 1; len(pending) > 0; round++ {
		parallel.Each(runtime.GOMAXPROCS(0), pending, func(c *judgedCluster) {
			c.Outcome = c.judge().Cluster(judging, c.install, rego.Task{Sample: confirm})
			if a.collector == nil && len(c.Questions) > 0 {
				c.Gaps = append(c.Gaps, report.Gap{
					Kind: gap.Read, Account: c.account.Observed.ID, Affects: []gap.Part{gap.SCPs}, Operation: simulateAction,
					Error: "the SCPs are unreadable and the snapshot lacks the simulator's answers; collect it with the flags of this scan, or use --skip-scps",
				})
			}
			if fixes {
				proveFixes(judging, c)
			}
		})
		pending = slices.DeleteFunc(pending, func(c *judgedCluster) bool { return len(c.Questions) == 0 })
		if a.collector == nil || round == maxRounds {
			break
		}
		a.ask(ctx, pending, func(c *judgedCluster) []snapshot.Question { return c.Questions })
	}
	if confirm {
		a.confirm(ctx, clusters)
	}
	return clusters
}

// ask puts the clusters' questions to the simulator. The answers go into the live
// snapshot, to be saved, and a changed copy of an account shares them.
func (a *audit) ask(ctx context.Context, clusters []*judgedCluster, questionsOf func(*judgedCluster) []snapshot.Question) {
	live := a.live.snapshot
	byAccount := lists.GroupBy(clusters, func(c *judgedCluster) *snapshot.Account { return c.account.Observed })
	parallel.Each(parallel.Unlimited, slices.Collect(maps.Keys(byAccount)), func(judged *snapshot.Account) {
		account := live.Account(judged.ID)
		a.collector.Simulate(ctx, live, account, slices.Concat(lists.Map(byAccount[judged], questionsOf)...))
		judged.Simulations = account.Simulations
	})
}
