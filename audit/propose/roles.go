// Package propose turns a snapshot and a proposed change, either policy
// documents or a Terraform plan, into the snapshot that would result.
//
// The input snapshot is never changed. The result shares with it whatever the
// change leaves alone, so neither may be written to afterwards.
package propose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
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
	return editRole(s, role, func(r *snapshot.Role) {
		r.Attached = snapshot.Have([]string{})
		r.Inline = snapshot.Have(slices.Clone(policies))
	})
}

// AddPolicies adds policies to those that the role has.
func AddPolicies(s *snapshot.Snapshot, role string, policies []snapshot.Policy) (*snapshot.Snapshot, error) {
	return editRole(s, role, func(r *snapshot.Role) {
		r.Inline.Value = slices.Concat(r.Inline.Value, policies)
	})
}

func editRole(s *snapshot.Snapshot, nameOrARN string, edit func(*snapshot.Role)) (*snapshot.Snapshot, error) {
	account, arn, err := FindRole(s, nameOrARN)
	if err != nil {
		return nil, err
	}
	// A role that could not be read is known to exist, and the rest of it stays
	// unread. Its empty trust policy reads as unknown.
	role := account.Roles[arn].Value
	edit(&role)

	changed := *account
	changed.Roles = maps.Clone(account.Roles)
	changed.Roles[arn] = snapshot.Have(role)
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

func joinNames(names []string) string {
	names = lists.Set(names)
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
