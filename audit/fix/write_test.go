package fix

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/audit/iam"
)

const writtenRole = "arn:aws:iam::123456789012:role/system/karpenter"

func taggedStatement(key string, values ...string) Statement {
	return Statement{
		Effect: "Allow", Action: []string{"ec2:CreateTags", "ec2:TerminateInstances"}, Resource: []string{"arn:aws:ec2:eu-west-1:*:instance/*"},
		Condition: map[string]map[string][]string{"StringEquals": {"aws:ResourceTag/" + key: values}},
	}
}

func written(t *testing.T, format Format, roles ...RolePolicy) string {
	t.Helper()
	var text strings.Builder
	if err := Write(&text, format, roles); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWriteLayout(t *testing.T) {
	role := RolePolicy{writtenRole, []Statement{taggedStatement("team", "shop")}}
	policies, err := split([]RolePolicy{role})
	if err != nil {
		t.Fatal(err)
	}
	for format, want := range map[Format]string{
		Terraform: `variable "karpaudit_DIGEST_role" {
  description = "The name of the role that gets the policy."
  type        = string
  default     = "karpenter"
}

variable "karpaudit_DIGEST_region" {
  description = "The region of the cluster."
  type        = string
  default     = "eu-west-1"
}

data "aws_partition" "karpaudit_DIGEST" {}

resource "aws_iam_policy" "karpaudit_DIGEST" {
  name = "${var.karpaudit_DIGEST_role}-karpaudit-DIGEST"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect = "Allow"
        Action = [
          "ec2:CreateTags",
          "ec2:TerminateInstances",
        ]
        Resource = ["arn:${data.aws_partition.karpaudit_DIGEST.partition}:ec2:${var.karpaudit_DIGEST_region}:*:instance/*"]
        Condition = {
          "StringEquals" = {
            "aws:ResourceTag/team" = ["shop"]
          }
        }
      },
    ]
  })
}

resource "aws_iam_role_policy_attachment" "karpaudit_DIGEST" {
  role       = var.karpaudit_DIGEST_role
  policy_arn = aws_iam_policy.karpaudit_DIGEST.arn
}
`,
		CloudFormation: `AWSTemplateFormatVersion: "2010-09-09"
Description: Permissions that Karpenter needs, found by karpaudit.
Resources:
  KarpauditDIGEST:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: karpenter-karpaudit-DIGEST
      Roles:
        - karpenter
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:CreateTags
              - ec2:TerminateInstances
            Resource:
              - arn:aws:ec2:eu-west-1:*:instance/*
            Condition:
              StringEquals:
                aws:ResourceTag/team:
                  - shop
`,
	} {
		if diff := cmp.Diff(strings.ReplaceAll(want, "DIGEST", policies[0].digest), written(t, format, role)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

// readBack returns the document of a single policy, as its consumer would read it.
func readBack(t *testing.T, format Format, text string) Document {
	t.Helper()
	switch format {
	case Terraform:
		text = evaluateTerraform(t, text, "aws", "123456789012", "")
	case CloudFormation:
		var template cfnTemplate
		if err := yaml.Unmarshal([]byte(text), &template); err != nil {
			t.Fatal(err)
		}
		for _, resource := range template.Resources {
			d := resource.Properties.Document
			return Document{d.Version, []Statement{Statement(d.Statement[0])}}
		}
	case JSON:
	}
	var d Document
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestWrittenValuesStayText(t *testing.T) {
	for _, text := range []string{
		`say "hi"`, `${file("/etc/passwd")}`, "%{ if true }", "$${a}", "$$${a}", "%%{a}", "${*}", "$", `back\slash`, "a\nb", "\x1b[31m",
		"true", "on", "1e3", "~", "!Ref Secret", "*", "# x", "a: b", " padded ", "", "日本語",
	} {
		for _, format := range Formats {
			t.Run(fmt.Sprintf("%s %q", format, text), func(t *testing.T) {
				statements := []Statement{taggedStatement(text, text)}
				got := readBack(t, format, written(t, format, RolePolicy{writtenRole, statements}))
				if diff := cmp.Diff(Document{policyVersion, statements}, got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}

func TestWriteSplitsToFit(t *testing.T) {
	wide := Statement{Effect: "Allow", Action: []string{"iam:PassRole"}}
	var statements []Statement
	for i := range 60 {
		statements = append(statements, taggedStatement("n", fmt.Sprint(i)))
	}
	for i := range 400 {
		wide.Resource = append(wide.Resource, fmt.Sprint("arn:aws:iam::123456789012:role/node-", i))
	}
	var output struct{ RolePolicies []policy }
	if err := json.Unmarshal([]byte(written(t, JSON, RolePolicy{writtenRole, append(statements, wide)})), &output); err != nil {
		t.Fatal(err)
	}

	var (
		narrow    []Statement
		resources []string
		names     = map[string]bool{}
	)
	for _, p := range output.RolePolicies {
		text, err := json.Marshal(p.Document)
		if err != nil || iam.Size(text) > managedPolicySize || names[p.Name] || p.Role != writtenRole {
			t.Errorf("policy %s for %s: size %d, repeated name %t, error %v", p.Name, p.Role, iam.Size(text), names[p.Name], err)
		}
		names[p.Name] = true
		for _, s := range p.Document.Statement {
			if s.Condition == nil {
				resources = append(resources, s.Resource...)
			} else {
				narrow = append(narrow, s)
			}
		}
	}
	if diff := cmp.Diff(statements, narrow) + cmp.Diff(wide.Resource, resources); diff != "" {
		t.Errorf("the pieces do not add up (-want +got):\n%s", diff)
	}
}

func TestWriteWithNothingToFix(t *testing.T) {
	for format, want := range map[Format]string{JSON: "{\n  \"RolePolicies\": []\n}\n", Terraform: "", CloudFormation: ""} {
		if got := written(t, format, RolePolicy{Role: writtenRole}); got != want {
			t.Errorf("%s = %q, want %q", format, got, want)
		}
	}
}

func TestWriteRefusesWhatItCannotExpress(t *testing.T) {
	small := []Statement{taggedStatement("a", "b")}
	twoAccounts := []RolePolicy{{writtenRole, small}, {"arn:aws:iam::210987654321:role/karpenter", small}}
	tests := []struct {
		format Format
		roles  []RolePolicy
		want   string
	}{
		{JSON, []RolePolicy{{writtenRole, []Statement{taggedStatement("a", strings.Repeat("b", managedPolicySize))}}}, "6144 characters"},
		{Terraform, twoAccounts, "--account"},
		{CloudFormation, twoAccounts, "--account"},
		{CloudFormation, []RolePolicy{{writtenRole, []Statement{taggedStatement("a", "{{resolve:ssm:secret}}")}}}, "cannot escape"},
		{"toml", nil, "json, terraform or cloudformation"},
	}
	for _, tt := range tests {
		var text strings.Builder
		if err := Write(&text, tt.format, tt.roles); err == nil || !strings.Contains(err.Error(), tt.want) || text.Len() > 0 {
			t.Errorf("%s: wrote %q with error %v, want nothing and %q", tt.format, text.String(), err, tt.want)
		}
	}
}

func TestEveryFormatEscapesHiddenCharactersAndKeepsTheirValue(t *testing.T) {
	for _, hidden := range []string{"\x1b[2J", "\n", "\t", "\x7f", "\u0085", "\u009b", "\u00a0", "\u00ad", "\u200b", "\u2028", "\u202e", "\ufeff", "\U000e0001"} {
		statement := taggedStatement("a"+hidden+"b", "own"+hidden+"ed", hidden, `é\`+hidden+strings.Repeat(" long", 40))
		for _, format := range Formats {
			code := written(t, format, RolePolicy{writtenRole, []Statement{statement}})
			if strings.ContainsFunc(code, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Errorf("%s lets %q through: %q", format, hidden, code)
			}
			if diff := cmp.Diff([]Statement{statement}, readBack(t, format, code).Statement); diff != "" {
				t.Errorf("%s changes %q (-want +got):\n%s", format, hidden, diff)
			}
		}
	}
}
