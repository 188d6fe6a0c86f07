package propose

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/cfn"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Template is a CloudFormation template that was given as a policy file.
type Template struct {
	name     string
	template *cfn.Template
}

// ParseTemplate returns nil if the file is not a template.
func ParseTemplate(name string, data []byte) (*Template, error) {
	template, err := cfn.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if template == nil {
		return nil, nil //nolint:nilnil // the caller tries other formats
	}
	return &Template{name, template}, nil
}

// Policies returns the template's policies for a role, filled in for the cluster that uses it.
func (t *Template) Policies(account *install.Account, role string) ([]snapshot.Policy, error) {
	installs := lists.Filter(account.Installs, func(in *install.Install) bool { return slices.Contains(in.Roles(), role) })
	stack := cfn.Stack{
		Partition: account.Observed.Partition, Account: account.Observed.ID,
		Region:  only(lists.Map(installs, func(in *install.Install) string { return in.Region })),
		Cluster: only(lists.Map(installs, func(in *install.Install) string { return in.NameSetting })),
	}
	found, err := t.template.Policies(stack, iam.NameOf(role))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.name, err)
	}
	policies := lists.Map(found, func(p cfn.Policy) snapshot.Policy {
		return snapshot.Policy{Name: fmt.Sprintf("%s (%s)", t.name, p.Name), Document: p.Document, Inline: p.Inline}
	})
	return policies, validate(policies)
}

// only returns the value that all have, or "" if they differ.
func only(values []string) string {
	if values = lists.Set(values); len(values) == 1 {
		return values[0]
	}
	return ""
}
