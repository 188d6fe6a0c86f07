package rego

import (
	"errors"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/karpaudit/karpaudit/rego/eventpattern"
)

func registerMatchEvent() {
	opa.RegisterBuiltin2(declare("karpaudit.match_event", "Says whether an EventBridge pattern matches an event: yes, no or maybe.",
		types.S, types.S, anyObject), matchEvent)
}

func matchEvent(_ opa.BuiltinContext, patternTerm, eventTerm *ast.Term) (*ast.Term, error) {
	pattern, patternErr := fromValue[string](patternTerm.Value)
	event, eventErr := fromValue[eventpattern.Event](eventTerm.Value)
	if err := errors.Join(patternErr, eventErr); err != nil {
		return nil, err
	}
	return ast.StringTerm(eventpattern.Match(pattern, event).String()), nil
}
