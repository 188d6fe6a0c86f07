package rego

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/karpaudit/karpaudit/audit/excess"
	"github.com/karpaudit/karpaudit/audit/iam"
)

// registerSearchBuiltins registers those that look for excess access.
func registerSearchBuiltins() {
	reaches := listOf(record(map[string]types.Type{
		"allow":   record(map[string]types.Type{"policy": types.S, "statement": types.N, "sid": types.S, "action": types.S, "scope": types.S}),
		"request": anyObject, "example": anyObject, "verdict": types.S, "reasons": reasonsType, "description": types.S, "known": listOf(types.N),
	}))
	opa.RegisterBuiltin3(declare("iam.search", "Finds, for each Allow, a request of the kind described that every layer allows.",
		reaches, anyObject, anyObject, listOf(anyObject)), search)
	opa.RegisterBuiltin3(declare("iam.surplus", "Finds the entries of Action elements that allow more than the expected actions.",
		reaches, anyObject, types.S, texts), surplus)
	opa.RegisterBuiltin1(declare("karpaudit.dangers", "Lists the dangerous actions for which a principal has an Allow.",
		listOf(anyObject), anyObject), dangers)
}

func search(call opa.BuiltinContext, principalTerm, queryTerm, knownTerm *ast.Term) (*ast.Term, error) {
	s := sessionOf(call.Context)
	principal, principalErr := s.principal(principalTerm)
	query, queryErr := s.query(queryTerm)
	resources, resourcesErr := builtins.ArrayOperand(knownTerm.Value, 3)
	if err := errors.Join(principalErr, queryErr, resourcesErr); err != nil {
		return nil, err
	}
	known := make([]iam.Request, resources.Len())
	for i := range known {
		resource, err := s.resource(resources.Elem(i))
		if err != nil {
			return nil, err
		}
		known[i] = resource.Target(iam.Request{Action: query.Action})
	}
	return toTerm(s.Search(principal, query, known...))
}

// query converts each list of exceptions once: it is most of a query, and rules pass
// the same one again and again.
func (s *session) query(term *ast.Term) (iam.Query, error) {
	object, err := builtins.ObjectOperand(term.Value, 2)
	key := ast.StringTerm("except")
	if err != nil || object.Get(key) == nil {
		return queryOf(term)
	}
	except := object.Get(key).Value
	sets, converted := s.exceptions[except]
	if !converted {
		if sets, err = fromValue[[]iam.ResourceSet](except); err != nil {
			return iam.Query{}, err
		}
		s.exceptions[except] = sets
	}
	query, err := queryOf(ast.NewTerm(object.Diff(ast.NewObject(ast.Item(key, ast.NullTerm())))))
	query.Except = sets
	return query, err
}

func queryOf(term *ast.Term) (iam.Query, error) {
	query, err := fromValue[iam.Query](term.Value)
	_, isARN := iam.ParseARN(query.Resource)
	switch {
	case err != nil:
		return query, err
	case !strings.Contains(query.Action, ":"):
		return query, errors.New("the query has no action of the form service:Name")
	case !isARN:
		return query, fmt.Errorf("the query's resource is %q, not an ARN", query.Resource)
	case !slices.Contains([]iam.TagUse{"", iam.MayTag, iam.MustTag}, query.RequestTags):
		return query, fmt.Errorf("the query's request_tags is %q, not may or must", query.RequestTags)
	}
	return query, nil
}

func surplus(call opa.BuiltinContext, principalTerm, regionTerm, expectedTerm *ast.Term) (*ast.Term, error) {
	s := sessionOf(call.Context)
	principal, principalErr := s.principal(principalTerm)
	region, regionErr := fromValue[string](regionTerm.Value)
	expected, expectedErr := fromValue[[]string](expectedTerm.Value)
	if err := errors.Join(principalErr, regionErr, expectedErr); err != nil {
		return nil, err
	}
	return toTerm(s.Surplus(principal, region, append(expected, excess.Expected()...)))
}

func dangers(call opa.BuiltinContext, principalTerm *ast.Term) (*ast.Term, error) {
	principal, err := sessionOf(call.Context).principal(principalTerm)
	if err != nil {
		return nil, err
	}
	return toTerm(excess.Dangers(principal.Principal))
}
