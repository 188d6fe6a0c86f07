package rego

import (
	"errors"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/karpaudit/karpaudit/audit/hint"
	"github.com/karpaudit/karpaudit/audit/iam"
)

// hints is the built-in karpaudit.hints. Rego cannot catch an error, and one would
// cost the rule its verdict. So hints are worked out in Go, and whatever goes wrong
// gives no hints instead.
func hints(_ opa.BuiltinContext, testTerm, requestTerm, backgroundTerm *ast.Term) (*ast.Term, error) {
	return orEmptyList(func() (*ast.Term, error) {
		test, testErr := fromValue[iam.Test](testTerm.Value)
		request, requestErr := fromValue[iam.Request](requestTerm.Value)
		background, backgroundErr := fromValue[hint.Background](backgroundTerm.Value)
		if err := errors.Join(testErr, requestErr, backgroundErr); err != nil {
			return nil, err
		}
		return toTerm(hint.For(test, request, background))
	}), nil
}

// orEmptyList returns what compute does, or an empty list if it fails or panics.
func orEmptyList(compute func() (*ast.Term, error)) (result *ast.Term) {
	defer func() {
		if recover() != nil {
			result = ast.ArrayTerm()
		}
	}()
	result, err := compute()
	if err != nil {
		return ast.ArrayTerm()
	}
	return result
}
