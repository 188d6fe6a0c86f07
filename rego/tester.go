package rego

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/tester"
)

// TestResult is the outcome of one Rego test.
type TestResult struct {
	// Name is the test's package and rule.
	Name string
	// Failure says where and why it failed, and is empty if it passed.
	Failure string
}

// Test compiles the rules in OPA's strict mode and against the input's schema,
// and runs the tests among custom. With no custom files it runs the built-in ones.
func Test(ctx context.Context, custom []Source) ([]TestResult, error) {
	if _, err := New(ctx, custom); err != nil {
		return nil, err
	}
	modules, err := parse(custom, func(name string) bool {
		// Custom tests build on the fixture under lib, but need not run ours again.
		return len(custom) == 0 || !isTest(name) || !strings.HasPrefix(name, builtinPrefix) || name == fixtureFile
	})
	if err != nil {
		return nil, err
	}
	// Tests may define a checks of their own, which is no rule.
	ruleFiles := maps.Clone(modules)
	maps.DeleteFunc(ruleFiles, func(name string, _ *ast.Module) bool { return isTest(name) })
	if _, err := prepareRules(ruleFiles); err != nil {
		return nil, err
	}
	compiler, err := newCompiler(true)
	if err != nil {
		return nil, err
	}
	if len(custom) == 0 {
		ctx = forBuiltinTests(ctx)
	}
	results, err := tester.NewRunner().
		SetCompiler(compiler.WithStrict(true).WithEnablePrintStatements(true)).
		SetModules(modules).
		SetTimeout(timeLimit).
		RaiseBuiltinErrors(true).
		CapturePrintOutput(true).
		RunTests(ctx, nil)
	if err != nil {
		return nil, oneLine(err)
	}

	var all []TestResult
	for result := range results {
		if !result.Skip {
			all = append(all, TestResult{Name: strings.TrimPrefix(result.Package, "data.") + "." + result.Name, Failure: failure(result)})
		}
	}
	return all, nil
}

const fixtureFile = builtinPrefix + "lib/fixture/fixture_test.rego"

func failure(result *tester.Result) string {
	switch {
	case result.Error != nil:
		return result.Error.Error()
	case result.Fail:
		return strings.TrimSpace(fmt.Sprintf("%s\n%s", result.Location, result.Output))
	default:
		return ""
	}
}
