package fix

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// evaluateTerraform returns the policy in a file as Terraform would compute it in an
// account. The region, unless it is empty, replaces its variable's default.
func evaluateTerraform(t *testing.T, code, partition, account, region string) string {
	t.Helper()
	file, problems := hclsyntax.ParseConfig([]byte(code), "fix.tf", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	attributes := cty.ObjectVal(map[string]cty.Value{"partition": cty.StringVal(partition), "account_id": cty.StringVal(account)})
	variables, sources := map[string]cty.Value{}, map[string]cty.Value{}
	var policy hcl.Expression
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		switch name := block.Labels[0]; {
		case block.Type == "variable" && region != "" && strings.HasSuffix(name, "_region"):
			variables[name] = cty.StringVal(region)
		case block.Type == "variable":
			variables[name], _ = block.Body.Attributes["default"].Expr.Value(nil)
		case block.Type == "data":
			sources[name] = cty.ObjectVal(map[string]cty.Value{block.Labels[1]: attributes})
		case name == "aws_iam_policy":
			policy = block.Body.Attributes["policy"].Expr
		}
	}
	value, problems := policy.Value(&hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(variables), "data": cty.ObjectVal(sources)},
		Functions: map[string]function.Function{"jsonencode": stdlib.JSONEncodeFunc},
	})
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	return value.AsString()
}

func TestTerraformMovesWithItsInputs(t *testing.T) {
	statements := func(partition, account, region string) []Statement {
		in := func(regions ...string) map[string]map[string][]string {
			return map[string]map[string][]string{"StringEquals": {"aws:RequestedRegion": regions}}
		}
		return []Statement{
			{Effect: "Allow", Action: []string{"ec2:RunInstances"}, Resource: []string{
				"arn:" + partition + ":ec2:" + region + ":" + account + ":subnet/*",
				"arn:" + partition + ":ec2:" + region + ":999999999999:subnet/${shared}",
				"arn:" + partition + ":iam::" + account + ":instance-profile/karpenter/" + region + "/prod-blue-1/*",
			}},
			{Effect: "Allow", Action: []string{"ec2:DescribeImages"}, Resource: []string{"*"}, Condition: in(region)},
			{Effect: "Allow", Action: []string{"pricing:GetProducts"}, Resource: []string{"*"}, Condition: in("us-east-1")},
			{Effect: "Allow", Action: []string{"ec2:DescribeSubnets", "pricing:GetProducts"}, Resource: []string{"*"}, Condition: in("us-east-1")},
		}
	}
	code := written(t, Terraform, RolePolicy{Role: writtenRole, Statements: statements("aws", "123456789012", "us-east-1")})
	var got Document
	if err := json.Unmarshal([]byte(evaluateTerraform(t, code, "aws-us-gov", "210987654321", "us-gov-west-1")), &got); err != nil {
		t.Fatal(err)
	}
	want := statements("aws-us-gov", "210987654321", "us-gov-west-1")
	want[3].Condition["StringEquals"]["aws:RequestedRegion"] = []string{"us-gov-west-1", "us-east-1"}
	if diff := cmp.Diff(want, got.Statement); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
