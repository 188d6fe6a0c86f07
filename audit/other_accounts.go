package audit

import (
	"context"
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// readAcrossAccounts reads the keys that one account's installs use in another. KMS
// shows a key's policy only to its own account.
func (a *audit) readAcrossAccounts(ctx context.Context, s *snapshot.Snapshot) {
	settings := a.settings(s)
	settings.Accounts = s.Accounts
	for more := a.collector != nil && len(s.Accounts) > 1; more; {
		wanted, _ := parallel.Map(s.Accounts, func(account *snapshot.Account) (map[string][]snapshot.Query, error) {
			return a.resolver.WantedElsewhere(account, settings), nil
		})
		readAny, _ := parallel.Map(s.Accounts, func(owner *snapshot.Account) (bool, error) {
			queries := lists.Map(wanted, func(byOwner map[string][]snapshot.Query) []snapshot.Query { return byOwner[owner.ID] })
			return a.collector.Read(ctx, owner, slices.Concat(queries...)), nil
		})
		more = slices.Contains(readAny, true)
	}
}
