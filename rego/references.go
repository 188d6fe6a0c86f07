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
