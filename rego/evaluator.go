package rego

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/rego/input"
)

// An evaluator runs rules on one input. They share a cache, so that what a
// library works out for one rule serves the next.
type evaluator struct {
	view  *input.View
	input ast.Value
	err   error
	cache topdown.VirtualCache
}

func newEvaluator(p perspective, c *install.Install, in input.Input) *evaluator {
	root, inputErr := toTerm(in)
	nodes, nodesErr := toArray(p.Nodes(c), p.nodeFields)
	account, accountErr := p.account()
	e := &evaluator{view: p.View, err: errors.Join(inputErr, nodesErr, accountErr), cache: topdown.NewVirtualCache()}
	if e.err == nil {
		root.Get(ast.StringTerm("cluster")).Value.(ast.Object).Insert(ast.StringTerm("nodes"), nodes)
		root.Value.(ast.Object).Insert(ast.StringTerm("account"), account)
		e.input = root.Value
	}
	return e
}

// keepValue leaves a result as it is, for fromValue.
var keepValue = opa.EvalGenerateJSON(func(term *ast.Term, _ *opa.EvalContext) (any, error) { return term.Value, nil })

func (e *evaluator) run(ctx context.Context, rule *Rule) ([]check, error) {
	if e.err != nil {
		return nil, e.err
	}
	evaluate := e.evaluate
	if rule.Custom {
		evaluate = e.evaluateWithLimits
	}
	results, err := evaluate(ctx, rule)
	if err != nil {
		return nil, err
	}
	if len(results) == 0 {
		return nil, nil
	}
	checks, err := fromValue[[]check](results[0].Expressions[0].Value.(ast.Value))
	if err != nil {
		return nil, fmt.Errorf("its checks are not as documented: %w", err)
	}
	for _, c := range checks {
		if err := c.validate(); err != nil {
			return nil, err
		}
	}
	return checks, nil
}

func (e *evaluator) evaluate(ctx context.Context, rule *Rule) (opa.ResultSet, error) {
	results, err := rule.query.Eval(ctx, opa.EvalParsedInput(e.input), opa.EvalVirtualCache(e.cache), keepValue)
	if err != nil {
		e.cache = topdown.NewVirtualCache() // the rule may have left it half-filled
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return results, nil
}
