package rego

import (
	"errors"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
)

func registerFindAdmitted() {
	admitted := record(map[string]types.Type{"statement": types.N, "request": anyObject, "decision": decisionType})
	opa.RegisterBuiltin4(declare("iam.find_admitted", "Finds a request by a class of callers that each Allow of a trust or queue policy admits.",
		listOf(admitted), anyObject, anyObject, anyObject, anyObject), findAdmitted)
}

func findAdmitted(call opa.BuiltinContext, layerTerm, callerTerm, requestTerm, choicesTerm *ast.Term) (*ast.Term, error) {
	layer, layerErr := fromValue[access.Layer](layerTerm.Value)
	caller, callerErr := fromValue[iam.Caller](callerTerm.Value)
	request, requestErr := requestOf(requestTerm)
	choices, choicesErr := fromValue[map[string]iam.KeyChoices](choicesTerm.Value)
	if err := errors.Join(layerErr, callerErr, requestErr, choicesErr); err != nil {
		return nil, err
	}
	path := sessionOf(call.Context).parser.Path(layer)
	return toTerm(iam.FindAdmitted(path[0], caller, request, choices, path[1:]...))
}
