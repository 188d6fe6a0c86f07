package propose

import (
	"errors"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// Plan is a Terraform or OpenTofu plan that can be applied to a snapshot. It is
// safe for concurrent use.
type Plan struct{ *tfplan.Plan }

// ParsePlan reads the output of terraform show -json or tofu show -json.
func ParsePlan(data []byte) (*Plan, error) {
	plan, err := tfplan.Parse(data)
	if err != nil {
		return nil, err
	}
	return &Plan{plan}, nil
}

// Account returns the ID of the account in s that the plan is for. A plan that
// names no account is taken to be for the only one in s.
func (p *Plan) Account(s *snapshot.Snapshot) (string, error) {
	planned := p.Accounts()
	var scanned, matches []string
	for _, account := range s.Accounts {
		scanned = append(scanned, account.ID)
		if len(planned) == 0 || slices.Contains(planned, account.ID) {
			matches = append(matches, account.ID)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(scanned) == 0:
		return "", errors.New("no account was read, so there is nothing to apply the plan to")
	case len(matches) == 0:
		return "", fmt.Errorf("the plan is for account %s, but the scan is of %s; use that account's credentials or snapshot",
			joinNames(planned), joinNames(scanned))
	default:
		return "", fmt.Errorf("the plan could be for any of accounts %s; scan one of them with --account", joinNames(matches))
	}
}

// clusterNames returns those of the EKS clusters that the plan's resources are or belong to.
func (p *Plan) clusterNames() []string {
	var names []string
	for _, r := range p.Resources {
		attribute := "cluster_name"
		if r.Type == tfplan.Cluster {
			attribute = "name"
		}
		names = append(names, r.Before.TextOf(attribute), r.After.TextOf(attribute))
	}
	return lists.Names(names)
}
