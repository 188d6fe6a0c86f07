package install

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Candidate is a role that looks like a cluster's controller, with the signs by which
// one of several is chosen.
type Candidate struct {
	Region, Cluster, Role string
	Source                Source
	ServiceAccount        snapshot.ServiceAccount
	// LastCall is from CloudTrail and LastUsed from IAM. Each is zero if it is not known.
	LastCall, LastUsed time.Time
	MadeNewestTemplate bool
}

// Candidates returns the roles among which the account's controllers were chosen. It
// resolves the account again, since only a debug log asks.
func (r *Resolver) Candidates(account *Account) []Candidate {
	a := r.newResolution(account.Observed, account.Settings)
	a.run()
	var candidates []Candidate
	for _, c := range a.clusters {
		for _, k := range c.search.linked {
			candidates = append(candidates, Candidate{
				Region: c.install.Region, Cluster: c.install.Name, Role: k.role, Source: k.source, ServiceAccount: k.serviceAccount,
				LastCall: a.lastCall(c, k.role), LastUsed: a.lastUsed(k.role), MadeNewestTemplate: k.role == c.search.creator,
			})
		}
	}
	return candidates
}
