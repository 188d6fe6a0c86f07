// Package snapshot holds what was read from AWS, and what could not be, as plain
// versioned data. It draws no conclusions: package install does that. Judging a
// snapshot needs nothing else, not even a clock.
package snapshot

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
)

// SchemaVersion is the version of the format that this release writes.
const SchemaVersion = 2

// Snapshot is one reading of one or more accounts.
type Snapshot struct {
	SchemaVersion int        `json:"schemaVersion"`
	TakenAt       time.Time  `json:"takenAt"`
	Scope         Scope      `json:"scope"`
	Accounts      []*Account `json:"accounts"`
	// Gaps are failures that belong to no one Lookup, such as an account that
	// could not be entered.
	Gaps []gap.Gap `json:"gaps"`
	// NotChecked is what was left out without making the scan incomplete.
	NotChecked []Note `json:"notChecked"`
}

// Account returns the account with the given ID, or nil.
func (s *Snapshot) Account(id string) *Account {
	for _, account := range s.Accounts {
		if account.ID == id {
			return account
		}
	}
	return nil
}

// Scope is what the user asked to read. An empty list means everything.
type Scope struct {
	Regions  []string `json:"regions"`
	Clusters []string `json:"clusters"`
	// ControllerRoles holds the roles that the user named, by cluster.
	ControllerRoles map[string]string `json:"controllerRoles,omitempty"`
	// ManyAccounts says that the scope is wider than one account, so a name in it
	// may be meant for another.
	ManyAccounts bool `json:"manyAccounts,omitzero"`
	// WholeOrganization says that every account of the organization was to be read.
	WholeOrganization bool `json:"wholeOrganization,omitzero"`
	// SkipsSCPs says that service control policies were left out on purpose.
	SkipsSCPs bool `json:"skipsScps,omitzero"`
}

// Note says what was not checked, and why.
type Note struct {
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Message string `json:"message"`
}

// Tags are a resource's tags by key.
type Tags = map[string]string
