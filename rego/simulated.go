package rego

import (
	"errors"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
)

func registerSimulatedDenials() {
	opa.RegisterBuiltin2(declare("iam.simulated_denials", "Gives the reasons for which AWS's simulator denies a request under SCPs that cannot be read.",
		reasonsType, anyObject, anyObject), simulatedDenials)
}

func simulatedDenials(call opa.BuiltinContext, principalTerm, requestTerm *ast.Term) (*ast.Term, error) {
	s := sessionOf(call.Context)
	principal, principalErr := s.principal(principalTerm)
	request, requestErr := requestOf(requestTerm)
	if err := errors.Join(principalErr, requestErr); err != nil {
		return nil, err
	}
	return toTerm(s.SimulatedDenials(principal, request))
}
