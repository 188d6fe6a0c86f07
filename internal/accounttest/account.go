// Package accounttest builds healthy AWS accounts for tests to break. What it
// builds is all that exists: package awstest serves that as AWS, and Observed and
// Answer give what a scan would read of it, without a server.
package accounttest

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// The ID of the first account, and the regions that every account has.
const (
	ID   = "123456789012"
	East = "us-east-1"
	West = "us-west-2"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Now is when every account is read.
var Now = time.Date(2026, 5, 4, 3, 2, 1, 0, time.UTC)

// Account is an account that a test may change freely. Its listings are not kept:
// they follow from the roles, profiles and clusters in it.
type Account struct {
	*snapshot.Account
	// Snapshot holds this account, those added to it, and the scope of a scan.
	Snapshot *snapshot.Snapshot
	denials  []denial
	lastID   int
}

// New returns an account that has no cluster and belongs to no organization.
func New() *Account {
	first := &Account{Snapshot: &snapshot.Snapshot{SchemaVersion: snapshot.SchemaVersion, TakenAt: Now}}
	return first.AddAccount(ID)
}

// AddAccount adds another empty account to the snapshot.
func (a *Account) AddAccount(id string) *Account {
	account := &snapshot.Account{
		ID: id, Partition: "aws", SpotRole: snapshot.Have(struct{}{}), Organization: snapshot.Missing[snapshot.Membership](),
		Regions: map[string]*snapshot.Region{East: {}, West: {}},
	}
	a.Snapshot.Accounts = append(a.Snapshot.Accounts, account)
	return &Account{Account: account, Snapshot: a.Snapshot}
}

// nextID returns a number that the account has not used.
func (a *Account) nextID() int {
	a.lastID++
	return a.lastID
}

// PutRole adds or replaces a role with one managed policy of the same name, and
// returns the role's ARN. The name may have a path.
func (a *Account) PutRole(name, trust, policy string) string {
	arn := a.RoleARN(name)
	snapshot.Put(&a.Roles, arn, snapshot.Have(snapshot.Role{
		Trust: trust, Attached: snapshot.Have([]string{a.PutPolicy(iam.NameOf(name), policy)}), Inline: snapshot.Have([]snapshot.Policy{}),
		Boundary: snapshot.Missing[string](), Tags: snapshot.Have(snapshot.Tags{}),
	}))
	return arn
}

// PutPolicy adds or replaces a managed policy, and returns its ARN.
func (a *Account) PutPolicy(name, document string) string {
	arn := a.ARN("iam", "", "policy/"+name)
	snapshot.Put(&a.Policies, arn, snapshot.Have(snapshot.Policy{Name: name, Document: document}))
	return arn
}

// EditRole changes a role.
func (a *Account) EditRole(arn string, change func(*snapshot.Role)) {
	role := a.Roles[arn]
	change(&role.Value)
	a.Roles[arn] = role
}

// SetLastUsed sets how long ago IAM says that a role was last used.
func (a *Account) SetLastUsed(role string, ago time.Duration) {
	a.EditRole(role, func(r *snapshot.Role) { r.LastUsed = Now.Add(-ago) })
}

// PutProfile adds or replaces an instance profile, and returns its ARN. The name
// may have a path.
func (a *Account) PutProfile(name, role string, age time.Duration, tags snapshot.Tags) string {
	arn := a.ARN("iam", "", "instance-profile/"+name)
	snapshot.Put(&a.Profiles, arn, snapshot.Have(snapshot.InstanceProfile{Role: role, CreatedAt: Now.Add(-age), Tags: snapshot.Have(tags)}))
	return arn
}
