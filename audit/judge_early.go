package audit

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// earlyVerdicts holds the clusters of the accounts that were judged while others were
// still being read. Organizations' rate limit leaves most of that time idle.
type earlyVerdicts struct {
	// turns keeps judging from crowding out the reads.
	turns     chan struct{}
	mu        sync.Mutex
	byAccount map[string][]*judgedCluster
}

// newEarlyVerdicts returns nil if the options let something change an account after it is read.
func newEarlyVerdicts(o Options) *earlyVerdicts {
	if o.proposes() || o.Confirm || len(o.KubeContexts) > 0 {
		return nil
	}
	return &earlyVerdicts{turns: make(chan struct{}, runtime.GOMAXPROCS(0)), byAccount: map[string][]*judgedCluster{}}
}

// judgeEarly judges an account that has been read, if its verdicts depend on nothing else.
func (a *audit) judgeEarly(ctx context.Context, s *snapshot.Snapshot, account *snapshot.Account) {
	early := a.options.early
	if early == nil || !s.Scope.ManyAccounts || account.SCPsUnread() {
		return
	}
	early.turns <- struct{}{}
	defer func() { <-early.turns }()
	if ctx.Err() != nil || a.engine() == nil {
		return
	}
	// This copy audits the one account, without AWS. It stops when the reading does, because
	// a scan that is short of time must give every verdict before any fix.
	alone := *a
	alone.collector, alone.judging = nil, ctx
	alone.live = a.resolve(&snapshot.Snapshot{TakenAt: s.TakenAt, Scope: s.Scope, Accounts: []*snapshot.Account{account}}, a.versions, nil)
	alone.proposed = alone.live
	if alone.live.accounts[0].UsesOtherAccounts {
		return
	}
	clusters := alone.judge(ctx, alone.clustersOf(alone.live), withFixes)
	wantsSimulator := slices.ContainsFunc(clusters, func(c *judgedCluster) bool { return len(c.Questions) > 0 })
	if wantsSimulator || ctx.Err() != nil {
		return
	}
	early.mu.Lock()
	defer early.mu.Unlock()
	early.byAccount[account.ID] = clusters
}

// judgeRemaining judges the clusters that were not judged early, and returns all in their order.
func (a *audit) judgeRemaining(ctx context.Context, s *state) (all []*judgedCluster) {
	var remaining []*judgedCluster
	byAccount := lists.GroupBy(a.clustersOf(s), (*judgedCluster).observed)
	for _, account := range s.accounts {
		if early := a.options.early; early != nil && early.byAccount[account.Observed.ID] != nil {
			all = append(all, early.byAccount[account.Observed.ID]...)
		} else {
			all, remaining = append(all, byAccount[account.Observed]...), append(remaining, byAccount[account.Observed]...)
		}
	}
	a.judge(ctx, remaining, withFixes)
	return all
}
