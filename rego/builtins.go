package rego

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
)

func registerBuiltins() {
	registerSearchBuiltins()
	registerFindAdmitted()
	registerMatchEvent()
	registerSimulatedDenials()
	opa.RegisterBuiltin2(declare("iam.decide", "Decides a request for a principal.",
		decisionType, anyObject, anyObject), decide)
	opa.RegisterBuiltin3(declare("iam.decide_with", "Decides a request for a principal, with the layers of its resource too.",
		decisionType, anyObject, anyObject, listOf(anyObject)), decideWith)
	opa.RegisterBuiltin1(declare("iam.layer", "Describes a kind of layer.", layerType, types.S), layerTraits)
	opa.RegisterBuiltin3(declare("iam.screen", "Leaves out the resources on which a request is plainly denied.",
		listOf(anyObject), anyObject, anyObject, listOf(anyObject)), screen)
	opa.RegisterBuiltin3(declare("iam.admits", "Decides whether a trust or queue policy lets a caller make a request.",
		decisionType, anyObject, anyObject, anyObject), admits)
	opa.RegisterBuiltin2(declare("iam.examples", "Gives values that satisfy each of a principal's Allows for an action.",
		examplesType, anyObject, types.S), examples)
	opa.RegisterBuiltin2(declare("iam.trusted", "Gives the callers and values that each Allow of a trust policy admits.",
		examplesType, anyObject, types.S), trusted)
	opa.RegisterBuiltin2(declare("karpaudit.group_by", "Lists the items under their keys, which are given in the same order.",
		types.NewObject(nil, types.NewDynamicProperty(types.A, listOf(types.A))), listOf(types.A), listOf(types.A)), groupBy)
	opa.RegisterBuiltin3(declare("karpaudit.hints", "Suggests why a request failed a test. It never raises an error.",
		texts, anyObject, anyObject, anyObject), hints)
	opa.RegisterBuiltin2(declare("karpaudit.input", "Builds the input of a snapshot's first cluster, at a version or \"\". For tests.",
		types.A, anyObject, types.S), inputOf)
}

// capabilities are what a rule may use: OPA's pure built-ins and karpaudit's own.
// Nothing that reaches the network, the environment or the clock is among them.
// The first call registers our built-ins with OPA.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	registerBuiltins()
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, func(b *ast.Builtin) bool {
		followsSchemaRefs := b.Name == ast.JSONMatchSchema.Name || b.Name == ast.JSONSchemaVerify.Name
		return b.Nondeterministic || followsSchemaRefs
	})
	return allowed
})

func declare(name, description string, result types.Type, args ...types.Type) *opa.Function {
	return &opa.Function{Name: name, Description: description, Decl: types.NewFunction(args, result)}
}

var (
	anyObject = mapOf(types.A)
	texts     = listOf(types.S)

	reasonsType = listOf(record(map[string]types.Type{
		"kind": types.S, "layer": types.S, "target": types.S, "policy": types.S, "statement": types.N, "sid": types.S,
		"tests": listOf(record(map[string]types.Type{
			"operator": types.S, "key": types.S, "wanted": texts, "found": texts, "outcome": types.S,
		})),
	}))
	decisionType = record(map[string]types.Type{"verdict": types.S, "reasons": reasonsType})
	layerType    = record(map[string]types.Type{"label": types.S, "names_principals": types.B, "grants": types.B, "shared": types.B})
	examplesType = listOf(record(map[string]types.Type{
		"resources":     texts,
		"callers":       listOf(record(map[string]types.Type{"type": types.S, "id": types.S})),
		"resource_tags": mapOf(types.S),
		"request_tags":  mapOf(types.S),
		"context":       mapOf(texts),
	}))
)

func listOf(item types.Type) types.Type { return types.NewArray(nil, item) }

func mapOf(value types.Type) types.Type {
	return types.NewObject(nil, types.NewDynamicProperty(types.S, value))
}

