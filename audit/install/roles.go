package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// listedRole is a role as far as it is known without reading its policies.
type listedRole struct {
	arn, trustDocument string
	trust              trust
	// mentionsKarpenter is true of its name or of a service account that it trusts.
	mentionsKarpenter bool
}

// roleIndex holds an account's roles, ordered by ARN.
type roleIndex struct {
	all      []*listedRole
	byName   map[string]*listedRole
	byIssuer map[string][]*listedRole
}

func newRoleIndex(roles []*listedRole) *roleIndex {
	index := &roleIndex{all: roles, byName: make(map[string]*listedRole, len(roles)), byIssuer: map[string][]*listedRole{}}
	for _, role := range roles {
		index.byName[strings.ToLower(iam.NameOf(role.arn))] = role
		for _, issuer := range lists.Set(role.trust.issuers) {
			index.byIssuer[issuer] = append(index.byIssuer[issuer], role)
		}
	}
	return index
}

func (r *Resolver) listedRoleOf(role snapshot.ListedRole) *listedRole {
	t := r.trustOf(role.Trust)
	return &listedRole{
		arn: role.ARN, trustDocument: role.Trust, trust: t,
		mentionsKarpenter: karpenter.Mentioned(iam.NameOf(role.ARN)) || slices.ContainsFunc(t.serviceAccounts, mentionsKarpenter),
	}
}

// allRoles returns the listing of roles, corrected by those that were read singly
// or that a plan changes.
func (a *resolution) allRoles() snapshot.Lookup[*roleIndex] {
	listing := a.roleList()
	if a.roles == nil {
		a.roles = a.correctedIndex(a.indexOf(listing.Value))
	}
	return snapshot.WithValue(listing, a.roles)
}

func (r *Resolver) indexOf(listing []snapshot.ListedRole) *roleIndex {
	if len(listing) == 0 {
		return newRoleIndex(nil)
	}
	index, _ := r.roleLists.Get(&listing[0], func() (*roleIndex, error) { return newRoleIndex(lists.Map(listing, r.listedRoleOf)), nil })
	return index
}

func (a *resolution) correctedIndex(index *roleIndex) *roleIndex {
	outdated := map[*listedRole]bool{}
	var added []*listedRole
	for name, arn := range a.roleARNs {
		role, listed := a.account.Roles[arn], index.byName[name]
		unchanged := listed != nil && listed.arn == arn && listed.trustDocument == role.Value.Trust
		if role.State == snapshot.Unread || (role.Found() && unchanged) {
			continue
		}
		if listed != nil {
			outdated[listed] = true
		}
		if role.Found() {
			added = append(added, a.listedRoleOf(snapshot.ListedRole{ARN: arn, Trust: role.Value.Trust}))
		}
	}
	if len(outdated)+len(added) == 0 {
		return index
	}
	roles := append(lists.Filter(index.all, func(role *listedRole) bool { return !outdated[role] }), added...)
	slices.SortFunc(roles, func(x, y *listedRole) int { return cmp.Compare(x.arn, y.arn) })
	return newRoleIndex(roles)
}

// roleMayExist is false only for a role that AWS shows not to exist.
func (a *resolution) roleMayExist(nameOrARN string) bool {
	if state := a.role(nameOrARN).State; state != snapshot.Unread {
		return state == snapshot.Found
	}
	listing := a.allRoles()
	return !listing.Found() || listing.Value.byName[strings.ToLower(iam.NameOf(nameOrARN))] != nil
}

func (a *resolution) trustOfRole(nameOrARN string) trust {
	return a.trustOf(a.role(nameOrARN).Value.Trust)
}

// roleFailures returns what kept a role, its policies or its boundary from being read.
func (a *resolution) roleFailures(arn string) []snapshot.Failure {
	role := a.role(arn)
	failures := slices.Clone(role.Failures)
	for _, policy := range lists.Names(append([]string{role.Value.Boundary.Value}, role.Value.Attached.Value...)) {
		failures = append(failures, a.policy(policy).Failures...)
	}
	return failures
}

func sameRole(a, b string) bool { return strings.EqualFold(iam.NameOf(a), iam.NameOf(b)) }
