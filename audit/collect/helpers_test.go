package collect

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

type cluster = accounttest.Cluster

const (
	testAccount = accounttest.ID
	east, west  = accounttest.East, accounttest.West
	podTrust    = accounttest.PodIdentityTrust
)

var (
	allowing  = accounttest.Allowing
	testRetry = awsclient.RetryPolicy{Timeout: 10 * time.Second, FirstPause: time.Millisecond}
)

func newProd() *cluster { return accounttest.New().AddCluster(east, "prod") }

func serve(tb testing.TB, a *accounttest.Account, faults ...awstest.Fault) *awstest.Server {
	tb.Helper()
	server := awstest.Serve(tb, a.Snapshot)
	server.Inject(faults...)
	return server
}

func deny(action string) awstest.Fault { return awstest.Fault{Kind: awstest.Deny, Action: action} }

func newTestCollector(tb testing.TB, server *awstest.Server, opts Options) *Collector {
	tb.Helper()
	opts.SkipKubernetes = true // package audit tests that, with both servers
	c, err := newCollector(tb.Context(), server.Config(), opts, testRetry)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func settingsOf(s *snapshot.Snapshot) install.Settings {
	return install.Settings{Now: accounttest.Now, Scope: s.Scope}
}

// newPlanner returns the one that scans use.
func newPlanner() Planner {
	resolver := install.NewResolver(new(access.Parser))
	return func(s *snapshot.Snapshot, account *snapshot.Account) []snapshot.Query {
		return resolver.Wanted(account, settingsOf(s))
	}
}

func collectWith(tb testing.TB, c *Collector) *snapshot.Snapshot {
	tb.Helper()
	s, err := c.Collect(tb.Context(), newPlanner(), nil)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func mustCollect(tb testing.TB, server *awstest.Server, opts Options) *snapshot.Snapshot {
	tb.Helper()
	return collectWith(tb, newTestCollector(tb, server, opts))
}

// wantRead checks that each query which a scan of the account must ask has the answer
// that the account holds, and that nothing else that was read differs from it.
func wantRead(t *testing.T, want *accounttest.Account, s *snapshot.Snapshot, c *Collector) {
	t.Helper()
	got, expected := s.Account(want.ID), want.Unobserved()
	reader, err := c.reader(t.Context(), want.ID)
	if err != nil {
		t.Fatal(err)
	}
	for query := range reader.asked {
		want.Answer(expected, query)
	}
	same(t, "account "+want.ID, expected, got)
	same(t, "queries left", nil, newPlanner()(s, got))
}

func resolve(s *snapshot.Snapshot, account *snapshot.Account) *install.Account {
	return install.NewResolver(new(access.Parser)).Resolve(account, settingsOf(s))
}

// gapsIn returns those of the snapshot and those of the installs in it.
func gapsIn(s *snapshot.Snapshot) []gap.Gap {
	gaps := s.Gaps
	for _, account := range s.Accounts {
		gaps = append(gaps, resolve(s, account).Gaps...)
	}
	return gap.Merge(gaps)
}

func gapsOf(s *snapshot.Snapshot) []string {
	return lists.Set(lists.Map(gapsIn(s), func(g gap.Gap) string { return strings.TrimSpace(g.Region + " " + g.Operation) }))
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, mentions string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mentions) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line that mentions %q", err, mentions)
	}
}