func record(fields map[string]types.Type) types.Type {
	var properties []*types.StaticProperty
	for name, field := range fields {
		properties = append(properties, types.NewStaticProperty(name, field))
	}
	return types.NewObject(properties, nil)
}

func decide(call opa.BuiltinContext, principalTerm, requestTerm *ast.Term) (*ast.Term, error) {
	s := sessionOf(call.Context)
	principal, err := s.principal(principalTerm)
	if err != nil {
		return nil, err
	}
	request, err := requestOf(requestTerm)
	if err != nil {
		return nil, err
	}
	return toTerm(s.Decide(principal, request))
}

func decideWith(call opa.BuiltinContext, principalTerm, requestTerm, layersTerm *ast.Term) (*ast.Term, error) {
	s := sessionOf(call.Context)
	principal, principalErr := s.principal(principalTerm)
	request, requestErr := requestOf(requestTerm)
	layers, layersErr := fromValue[[]access.Layer](layersTerm.Value)
	if err := errors.Join(principalErr, requestErr, layersErr); err != nil {
		return nil, err
	}
	return toTerm(s.Decide(principal, request, layers...))
}

func layerTraits(_ opa.BuiltinContext, kindTerm *ast.Term) (*ast.Term, error) {
	kind, err := builtins.StringOperand(kindTerm.Value, 1)
	if err != nil {
		return nil, err
	}
	return toTerm(iam.LayerKind(kind).Traits())
}

// screen exists for speed: every controller is tried on every other cluster's
// nodes, and nearly all of those requests are denied for no reason worth telling.
func screen(call opa.BuiltinContext, principalTerm, requestTerm, resourcesTerm *ast.Term) (*ast.Term, error) {
	s := sessionOf(call.Context)
	principal, principalErr := s.principal(principalTerm)
	request, requestErr := requestOf(requestTerm)
	resources, resourcesErr := builtins.ArrayOperand(resourcesTerm.Value, 3)
	if err := errors.Join(principalErr, requestErr, resourcesErr); err != nil {
		return nil, err
	}
	var kept []*ast.Term
	err := resources.Iter(func(term *ast.Term) error {
		resource, err := s.resource(term)
		if err == nil && !s.Refuses(principal, resource.Target(request)) {
			kept = append(kept, term)
		}
		return err
	})
	return ast.ArrayTerm(kept...), err
}

func admits(call opa.BuiltinContext, layerTerm, callerTerm, requestTerm *ast.Term) (*ast.Term, error) {
	layer, layerErr := fromValue[access.Layer](layerTerm.Value)
	caller, callerErr := fromValue[iam.Caller](callerTerm.Value)
	request, requestErr := requestOf(requestTerm)
	if err := errors.Join(layerErr, callerErr, requestErr); err != nil {
		return nil, err
	}
	return toTerm(sessionOf(call.Context).Decide(access.FromCaller(caller), request, layer))
}

func examples(call opa.BuiltinContext, principalTerm, actionTerm *ast.Term) (*ast.Term, error) {
	principal, principalErr := sessionOf(call.Context).principal(principalTerm)
	action, actionErr := fromValue[string](actionTerm.Value)
	if err := errors.Join(principalErr, actionErr); err != nil {
		return nil, err
	}
	return toTerm(principal.Examples(action))
}

func trusted(call opa.BuiltinContext, layerTerm, actionTerm *ast.Term) (*ast.Term, error) {
	layer, layerErr := fromValue[access.Layer](layerTerm.Value)
	action, actionErr := fromValue[string](actionTerm.Value)
	if err := errors.Join(layerErr, actionErr); err != nil {
		return nil, err
	}
	var all []iam.Example
	for _, named := range sessionOf(call.Context).parser.Layer(layer).Policies {
		if named.Policy != nil {
			all = append(all, named.Policy.Examples(action)...)
		}
	}
	return toTerm(all)
}

func requestOf(term *ast.Term) (iam.Request, error) {
	request, err := fromValue[iam.Request](term.Value)
	if err == nil && !strings.Contains(request.Action, ":") {
		err = errors.New("the request has no action of the form service:Name")
	}
	return request, err
}
