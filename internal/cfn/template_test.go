package cfn

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const resources = `
Parameters:
  ClusterName: {Type: String, Default: example}
  Team: {Type: String, Default: platform}
  KeyArn: {Type: String}
Resources:
  Node:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub node-${ClusterName}
      Path: /eks/
      ManagedPolicyArns: [!Ref Pull]
      Policies: [{PolicyName: own, PolicyDocument: {Version: 2012-10-17}}]
  Unnamed: {Type: AWS::IAM::Role}
  Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref ClusterName}}
  Pull: {Type: AWS::IAM::ManagedPolicy, Properties: {PolicyDocument: pull}}
  Other: {Type: AWS::IAM::Policy, Properties: {Roles: [!Ref Unnamed], PolicyDocument: !Ref KeyArn}}
`

func policiesOf(document, role string) ([]Policy, error) {
	t, err := Parse([]byte(resources + "  Main:\n    Type: AWS::IAM::ManagedPolicy\n    Properties:\n      PolicyDocument: " + document))
	if err != nil {
		return nil, err
	}
	return t.Policies(Stack{Partition: "aws-cn", Account: "1", Region: "cn-north-1", Cluster: "shop"}, role)
}

func TestFunctions(t *testing.T) {
	for written, want := range map[string]string{
		`!Sub "${AWS::Partition} ${AWS::Region} ${AWS::AccountId} ${AWS::URLSuffix}"`: "aws-cn cn-north-1 1 amazonaws.com.cn",
		`!Sub "${ClusterName} ${Team} ${!aws:userid}"`:                                "shop platform ${aws:userid}",
		`!Sub ["${a}", {a: !Ref Node}]`:                                               "node-shop",
		`!GetAtt Node.Arn`:                                                            "arn:aws-cn:iam::1:role/eks/node-shop",
		`{"Fn::GetAtt": [Queue, Arn]}`:                                                "arn:aws-cn:sqs:cn-north-1:1:shop",
		`{Resource: [!Join ["/", [a, {Ref: Team}]]]}`:                                 `{"Resource":["a/platform"]}`,
	} {
		got, err := policiesOf(written, "controller")
		if diff := cmp.Diff([]Policy{{Name: "Main", Document: want}}, got); diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", written, err, diff)
		}
	}
}

func TestARoleOfTheTemplateGetsOnlyItsOwnPolicies(t *testing.T) {
	got, err := policiesOf("unattached", "node-shop")
	want := []Policy{{Name: "Node own", Document: `{"Version":"2012-10-17"}`, Inline: true}, {Name: "Pull", Document: "pull"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestWhatCannotBeResolvedIsNamed(t *testing.T) {
	doubling := []byte("!GetAtt R40.Arn\n  R0: {Type: AWS::IAM::Role, Properties: {RoleName: x}}")
	for i := range 40 {
		doubling = fmt.Appendf(doubling, "\n  R%d: {Type: AWS::IAM::Role, Properties: {RoleName: !Sub '${R%d}${R%[2]d}'}}", i+1, i)
	}
	for written, want := range map[string]string{
		`!Sub "${KeyArn} ${Unnamed.Arn} ${AWS::StackName}"`: "AWS::StackName, KeyArn, Unnamed.Arn",
		`[!ImportValue key, !If [Prod, a, b]]`:              "Fn::If, Fn::ImportValue",
		"a\n    Condition: Prod":                            "the condition Prod",
		`"{{resolve:ssm:key}}"`:                             "dynamic reference",
		"[&a [x], *a]":                                      "alias *a",
		"a\nTransform: Macro":                               "Transform",
		"[":                                                 "cannot be read",
		"a\n      Users: [someone]":                         "no policy for the role controller",
		"a\n      Roles: !Ref RoleNames":                    "the Roles of Main",
		"!Ref Loop\n  Loop: {Type: AWS::IAM::Role, Properties: {RoleName: !Ref Loop}}": "Loop",
		string(doubling): "cannot resolve",
	} {
		if _, err := policiesOf(written, "controller"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: error = %v, want it to hold %q", written, err, want)
		}
	}
}

func TestOtherFilesAreNoTemplates(t *testing.T) {
	for _, text := range []string{"", `{"Statement": []}`, `{"Statement": [`, "%7B%7D"} {
		if template, err := Parse([]byte(text)); template != nil || err != nil {
			t.Errorf("Parse(%q) = %v, %v", text, template, err)
		}
	}
}
