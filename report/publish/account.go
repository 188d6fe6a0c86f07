package publish

import (
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

// account is one account's share of a run.
type account struct {
	id     string
	report *report.Report
	// compared is false if a baseline could not be read, so that the report may
	// lack findings that are still open.
	compared bool
	// superseded says that a later scan of the account is already published.
	superseded bool
	// etag is the baseline's, or empty if there was none.
	etag string
	// toArchive is what Security Hub is yet to archive, from this run or earlier.
	toArchive []report.Finding
	// canReplaceBaseline says that nothing is lost if the baseline is replaced.
	canReplaceBaseline bool
}

// splitByAccount includes an account that is named only by a gap: one that
// could not be entered has open findings to carry forward.
func splitByAccount(r *report.Report) []*account {
	named := map[string]bool{}
	for _, a := range r.Scope.Accounts {
		named[a.ID] = true
	}
	for _, f := range r.Findings {
		named[f.Account] = true
	}
	for _, g := range r.Gaps {
		named[g.Account] = true
	}
	delete(named, "")

	var accounts []*account
	for _, id := range lists.Keys(named) {
		part := *r
		part.Scope.Accounts = ofAccount(id, r.Scope.Accounts, func(a report.Account) string { return a.ID })
		part.Clusters = ofAccount(id, r.Clusters, func(c report.Cluster) string { return c.Account })
		part.Findings = ofAccount(id, r.Findings, func(f report.Finding) string { return f.Account })
		part.Gaps = ofAccount(id, r.Gaps, func(g report.Gap) string { return g.Account })
		part.NotChecked = ofAccount(id, r.NotChecked, func(n report.Note) string { return n.Account })
		// Finish changes these in place.
		part.Rules, part.Warnings, part.Scope.Clusters = slices.Clone(r.Rules), slices.Clone(r.Warnings), slices.Clone(r.Scope.Clusters)
		part.Finish()
		accounts = append(accounts, &account{id: id, report: &part})
	}
	return accounts
}

// ofAccount keeps the items of one account, and those that concern every account.
func ofAccount[T any](id string, items []T, owner func(T) string) []T {
	return lists.Filter(items, func(item T) bool { return owner(item) == id || owner(item) == "" })
}
