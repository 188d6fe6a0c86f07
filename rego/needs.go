package rego

import (
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// partNames holds the parts that custom.needs may list, with their names in
// messages. A name goes into the finding's ID, so it must not change.
var partNames = map[gap.Part]string{
	gap.CNIRole:         "the VPC CNI's role",
	gap.EKS:             "the EKS cluster",
	gap.Images:          "the images",
	gap.Keys:            "the disks' keys",
	gap.LaunchTemplates: "the launch templates",
	gap.NodeRoles:       "the node roles",
	gap.Nodes:           "the nodes",
	gap.Profiles:        "the instance profiles",
	gap.Queue:           "the interruption queue",
	gap.SecurityGroups:  "the security groups",
	gap.SpotRole:        "the spot service-linked role",
	gap.Subnets:         "the subnets",
}

// parseNeeds reads the value of custom.needs.
func parseNeeds(value any) ([]gap.Part, error) {
	items, isList := value.([]any)
	if !isList && value != nil {
		return nil, errors.New("custom.needs is a list, such as [nodes]")
	}
	needs := lists.Map(items, func(item any) gap.Part { return gap.Part(fmt.Sprint(item)) })
	for _, part := range needs {
		if partNames[part] == "" {
			return nil, fmt.Errorf("custom.needs: %q is not one of %v", part, lists.Keys(partNames))
		}
	}
	return needs, nil
}

// checksAsWritten is the name that applyNeeds gives to the author's checks.
const checksAsWritten = "_checks_as_written"

// applyNeeds rewrites a rule's package so that checks passes through lib.needs.
// Doing this in Rego, and not on the results, lets the rule's tests see just
// what a scan sees.
func applyNeeds(files []*ast.Module, needs []gap.Part) error {
	if len(needs) == 0 {
		return nil
	}
	first := files[slices.IndexFunc(files, definesChecks)]
	location := first.Package.Location
	for _, module := range files {
		for _, rule := range lists.Filter(module.Rules, isChecks) {
			for branch := rule; branch != nil; branch = branch.Else {
				renameHead(branch.Head, checksAsWritten)
			}
		}
	}

	needed := ast.NewObject()
	for _, part := range needs {
		needed.Insert(ast.StringTerm(string(part)), ast.StringTerm(partNames[part]))
	}
	generated, err := ast.ParseModuleWithOpts(location.File,
		fmt.Sprintf("%s\nchecks := data.lib.needs.applied(%s, %s)", first.Package, checksAsWritten, needed), parserOptions())
	if err != nil {
		return err
	}
	wrapper := generated.Rules[0]
	wrapper.Module = first
	first.Rules = append(first.Rules, wrapper)
	return nil
}

func renameHead(head *ast.Head, name ast.Var) {
	ref := head.Ref().Copy()
	ref[0].Value = name
	head.Reference = ref
	if head.Name != "" {
		head.Name = name
	}
}
