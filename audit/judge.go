package audit

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/internal/parallel"
	"github.com/karpaudit/karpaudit/rego"
)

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
	// unanswered says that the rules, not counting the proof of fixes, lacked answers of the simulator.
	unanswered bool
}

// clustersOf returns the installs in scope. The rest still count as their neighbours.
func (a *audit) clustersOf(s *state) []*judgedCluster {
	var clusters []*judgedCluster
	for _, account := range s.accounts {
		judge := sync.OnceValue(func() *rego.Judge {
			judge := a.engine().Judge(account, a.options.Context)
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
// The end of ctx stops the asking.
func (a *audit) judge(ctx context.Context, clusters []*judgedCluster, fixes depth) []*judgedCluster {
	confirm := a.options.Confirm
	pending := slices.Clone(clusters)
	for round := 1; ; round++ {
		parallel.Each(runtime.GOMAXPROCS(0), pending, func(c *judgedCluster) {
			c.Outcome = c.judge().Cluster(a.judging, c.install, rego.Task{Sample: confirm})
			c.unanswered = len(c.Questions) > 0
		})
		// Fixes come after every verdict, so that they are what a scan short of time loses.
		if fixes {
			parallel.Each(runtime.GOMAXPROCS(0), pending, func(c *judgedCluster) {
				proveFixes(a.judging, c)
				adviseOnInstaller(c)
			})
		}
		pending = slices.DeleteFunc(pending, func(c *judgedCluster) bool { return len(c.Questions) == 0 })
		if len(pending) == 0 || round == maxRounds || a.judging.Err() != nil {
			break
		}
		if a.collector != nil {
			a.ask(ctx, pending, (*judgedCluster).sampledQuestions)
		} else {
			pending = a.skipNewQuestions(clusters, pending)
		}
	}
	for _, c := range clusters {
		c.describeSimulation()
	}
	if confirm {
		a.confirm(ctx, clusters)
	}
	return clusters
}
