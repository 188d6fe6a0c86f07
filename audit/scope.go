package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// applyScope gives the options that shape a live read the same effect on a snapshot.
func applyScope(s *snapshot.Snapshot, o Options) error {
	if o.Org && !s.Scope.WholeOrganization {
		return errors.New("the snapshot does not hold the whole organization: collect it with --org, or leave that flag out")
	}
	for _, id := range o.Accounts {
		if s.Account(id) == nil {
			return fmt.Errorf("the snapshot does not hold account %s", id)
		}
	}
	for _, limit := range []struct {
		what         string
		held, wanted []string
	}{{"region", s.Scope.Regions, o.Regions}, {"cluster", s.Scope.Clusters, o.Clusters}} {
		if at := slices.IndexFunc(limit.wanted, func(name string) bool { return !selected(limit.held, name) }); at >= 0 {
			return fmt.Errorf("the snapshot does not hold %s %s: it was collected for %s", limit.what, limit.wanted[at], strings.Join(limit.held, ", "))
		}
	}
	for _, region := range o.Regions {
		if !mentions(s, region) {
			return fmt.Errorf("the snapshot does not hold region %s", region)
		}
	}
	// Scope.Clusters stays as it was collected: the other clusters are still known,
	// and a fix must not harm them.
	if len(o.Regions) > 0 {
		s.Scope.Regions = o.Regions
	}
	for cluster, role := range o.ControllerRoles {
		snapshot.Put(&s.Scope.ControllerRoles, cluster, role)
	}
	s.Scope.SkipsSCPs = s.Scope.SkipsSCPs || o.SkipSCPs
	s.Accounts = lists.Filter(s.Accounts, func(a *snapshot.Account) bool { return selected(o.Accounts, a.ID) })
	s.Gaps = lists.Filter(s.Gaps, func(g gap.Gap) bool { return g.Account == "" || selected(o.Accounts, g.Account) })
	s.NotChecked = lists.Filter(s.NotChecked, func(n snapshot.Note) bool { return n.Account == "" || selected(o.Accounts, n.Account) })
	if o.SkipKubernetes {
		dropKubernetes(s)
	}
	if o.SkipSCPs {
		s.Gaps = slices.DeleteFunc(s.Gaps, func(g gap.Gap) bool { return slices.Equal(g.Affects, []gap.Part{gap.SCPs}) })
		for _, account := range s.Accounts {
			account.Organization = snapshot.WithoutSCPs(account.Organization)
		}
	}
	return nil
}

// mentions reports whether a region was read, or at least tried.
func mentions(s *snapshot.Snapshot, region string) bool {
	return slices.ContainsFunc(s.Accounts, func(a *snapshot.Account) bool { return a.Regions[region] != nil }) ||
		slices.ContainsFunc(s.Gaps, func(g gap.Gap) bool { return g.Region == region })
}

// inScope reports whether the report covers a region and cluster. An empty one
// stands for all.
func (o Options) inScope(region, cluster string) bool {
	return (region == "" || selected(o.Regions, region)) && (cluster == "" || selected(o.Clusters, cluster))
}

// checkControllerFlags catches a misspelt --controller-role.
func (a *audit) checkControllerFlags() error {
	for _, c := range a.clustersOf(a.live) {
		account, role := c.account.Observed, c.install.Controller.Value
		if c.install.Controller.Source != install.FromFlag || a.options.ControllerRoles[c.install.Name] == "" {
			continue
		}
		switch lookup := account.Roles[role]; {
		case lookup.State == snapshot.Absent:
			return fmt.Errorf("--controller-role: account %s has no role %q", account.ID, iam.NameOf(role))
		case !lookup.Tried() && a.collector == nil:
			return fmt.Errorf("--controller-role: the snapshot does not hold the role %q; to judge it, collect again with this flag", iam.NameOf(role))
		}
	}
	return nil
}

// selected reports whether a filter, of which an empty one takes all, takes name.
func selected(filter []string, name string) bool {
	return len(filter) == 0 || slices.Contains(filter, name)
}
