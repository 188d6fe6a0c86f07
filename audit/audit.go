package audit

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"sync"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/collect"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// Scan audits AWS, or a snapshot. When ctx ends it stops reading and reports on
// what it has. An error means bad usage or no working credentials.
func Scan(ctx context.Context, o Options) (*report.Report, error) {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	o.early = newEarlyVerdicts(o)
	a, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	var live *report.Report
	if a.options.comparesWithLive() {
		// The live side is judged at the version that runs, whatever the plan is for. It
		// goes first: were time to run out on it, its findings would count as the plan's.
		running := a.running()
		live = a.report(running, a.judge(ctx, a.clustersOf(running), withoutFixes))
	}
	result := a.report(a.proposed, a.judgeRemaining(ctx, a.proposed))
	if live != nil {
		if len(a.versions) > 0 {
			result.NotChecked = append(result.NotChecked, comparedVersions(live)...)
		}
		result.CompareLive(live)
	}
	return result, nil
}

// Collect reads AWS and writes a snapshot that gives the same findings offline.
// It returns the reads that failed.
func Collect(ctx context.Context, o Options, w io.Writer) ([]report.Gap, error) {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	o.saves = true
	a, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	// Only judging shows what the simulator must be asked.
	simulated := lists.Filter(a.clustersOf(a.proposed), func(c *judgedCluster) bool { return c.account.Observed.SCPsUnread() })
	a.judge(ctx, simulated, withFixes)
	if !a.options.Redact {
		return a.gapsOf(a.live), a.live.snapshot.Write(w)
	}
	redacted, gaps := a.redacted(ctx, []byte(rand.Text()))
	return append(a.gapsOf(a.live), gaps...), redacted.Write(w)
}

// Members returns the accounts in scope with their SCPs, to be scanned in batches.
func Members(ctx context.Context, o Options) ([]Member, error) {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	collector, err := connect(ctx, o)
	if err != nil {
		return nil, err
	}
	return collector.Members(ctx)
}

// An audit is one run's state.
type audit struct {
	options Options
	// versions holds Options.Versions, parsed.
	versions map[string]karpenter.Range
	resolver *install.Resolver
	// engine waits for the rules to be compiled. It returns nil only if open fails.
	engine func() *rego.Engine
	// collector is nil when a snapshot is judged.
	collector *collect.Collector
	// judging ends a little later than the context under which AWS is read.
	judging context.Context
	// proposed is live with the user's changes, if any.
	live, proposed *state
}

// A state is the accounts as they are, or as a change would leave them, with the
// installs in each.
type state struct {
	snapshot *snapshot.Snapshot
	accounts []*install.Account
	proposed bool
	// notes and gaps say what a change left open.
	notes []snapshot.Note
	gaps  []report.Gap
}

// resolve is the one way from observations to installs. changes is by account ID.
func (a *audit) resolve(s *snapshot.Snapshot, versions map[string]karpenter.Range, changes map[string]*install.Change) *state {
	accounts, _ := parallel.Map(s.Accounts, func(account *snapshot.Account) (*install.Account, error) {
		settings := a.settings(s)
		settings.ReportedClusters, settings.Versions = a.options.Clusters, versions
		settings.Accounts, settings.Change = s.Accounts, changes[account.ID]
		return a.resolver.Resolve(account, settings), nil
	})
	return &state{snapshot: s, accounts: accounts, proposed: changes != nil}
}

// settings returns what every pass over a snapshot's accounts has in common.
func (a *audit) settings(s *snapshot.Snapshot) install.Settings {
	return install.Settings{Now: s.TakenAt, Scope: s.Scope, EveryProfile: a.options.Rules != nil && a.engine().NeedsEveryProfile()}
}

func open(ctx context.Context, o Options) (*audit, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	versions, err := o.parseVersions()
	if err != nil {
		return nil, err
	}
	change, err := parseProposal(o)
	if err != nil {
		return nil, err
	}

	// Our rules compile while AWS is read. A user's may not compile at all, and
	// that should not take a whole scan to learn.
	compile := sync.OnceValues(func() (*rego.Engine, error) { return newEngine(context.WithoutCancel(ctx), o.Rules) })
	if o.Rules == nil {
		go compile() //nolint:errcheck // the call below gets the same result
	} else if _, err := compile(); err != nil {
		return nil, err
	}

	a := &audit{options: o, judging: o.judgingContext(ctx), versions: versions, resolver: install.NewResolver(new(access.Parser))}
	a.engine = func() *rego.Engine { engine, _ := compile(); return engine }
	observed, err := a.read(ctx)
	if err != nil {
		return nil, err
	}
	a.readAcrossAccounts(ctx, observed)
	a.live = a.resolve(observed, versions, nil)
	if err := a.checkControllerFlags(); err != nil {
		return nil, err
	}
	if a.proposed, err = a.propose(ctx, change); err != nil {
		return nil, err
	}
	a.logRoles(a.proposed)
	_, err = compile()
	return a, err
}

func (a *audit) read(ctx context.Context) (*snapshot.Snapshot, error) {
	if file := a.options.Snapshot; file != nil {
		s, err := snapshot.Read(file.Text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		a.options.Snapshot = nil // so that its text, which may be 100 MB, can be freed
		return s, applyScope(s, a.options)
	}
	var err error
	if a.collector, err = connect(ctx, a.options); err != nil {
		return nil, err
	}
	plan := func(s *snapshot.Snapshot, account *snapshot.Account) []snapshot.Query {
		settings := a.settings(s)
		settings.ExpectsChange = a.options.saves || a.options.proposes()
		return a.resolver.Wanted(account, settings)
	}
	return a.collector.Collect(ctx, plan, func(s *snapshot.Snapshot, account *snapshot.Account) { a.judgeEarly(ctx, s, account) })
}

func connect(ctx context.Context, o Options) (*collect.Collector, error) {
	config, err := awsclient.LoadConfig(ctx, o.Profile)
	if err != nil {
		return nil, err
	}
	collector, err := collect.New(ctx, config, collect.Options{
		Regions:         o.Regions,
		Clusters:        o.Clusters,
		ControllerRoles: o.ControllerRoles,
		SkipSCPs:        o.SkipSCPs,
		KubeContexts:    o.KubeContexts,
		SkipKubernetes:  o.SkipKubernetes,
		Org:             o.Org,
		Accounts:        o.Accounts,
		AssumeRole:      o.AssumeRole,
		ExternalID:      o.ExternalID,
		Members:         o.Members,
		Progress:        o.Progress,
		Log:             o.Log,
	})
	if err != nil && o.Profile != "" {
		err = fmt.Errorf("%w (profile %s)", err, o.Profile)
	}
	return collector, err
}
