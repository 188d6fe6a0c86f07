// Package cfn reads the IAM policies in a CloudFormation template, as they would be
// in a stack that is made from it.
package cfn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// The resource types that are read.
const (
	roleType          = "AWS::IAM::Role"
	managedPolicyType = "AWS::IAM::ManagedPolicy"
	inlinePolicyType  = "AWS::IAM::Policy"
	rolePolicyType    = "AWS::IAM::RolePolicy"
	queueType         = "AWS::SQS::Queue"
)

// Template is a CloudFormation template.
type Template struct {
	Transform  yaml.Node            `yaml:"Transform"`
	Parameters map[string]parameter `yaml:"Parameters"`
	Resources  map[string]resource  `yaml:"Resources"`
}

type parameter struct {
	Type    string    `yaml:"Type"`
	Default yaml.Node `yaml:"Default"`
}

type resource struct {
	Type       string               `yaml:"Type"`
	Condition  string               `yaml:"Condition"`
	Properties map[string]yaml.Node `yaml:"Properties"`
}

// Stack is where a template is deployed, and for which EKS cluster.
type Stack struct{ Partition, Account, Region, Cluster string }

// Policy is one of a template's policies.
type Policy struct {
	// Name is the logical ID of the resource that holds it.
	Name     string
	Document string
	Inline   bool
}

// Parse reads a template in YAML or JSON. It returns nil if data is not one.
func Parse(data []byte) (*Template, error) {
	var t Template
	err := yaml.Unmarshal(data, &t)
	switch {
	case err != nil && strings.Contains(string(data), "AWS::IAM::"):
		return nil, fmt.Errorf("the CloudFormation template cannot be read: %s", text.JoinLines(err.Error()))
	case err != nil || len(t.Resources) == 0:
		return nil, nil //nolint:nilnil,nilerr // the caller tries other formats
	case !t.Transform.IsZero():
		return nil, errors.New("the template has a Transform; pass the output of aws cloudformation get-template --template-stage Processed")
	}
	return &t, nil
}

// Policies returns those that the template gives to the role with this name. If it does
// not create that role, they include the managed policies that it attaches to nothing.
func (t *Template) Policies(stack Stack, role string) ([]Policy, error) {
	e := &evaluator{Template: t, stack: stack, references: map[string]string{}}
	own, _ := lists.Find(lists.Keys(t.Resources), func(id string) bool {
		return t.Resources[id].Type == roleType && strings.EqualFold(e.nameIfKnown(id), role)
	})
	policies := e.inlinePolicies(own)
	for _, id := range lists.Keys(t.Resources) {
		kind := t.Resources[id].Type
		if slices.Contains([]string{managedPolicyType, inlinePolicyType, rolePolicyType}, kind) && e.isFor(id, role, own) {
			policies = append(policies, Policy{Name: id, Document: e.document(e.property(id, "PolicyDocument")), Inline: kind != managedPolicyType})
		}
	}
	for _, arn := range e.items(own, "ManagedPolicyArns") {
		if t.Resources[referenceIn(arn)].Type != managedPolicyType {
			e.fail("the ManagedPolicyArns of " + own + " that are defined elsewhere")
		}
	}
	switch {
	case len(e.unresolved) > 0:
		return nil, fmt.Errorf("cannot resolve %s; write the values into the template", text.FirstFew(lists.Set(e.unresolved), maxListed))
	case len(policies) == 0:
		return nil, fmt.Errorf("the template has no policy for the role %s, and none that is attached to nothing", role)
	}
	return policies, nil
}

// isFor reports whether a policy resource is for a role. own is that role's logical ID, or "".
func (e *evaluator) isFor(policy, role, own string) bool {
	holders := lists.Filter(lists.Keys(e.Resources), func(id string) bool {
		return slices.ContainsFunc(e.node(id, "ManagedPolicyArns").Content, func(arn *yaml.Node) bool { return referenceIn(arn) == policy })
	})
	roles := e.items(policy, "Roles")
	if name := e.node(policy, "RoleName"); !name.IsZero() {
		roles = []*yaml.Node{name}
	}
	namesRole := slices.ContainsFunc(roles, func(name *yaml.Node) bool {
		if id := referenceIn(name); e.Resources[id].Type == roleType {
			return id == own
		}
		return strings.EqualFold(e.text(e.value(name)), role)
	})
	attached := len(holders) > 0 || slices.ContainsFunc([]string{"Roles", "RoleName", "Users", "Groups"}, func(name string) bool {
		return !e.node(policy, name).IsZero()
	})
	return namesRole || slices.Contains(holders, own) || (!attached && own == "")
}

func (e *evaluator) inlinePolicies(role string) []Policy {
	var policies []Policy
	blocks, _ := e.property(role, "Policies").([]any)
	for _, block := range blocks {
		fields, _ := block.(map[string]any)
		policies = append(policies, Policy{Name: role + " " + e.text(fields["PolicyName"]), Document: e.document(fields["PolicyDocument"]), Inline: true})
	}
	return policies
}

// document returns a policy as JSON. A template may hold it as such already.
func (e *evaluator) document(v any) string {
	if document, isText := v.(string); isText {
		return document
	}
	document, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		e.fail(err.Error())
	}
	return string(document)
}
