package rego

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// nodeUse is what some rules can read of nodes. Custom rules see each node singly, and
// a whole one takes 4 KB as a Rego value, so they are given no more than they can read.
type nodeUse struct {
	// neighbours says that they may read input.account.nodes.
	neighbours bool
	// fields are those that they may read of input.cluster.nodes, or nil for all.
	fields []string
}

var (
	everyUse = nodeUse{neighbours: true}

	neighbours   = ast.MustParseRef("input.account.nodes")
	clusterNodes = ast.MustParseRef("input.cluster.nodes")
)

func nodeUseOf(definitions []*ast.Rule) nodeUse {
	// With its ID, a node stays unequal to every other.
	use, needsWholeNodes := nodeUse{fields: []string{"id"}}, false
	for _, definition := range definitions {
		use.neighbours = use.neighbours || refersTo(definition, neighbours)
		fields, complete := nodeFieldsIn(definition)
		use.fields, needsWholeNodes = lists.Set(append(use.fields, fields...)), needsWholeNodes || !complete
	}
	if needsWholeNodes {
		use.fields = nil
	}
	return use
}

// nodeFieldsIn knows one way to read nodes: `some node in input.cluster.nodes`, and then
// `node.FIELD`. If a definition reaches them in any other, the list is not complete.
func nodeFieldsIn(definition *ast.Rule) (fields []string, complete bool) {
	nodes := ast.NewVarSet()
	// Each mention of the list or of a node counts up, and each that is understood down.
	unexplained := 0
	ast.WalkExprs(definition, func(expr *ast.Expr) bool {
		if node, binds := boundNode(expr); binds && !nodes.Contains(node) {
			nodes.Add(node)
			unexplained -= 2
		}
		return false
	})
	mentions := ast.NewGenericVisitor(func(part any) bool {
		switch part := part.(type) {
		case ast.Var:
			if nodes.Contains(part) {
				unexplained++
			}
		case ast.Ref:
			if mayRead(part, clusterNodes) {
				unexplained++
			}
			if head, _ := part[0].Value.(ast.Var); nodes.Contains(head) && len(part) > 1 {
				if field, isName := part[1].Value.(ast.String); isName {
					fields = append(fields, string(field))
					unexplained--
				}
			}
		}
		return false
	})
	mentions.Walk(definition)
	// OPA's visitor passes over the middle of a head such as by_node[node].reason.
	for _, key := range definition.Head.Ref()[1:] {
		mentions.Walk(key)
	}
	return fields, unexplained == 0
}

// boundNode matches `node = input.cluster.nodes[i]`, to which `some node in` is compiled.
func boundNode(expr *ast.Expr) (node ast.Var, binds bool) {
	if !expr.IsEquality() {
		return "", false
	}
	node, isVar := expr.Operand(0).Value.(ast.Var)
	list, _ := expr.Operand(1).Value.(ast.Ref)
	return node, isVar && len(list) == len(clusterNodes)+1 && list.HasPrefix(clusterNodes)
}
