package rego

import (
	"errors"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
)

// groupBy is the built-in karpaudit.group_by. Within a Rego function, a comprehension
// for each key would scan all the items again, and a policy can have a thousand keys.
func groupBy(_ opa.BuiltinContext, keysTerm, itemsTerm *ast.Term) (*ast.Term, error) {
	keys, keysErr := builtins.ArrayOperand(keysTerm.Value, 1)
	items, itemsErr := builtins.ArrayOperand(itemsTerm.Value, 2)
	if err := errors.Join(keysErr, itemsErr); err != nil {
		return nil, err
	}
	if keys.Len() != items.Len() {
		return nil, errors.New("each item needs one key")
	}
	members := map[string][]*ast.Term{}
	var distinct []*ast.Term
	for i := range keys.Len() {
		id := keys.Elem(i).String()
		if members[id] == nil {
			distinct = append(distinct, keys.Elem(i))
		}
		members[id] = append(members[id], items.Elem(i))
	}
	groups := ast.NewObject()
	for _, key := range distinct {
		groups.Insert(key, ast.ArrayTerm(members[key.String()]...))
	}
	return ast.NewTerm(groups), nil
}
