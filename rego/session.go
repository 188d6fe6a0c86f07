package rego

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/rego/input"
)

// A session is the built-ins' state while one cluster is judged.
type session struct {
	*access.Evaluator
	parser     *access.Parser
	principals map[ast.Object]*access.ParsedPrincipal
	exceptions map[ast.Value][]iam.ResourceSet
	// resources is shared by an account's sessions, as are the objects in it.
	resources *sync.Map
}

func newSession(parser *access.Parser, answers map[string]snapshot.Lookup[snapshot.Simulation], resources *sync.Map) *session {
	return &session{
		Evaluator:  access.NewEvaluator(parser, answers),
		parser:     parser,
		principals: map[ast.Object]*access.ParsedPrincipal{},
		exceptions: map[ast.Value][]iam.ResourceSet{},
		resources:  resources,
	}
}

type sessionKey struct{}

// sessionOf returns the session that a scan put in ctx. A rule's test has none.
func sessionOf(ctx context.Context) *session {
	if s, ok := ctx.Value(sessionKey{}).(*session); ok {
		return s
	}
	return newSession(new(access.Parser), nil, new(sync.Map))
}

// principal converts a principal once: rules pass the same object again and again.
func (s *session) principal(term *ast.Term) (*access.ParsedPrincipal, error) {
	object, _ := term.Value.(ast.Object)
	if p, ok := s.principals[object]; ok {
		return p, nil
	}
	described, err := fromValue[access.Principal](term.Value)
	if err != nil {
		return nil, err
	}
	s.principals[object] = s.parser.Session(described.Session)
	return s.principals[object], nil
}

// resource converts a resource once. It may be part of a larger object, such as a node.
func (s *session) resource(term *ast.Term) (*input.Resource, error) {
	if resource, ok := s.resources.Load(term.Value); ok {
		return resource.(*input.Resource), nil
	}
	resource := new(input.Resource)
	if err := json.Unmarshal(appendJSON(nil, term.Value), resource, anyText); err != nil {
		return nil, err
	}
	s.resources.Store(term.Value, resource)
	return resource, nil
}
