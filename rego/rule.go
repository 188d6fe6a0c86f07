package rego

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// Rule is a package under rules, as its METADATA describes it.
type Rule struct {
	report.Rule
	// Reach, from custom.reach, marks a rule that finds excess access. No fix may add to its findings.
	Reach bool
	// AutoMode, from custom.auto_mode, marks a rule that also judges EKS Auto Mode.
	AutoMode bool
	Custom   bool
	// Needs lists the parts without which the rule cannot pass.
	Needs []gap.Part
	// Source is the file that holds the METADATA.
	Source string

	path  string
	query opa.PreparedEvalQuery
	// limitError is set once the rule has exceeded a limit, so that other clusters skip it.
	limitError atomic.Pointer[error]
}

var rulesRoot = ast.MustParseRef("data.rules")

// prepareRules returns the rules among modules, and rewrites those that declare
// custom.needs. Call it before compiling.
func prepareRules(modules map[string]*ast.Module) ([]*Rule, error) {
	packages := map[string][]*ast.Module{}
	for _, name := range lists.Keys(modules) {
		module := modules[name]
		if path := module.Package.Path; len(path) == len(rulesRoot)+1 && path.HasPrefix(rulesRoot) {
			packages[path.String()] = append(packages[path.String()], module)
		} else if definesChecks(module) {
			return nil, fmt.Errorf("%s: a rule's package must be rules.NAME", module.Package.Location)
		}
	}

	rules := map[string]*Rule{}
	for _, path := range lists.Keys(packages) {
		rule, err := ruleOf(packages[path])
		if err == nil {
			err = applyNeeds(packages[path], rule.Needs)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", packages[path][0].Package.Location, err)
		}
		if rules[rule.ID] != nil {
			return nil, fmt.Errorf("%s and %s both have the ID %s; a built-in rule cannot be replaced", rules[rule.ID].Source, rule.Source, rule.ID)
		}
		rules[rule.ID] = rule
	}
	return slices.SortedFunc(maps.Values(rules), func(a, b *Rule) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// ruleOf reads a rule from the files of its package.
func ruleOf(files []*ast.Module) (*Rule, error) {
	if !slices.ContainsFunc(files, definesChecks) {
		return nil, errors.New("the rule defines no checks; keep helpers outside the rules package")
	}
	for _, module := range files {
		for _, metadata := range module.Annotations {
			if metadata.Scope == "package" {
				return ruleFromMetadata(module, metadata)
			}
		}
	}
	return nil, errors.New("a rule needs METADATA with a title and custom.severity")
}

func definesChecks(module *ast.Module) bool { return slices.ContainsFunc(module.Rules, isChecks) }

func isChecks(rule *ast.Rule) bool { return rule.Head.Ref()[0].Equal(ast.VarTerm("checks")) }

func ruleFromMetadata(module *ast.Module, metadata *ast.Annotations) (*Rule, error) {
	severityName, _ := metadata.Custom["severity"].(string)
	severity, err := report.ParseSeverity(severityName)
	if err != nil {
		return nil, fmt.Errorf("custom.severity: %w", err)
	}
	if metadata.Title == "" {
		return nil, errors.New("a rule's METADATA needs a title")
	}
	remedy, _ := metadata.Custom["remedy"].(string)
	reach, isBool := metadata.Custom["reach"].(bool)
	if !isBool && metadata.Custom["reach"] != nil {
		return nil, errors.New("custom.reach is true or false")
	}
	autoMode, isBool := metadata.Custom["auto_mode"].(bool)
	if !isBool && metadata.Custom["auto_mode"] != nil {
		return nil, errors.New("custom.auto_mode is true or false")
	}
	needs, err := parseNeeds(metadata.Custom["needs"])
	if err != nil {
		return nil, err
	}
	controls, err := parseControls(metadata.Custom["controls"])
	if err != nil {
		return nil, err
	}
	path := module.Package.Path
	name, _ := path[len(path)-1].Value.(ast.String)
	file := module.Package.Location.File
	return &Rule{
		Rule: report.Rule{
			ID:          strings.ReplaceAll(string(name), "_", "-"),
			Title:       metadata.Title,
			Severity:    severity,
			Description: strings.Join(strings.Fields(metadata.Description), " "),
			Remedy:      remedy,
			Controls:    controls,
		},
		Reach:    reach,
		AutoMode: autoMode,
		Needs:    needs,
		Custom:   !strings.HasPrefix(file, builtinPrefix),
		Source:   strings.TrimPrefix(file, builtinPrefix),
		path:     path.String(),
	}, nil
}

func parseControls(value any) ([]string, error) {
	errNotNames := errors.New(`custom.controls is a list of names, such as [AC-6, "SOC2 CC6.1"]; quote one that looks like a number`)
	items, isList := value.([]any)
	if !isList && value != nil {
		return nil, errNotNames
	}
	var controls []string
	for _, item := range items {
		name, _ := item.(string)
		name = text.JoinLines(name)
		if name == "" {
			return nil, errNotNames
		}
		if !slices.Contains(controls, name) {
			controls = append(controls, name)
		}
	}
	return controls, nil
}
