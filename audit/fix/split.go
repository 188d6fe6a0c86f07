package fix

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// managedPolicySize is IAM's limit on a managed policy, in characters.
const managedPolicySize = 6144

// filledSize is as far as documents are filled once there must be several. It stays
// clear of the rule policy-near-limit.
const filledSize = managedPolicySize*9/10 - 1

// policy is one document for one role.
type policy struct {
	Role     string   `json:"RoleArn"`
	Name     string   `json:"PolicyName"`
	Document Document `json:"PolicyDocument"`
	// digest tells policies apart. Being in every name, it keeps a later fix
	// from overwriting an earlier one, whose statements it does not repeat.
	digest string
}

func (p policy) roleARN() iam.ARN {
	arn, _ := iam.ParseARN(p.Role)
	return arn
}

// split packs each role's statements, in order, into documents that fit.
func split(roles []RolePolicy) ([]policy, error) {
	var policies []policy
	for _, role := range roles {
		size := filledSize
		if fits(role.Statements, managedPolicySize) {
			size = managedPolicySize
		}
		var groups [][]Statement
		for pending := slices.Clone(role.Statements); len(pending) > 0; {
			next, last := pending[0], len(groups)-1
			switch {
			case last >= 0 && fits(append(slices.Clip(groups[last]), next), size):
				groups[last], pending = append(groups[last], next), pending[1:]
			case fits([]Statement{next}, managedPolicySize):
				groups, pending = append(groups, []Statement{next}), pending[1:]
			case len(next.Action) > 1 || len(next.Resource) > 1:
				pending = slices.Replace(pending, 0, 1, halve(next)...)
			default:
				return nil, fmt.Errorf("the statement for %s on %s cannot be written within a policy's %d characters",
					strings.Join(next.Action, ""), role.Role, managedPolicySize)
			}
		}
		for _, group := range groups {
			p := policy{Role: role.Role, Document: NewDocument(group...)}
			p.digest = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q %q", p.Role, group)))
			p.Name = p.roleARN().Name() + "-karpaudit-" + p.digest
			policies = append(policies, p)
		}
	}
	return policies, nil
}

// Documents returns the texts of the policies that a role's statements are split into.
func Documents(role RolePolicy) ([]string, error) {
	policies, err := split([]RolePolicy{role})
	texts := make([]string, len(policies))
	for i, p := range policies {
		text, marshalErr := json.Marshal(p.Document, json.Deterministic(true))
		texts[i], err = string(text), cmp.Or(err, marshalErr)
	}
	return texts, err
}

func fits(statements []Statement, size int) bool {
	text, err := json.Marshal(NewDocument(statements...))
	return err == nil && iam.Size(text) <= size
}

// halve divides a statement's resources or actions between two statements. Its
// conditions stay whole: dividing their values can change what they allow.
func halve(s Statement) []Statement {
	first, second := s, s
	if s.Sid != "" {
		first.Sid, second.Sid = s.Sid+"A", s.Sid+"B"
	}
	if n := len(s.Resource); n >= len(s.Action) {
		first.Resource, second.Resource = s.Resource[:n/2], s.Resource[n/2:]
	} else {
		n = len(s.Action)
		first.Action, second.Action = s.Action[:n/2], s.Action[n/2:]
	}
	return []Statement{first, second}
}

// inOneAccount refuses roles of several accounts: a template names a role
// without its account, and could give one's rights to its namesake.
func inOneAccount(policies []policy) error {
	for _, p := range policies {
		if p.roleARN().Account != policies[0].roleARN().Account {
			return fmt.Errorf("%s and %s are in different accounts, and a template serves one; "+
				"choose it with --account, or use --format json", policies[0].Role, p.Role)
		}
	}
	return nil
}
