package rego

import (
	"context"
	"errors"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego/input"
)

type builtinTestsKey struct{}

// forBuiltinTests makes karpaudit.input group alike nodes, as a scan does for the
// built-in rules. Custom rules see each node singly, in scans and so in tests.
func forBuiltinTests(ctx context.Context) context.Context {
	return context.WithValue(ctx, builtinTestsKey{}, true)
}

// inputOf is karpaudit.input.
func inputOf(call opa.BuiltinContext, snapshotTerm, versionTerm *ast.Term) (*ast.Term, error) {
	s, first, snapshotErr := snapshotOf(snapshotTerm)
	versions, versionErr := versionsOf(versionTerm)
	if err := errors.Join(snapshotErr, versionErr); err != nil {
		return nil, err
	}
	if len(s.Accounts) == 0 || s.Accounts[0] == nil {
		return nil, errNoCluster
	}
	parser := new(access.Parser)
	account := install.NewResolver(parser).Resolve(s.Accounts[0], install.Settings{Now: s.TakenAt, Scope: s.Scope, Versions: versions})
	installs := lists.Prefer(account.Installs, func(in *install.Install) bool { return [2]string{in.Region, in.Name} == first })
	if len(installs) == 0 {
		return nil, errNoCluster
	}
	view := input.NewView(account, nil, parser)
	if call.Context.Value(builtinTestsKey{}) == nil {
		view = view.EachNode()
	}
	in := view.Input(installs[0])
	in.Cluster.Nodes = slices.Collect(view.Nodes(installs[0]))
	in.Account = view.Account()
	in.Account.Nodes = view.Neighbours()
	return toTerm(in)
}

var errNoCluster = errors.New("the snapshot has no cluster")

// snapshotOf takes a snapshot with no schemaVersion for one of format 1, whose
// clusters have an order: it also returns the first one's region and name.
func snapshotOf(term *ast.Term) (s *snapshot.Snapshot, first [2]string, err error) {
	if version := term.Get(ast.StringTerm("schemaVersion")); version != nil && version.Equal(ast.IntNumberTerm(snapshot.SchemaVersion)) {
		current, err := fromValue[snapshot.Snapshot](term.Value)
		return &current, first, err
	}
	old, err := fromValue[snapshot.Format1](term.Value)
	if len(old.Accounts) > 0 && old.Accounts[0] != nil && len(old.Accounts[0].Clusters) > 0 {
		first = [2]string{old.Accounts[0].Clusters[0].Region, old.Accounts[0].Clusters[0].Name}
	}
	return old.Migrate(), first, err
}

func versionsOf(term *ast.Term) (map[string]karpenter.Range, error) {
	versions := map[string]karpenter.Range{}
	text, err := fromValue[string](term.Value)
	if err == nil && text != "" {
		versions[""], err = karpenter.ParseVersion(text)
	}
	return versions, err
}
