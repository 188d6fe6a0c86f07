package install_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

type cluster = accounttest.Cluster

const (
	east, west = accounttest.East, accounttest.West
	day        = accounttest.Day
	chart      = accounttest.ChartServiceAccount
	podTrust   = accounttest.PodIdentityTrust
)

var (
	allowing = accounttest.Allowing
	unscoped = accounttest.UnscopedPolicy
)

func newProd() *cluster { return accounttest.New().AddCluster(east, "prod") }

// observe reads what Wanted asks for, as a live scan does: a query that was asked
// is answered sooner or later, in an order that the seed decides.
func observe(t *testing.T, a *accounttest.Account, seed uint64) *snapshot.Account {
	t.Helper()
	random, resolver, seen := rand.New(rand.NewPCG(seed, 0)), install.NewResolver(new(access.Parser)), a.Unobserved()
	answered := map[snapshot.Query]bool{}
	var running []snapshot.Query
	for {
		wanted := resolver.Wanted(seen, a.Settings())
		slices.SortFunc(wanted, func(x, y snapshot.Query) int { return strings.Compare(fmt.Sprint(x), fmt.Sprint(y)) })
		for _, query := range wanted {
			if answered[query] {
				t.Fatalf("%v is wanted after its answer", query)
			}
			if !slices.Contains(running, query) {
				running = append(running, query)
			}
		}
		if len(running) == 0 {
			return seen
		}
		random.Shuffle(len(running), func(i, j int) { running[i], running[j] = running[j], running[i] })
		arriving := 1 + random.IntN(min(len(running), 3))
		for _, query := range running[:arriving] {
			a.Answer(seen, query)
			answered[query] = true
		}
		running = running[arriving:]
	}
}

// resolve returns what is concluded from the fully observed account. It fails the
// test unless live scans conclude the same, whatever order their answers come in.
func resolve(t *testing.T, a *accounttest.Account) *install.Account {
	t.Helper()
	conclude := func(seen *snapshot.Account) *install.Account {
		return install.NewResolver(new(access.Parser)).Resolve(seen, a.Settings())
	}
	full := conclude(a.Observed())
	for seed := range uint64(3) {
		diff := cmp.Diff(full, conclude(observe(t, a, seed)), cmpopts.EquateEmpty(),
			cmpopts.IgnoreFields(install.Account{}, "Observed"), cmpopts.EquateComparable(karpenter.Range{}))
		if diff != "" {
			t.Fatalf("with answers in order %d (-fully observed +live):\n%s", seed, diff)
		}
	}
	return full
}

// resolveOne returns the only install of an account that has no gap.
func resolveOne(t *testing.T, c *cluster) *install.Install {
	t.Helper()
	got := resolve(t, c.Account)
	if len(got.Installs) != 1 || len(got.Gaps) > 0 {
		t.Fatalf("installs: %s; gaps: %v", controllersOf(got), got.Gaps)
	}
	return got.Installs[0]
}

// controllersOf describes the controller of each install in scope, and names its
// host if that is another cluster.
func controllersOf(a *install.Account) string {
	inScope := lists.Filter(a.Installs, func(in *install.Install) bool { return !in.OutOfScope })
	return strings.Join(lists.Map(inScope, func(in *install.Install) string {
		if in.Controller.State == snapshot.Absent {
			return in.Name + " has none"
		}
		if in.Controller.State == snapshot.Unread {
			return in.Name + " is unread"
		}
		text := fmt.Sprintf("%s=%s by %s", in.Name, iam.NameOf(in.Controller.Value), in.Controller.Source)
		switch host := in.Host.Value; {
		case in.Host.State == snapshot.Unread:
			text += " in an unscanned cluster"
		case host.Name != in.Name || host.Region != in.Region:
			text += " in " + host.Name
		}
		return text
	}), ", ")
}

func gapsOf(a *install.Account) []string {
	return lists.Map(a.Gaps, func(g gap.Gap) string { return fmt.Sprintf("%s/%s %s %v", g.Region, g.Cluster, g.Operation, g.Affects) })
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func found[T any](value T, source install.Source) install.Fact[T] {
	return install.Fact[T]{State: snapshot.Found, Value: value, Source: source}
}

// putIRSARole adds a role that a service account of the cluster may assume.
func putIRSARole(c *cluster, name, serviceAccount, policy string) string {
	return c.PutRole(name, c.IRSATrust(c.Issuer, serviceAccount), policy)
}

func denyPodIdentity(c *cluster) { c.Deny("eks:*PodIdentity*", "") }
