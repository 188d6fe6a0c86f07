package rego

import (
	"cmp"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
)

// checkReferences refuses a reference to data that no rule defines. OPA would
// take it as undefined, and the check that it guards would quietly pass.
func checkReferences(compiler *ast.Compiler, module *ast.Module) (err error) {
	if module == nil {
		return nil // a test file, which scans do not compile
	}
	for _, rule := range module.Rules {
		ast.WalkTerms(rule, func(term *ast.Term) bool {
			if ref, ok := term.Value.(ast.Ref); ok && err == nil && ref.HasPrefix(ast.DefaultRootRef) && len(compiler.GetRules(ref.GroundPrefix())) == 0 {
				err = fmt.Errorf("%s: no rule defines %s, and data files are not loaded", cmp.Or(term.Location, rule.Location), ref.GroundPrefix())
			}
			return err != nil
		})
	}
	return err
}

// refersTo reports whether a definition may read a part of the input.
func refersTo(definition *ast.Rule, target ast.Ref) (refers bool) {
	ast.WalkRefs(definition, func(ref ast.Ref) bool {
		refers = refers || mayRead(ref, target)
		return false
	})
	return refers
}

// mayRead reports whether ref is to a part of target, or to something that holds it.
func mayRead(ref, target ast.Ref) bool {
	return ref.HasPrefix(target) || target.HasPrefix(ref.GroundPrefix())
}

// definitionsUsedBy returns the rules' checks, and all that those refer to in turn.
func definitionsUsedBy(compiler *ast.Compiler, rules []*Rule) (definitions []*ast.Rule) {
	seen := map[*ast.Rule]bool{}
	var follow func(ref ast.Ref) bool
	follow = func(ref ast.Ref) bool {
		for _, used := range compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{}) {
			if !seen[used] {
				seen[used], definitions = true, append(definitions, used)
				ast.WalkRefs(used, follow)
			}
		}
		return false
	}
	for _, rule := range rules {
		follow(ast.MustParseRef(rule.path + ".checks"))
	}
	return definitions
}
