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

var neighbours = ast.MustParseRef("input.account.nodes")

// readsNeighbours reports whether a rule, or anything that it uses, refers to the
// account's nodes or to something that holds them.
func readsNeighbours(compiler *ast.Compiler, rule *Rule) (reads bool) {
	seen := map[*ast.Rule]bool{}
	var follow func(ref ast.Ref)
	follow = func(ref ast.Ref) {
		reads = reads || ref.HasPrefix(neighbours) || neighbours.HasPrefix(ref.GroundPrefix())
		for _, used := range compiler.GetRules(ref.GroundPrefix()) {
			if !seen[used] {
				seen[used] = true
				ast.WalkRefs(used, func(ref ast.Ref) bool { follow(ref); return false })
			}
		}
	}
	follow(ast.MustParseRef(rule.path + ".checks"))
	return reads
}
