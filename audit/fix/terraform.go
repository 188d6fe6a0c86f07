package fix

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

func renderTerraform(policies []policy) ([]byte, error) {
	if err := inOneAccount(policies); err != nil || len(policies) == 0 {
		return nil, err
	}
	inputs := &terraformInputs{prefix: "karpaudit_" + policies[0].digest, home: policies[0].roleARN()}
	resources := hclwrite.NewEmptyFile()
	body := resources.Body()
	for i, p := range policies {
		if i > 0 {
			body.AppendNewline()
		}
		label, role := "karpaudit_"+p.digest, inputs.role(p.roleARN().Name())
		managed := body.AppendNewBlock("resource", []string{"aws_iam_policy", label}).Body()
		managed.SetAttributeRaw("name", hclCode(`"${`+role+`}`+strings.TrimPrefix(p.Name, p.roleARN().Name())+`"`))
		managed.SetAttributeRaw("policy", hclwrite.TokensForFunctionCall("jsonencode", hclDocument(p.Document, inputs)))

		body.AppendNewline()
		attachment := body.AppendNewBlock("resource", []string{"aws_iam_role_policy_attachment", label}).Body()
		attachment.SetAttributeRaw("role", hclCode(role))
		attachment.SetAttributeTraversal("policy_arn", hcl.Traversal{
			hcl.TraverseRoot{Name: "aws_iam_policy"}, hcl.TraverseAttr{Name: label}, hcl.TraverseAttr{Name: "arn"},
		})
	}
	declarations := hclwrite.NewEmptyFile()
	inputs.declare(declarations.Body())
	return hclwrite.Format(append(declarations.Bytes(), resources.Bytes()...)), nil
}

func hclDocument(d Document, inputs *terraformInputs) hclwrite.Tokens {
	var statements []hclwrite.Tokens
	for _, s := range d.Statement {
		var fields []hclwrite.ObjectAttrTokens
		if s.Sid != "" {
			fields = append(fields, hclField("Sid", hclString(s.Sid)))
		}
		fields = append(fields, hclField("Effect", hclString(s.Effect)), hclField("Action", hclStrings(s.Action)))
		if len(s.NotResource) > 0 {
			fields = append(fields, hclField("NotResource", hclStrings(s.NotResource)))
		} else {
			fields = append(fields, hclField("Resource", hclStrings(s.Resource)))
		}
		if len(s.Condition) > 0 {
			fields = append(fields, hclField("Condition", hclMap(s.Condition, func(keys map[string][]string) hclwrite.Tokens {
				return hclMap(keys, hclStrings)
			})))
		}
		statements = append(statements, inputs.substitute(s, hclwrite.TokensForObject(fields)))
	}
	return hclwrite.TokensForObject([]hclwrite.ObjectAttrTokens{
		hclField("Version", hclString(d.Version)),
		hclField("Statement", hclLines(statements)),
	})
}

func hclField(name string, value hclwrite.Tokens) hclwrite.ObjectAttrTokens {
	return hclwrite.ObjectAttrTokens{Name: hclwrite.TokensForIdentifier(name), Value: value}
}

func hclString(s string) hclwrite.Tokens {
	return hclwrite.TokensForValue(cty.StringVal(s))
}

func hclStrings(texts []string) hclwrite.Tokens {
	items := make([]hclwrite.Tokens, len(texts))
	for i, text := range texts {
		items[i] = hclString(text)
	}
	if len(items) <= 1 {
		return hclwrite.TokensForTuple(items)
	}
	return hclLines(items)
}

func hclMap[T any](m map[string]T, render func(T) hclwrite.Tokens) hclwrite.Tokens {
	var fields []hclwrite.ObjectAttrTokens
	for _, key := range slices.Sorted(maps.Keys(m)) {
		fields = append(fields, hclwrite.ObjectAttrTokens{Name: hclString(key), Value: render(m[key])})
	}
	return hclwrite.TokensForObject(fields)
}

// hclLines is a tuple with each item on a line of its own.
func hclLines(items []hclwrite.Tokens) hclwrite.Tokens {
	token := func(kind hclsyntax.TokenType, text string) *hclwrite.Token {
		return &hclwrite.Token{Type: kind, Bytes: []byte(text)}
	}
	tokens := hclwrite.Tokens{token(hclsyntax.TokenOBrack, "["), token(hclsyntax.TokenNewline, "\n")}
	for _, item := range items {
		tokens = append(tokens, item...)
		tokens = append(tokens, token(hclsyntax.TokenComma, ","), token(hclsyntax.TokenNewline, "\n"))
	}
	return append(tokens, token(hclsyntax.TokenCBrack, "]"))
}
