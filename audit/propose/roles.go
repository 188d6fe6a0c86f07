// Package propose turns a snapshot and a proposed change, either policy
// documents or a Terraform plan, into the snapshot that would result. It changes
// observations only: package install says what they mean for Karpenter.
//
// The input snapshot is never changed. The result shares with it whatever the
// change leaves alone, so neither may be written to afterwards.
package propose

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// maxListed keeps an error readable when an organization has hundreds of roles.
const maxListed = 20

// FindRole returns the account and the ARN of the audited role with the given
// name or ARN.
func FindRole(s *snapshot.Snapshot, nameOrARN string) (*snapshot.Account, string, error) {
	var (
		owner          *snapshot.Account
		known, matches []string
	)
	for _, account := range s.Accounts {
		for arn, role := range account.Roles {
			if role.State == snapshot.Absent {
				continue
			}
			known = append(known, iam.NameOf(arn))
			if namesRole(nameOrARN, arn) {
				owner, matches = account, append(matches, arn)
			}
		}
	}
	switch {
	case len(matches) == 1:
		return owner, matches[0], nil
	case len(matches) > 1:
		return nil, "", fmt.Errorf("several roles are named %q; give one of their ARNs: %s", nameOrARN, joinNames(matches))
	case len(known) == 0:
		return nil, "", fmt.Errorf("no audited role is named %q: the scan found no roles", nameOrARN)
	default:
		return nil, "", fmt.Errorf("no audited role is named %q; the scan found %s", nameOrARN, joinNames(known))
	}
}

// ReplacePolicies makes policies the role's only identity policies.
func ReplacePolicies(s *snapshot.Snapshot, role string, policies []snapshot.Policy) (*snapshot.Snapshot, error) {
	return editRole(s, role, func(account *snapshot.Account, r *snapshot.Role) {
		r.Attached, r.Inline = snapshot.Have([]string{}), snapshot.Have([]snapshot.Policy{})
		addPolicies(account, r, policies)
	})
}

// AddPolicies adds policies to those that the role has.
func AddPolicies(s *snapshot.Snapshot, role string, policies []snapshot.Policy) (*snapshot.Snapshot, error) {
	return editRole(s, role, func(account *snapshot.Account, r *snapshot.Role) { addPolicies(account, r, policies) })
}

// MainPolicyIsInline reports whether the longest of a role's policies is an inline one.
func MainPolicyIsInline(account *snapshot.Account, arn string) bool {
	longest := func(policies []snapshot.Policy) int {
		return slices.Max(append(lists.Map(policies, func(p snapshot.Policy) int { return iam.Size([]byte(p.Document)) }), 0))
	}
	role := account.Roles[arn].Value
	return longest(role.Inline.Value) > longest(lists.Map(role.Attached.Value, func(policy string) snapshot.Policy { return account.Policies[policy].Value }))
}

// addPolicies attaches each policy as a managed one, which has the lower size
// limit, unless its file says that it is inline.
func addPolicies(account *snapshot.Account, role *snapshot.Role, policies []snapshot.Policy) {
	for _, policy := range policies {
		if policy.Inline {
			role.Inline.Value = append(slices.Clip(role.Inline.Value), policy)
			continue
		}
		arn := unusedPolicyARN(account, path.Base(policy.Name))
		snapshot.Put(&account.Policies, arn, snapshot.Have(policy))
		role.Attached.Value = append(slices.Clip(role.Attached.Value), arn)
	}
}

// unusedPolicyARN makes up an ARN for a policy that exists only as a file.
func unusedPolicyARN(account *snapshot.Account, name string) string {
	arn := account.ARN("iam", "", "policy/proposed/"+name)
	for n := 2; account.Policies[arn].Tried(); n++ {
		arn = account.ARN("iam", "", fmt.Sprintf("policy/proposed/%d/%s", n, name))
	}
	return arn
}

func editRole(s *snapshot.Snapshot, nameOrARN string, edit func(*snapshot.Account, *snapshot.Role)) (*snapshot.Snapshot, error) {
	account, arn, err := FindRole(s, nameOrARN)
	if err != nil {
		return nil, err
	}
	changed := *account
	changed.Roles, changed.Policies = maps.Clone(account.Roles), maps.Clone(account.Policies)
	// A role that could not be read is known to exist, and the rest of it stays
	// unread. Its empty trust policy reads as unknown.
	role := account.Roles[arn]
	role.State = snapshot.Found
	edit(&changed, &role.Value)
	changed.Roles[arn] = role
	return withAccount(s, &changed), nil
}

// withAccount returns a copy of s with account in place of the one with its ID.
func withAccount(s *snapshot.Snapshot, account *snapshot.Account) *snapshot.Snapshot {
	changed := *s
	changed.Accounts = slices.Clone(s.Accounts)
	changed.Accounts[slices.Index(s.Accounts, s.Account(account.ID))] = account
	return &changed
}

// namesRole reports whether nameOrARN means the role with the given ARN. Within
// an account, role names are unique whatever their case or path.
func namesRole(nameOrARN, arn string) bool {
	if strings.HasPrefix(nameOrARN, "arn:") && tfplan.Locate(nameOrARN).Account != tfplan.Locate(arn).Account {
		return false
	}
	return strings.EqualFold(iam.NameOf(nameOrARN), iam.NameOf(arn))
}

func joinNames[T ~string](names []T) string {
	return text.FirstFew(lists.Map(lists.Set(names), func(name T) string { return string(name) }), maxListed)
}
