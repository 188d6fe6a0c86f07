package cfn

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	maxListed = 10
	// maxText bounds all that functions put together, which could otherwise double at every step.
	maxText = 8 << 20
)

var (
	placeholder = regexp.MustCompile(`\$\{[^}]*\}`)
	clusterName = regexp.MustCompile(`(?i)^(eks)?cluster(name)?$`)
)

// evaluator works out a template's intrinsic functions. It goes on after a failure,
// so that one error can name all that is missing.
type evaluator struct {
	*Template
	stack Stack
	// references holds the value of each Ref and GetAtt so far.
	references map[string]string
	unresolved []string
	built      int
}

func (e *evaluator) fail(what string) string {
	e.unresolved = append(e.unresolved, what)
	return ""
}

// node returns a resource's property as it is written. A missing one is zero.
func (e *evaluator) node(id, property string) *yaml.Node {
	return new(e.Resources[id].Properties[property])
}

// items returns the entries of a property that is a list. One that a function gives is not resolved.
func (e *evaluator) items(id, property string) []*yaml.Node {
	list := e.node(id, property)
	if function, _ := functionIn(list); function != "" {
		e.fail("the " + property + " of " + id)
		return nil
	}
	return list.Content
}

func (e *evaluator) property(id, name string) any {
	if condition := e.Resources[id].Condition; condition != "" {
		e.fail("the condition " + condition)
	}
	return e.value(e.node(id, name))
}

// nameIfKnown returns a role's name, or "", and records no failure.
func (e *evaluator) nameIfKnown(role string) string {
	trial := &evaluator{Template: e.Template, stack: e.stack, references: map[string]string{}, built: e.built}
	name := trial.text(trial.value(e.node(role, "RoleName")))
	if e.built = trial.built; len(trial.unresolved) > 0 {
		return ""
	}
	return name
}

// functionIn returns the intrinsic function that n calls, in its short or its long form.
func functionIn(n *yaml.Node) (name string, argument *yaml.Node) {
	if name, short := strings.CutPrefix(n.Tag, "!"); short && !strings.HasPrefix(name, "!") {
		untagged := *n
		untagged.Tag = ""
		return name, &untagged
	}
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 {
		if name, long := strings.CutPrefix(n.Content[0].Value, "Fn::"); long || name == "Ref" {
			return name, n.Content[1]
		}
	}
	return "", nil
}

// referenceIn returns the logical ID that n is a Ref to, or "".
func referenceIn(n *yaml.Node) string {
	if name, argument := functionIn(n); name == "Ref" {
		return argument.Value
	}
	return ""
}

// value returns n as JSON data. Every scalar is a string, which IAM accepts, and
// which keeps the version 2012-10-17 from becoming a date.
func (e *evaluator) value(n *yaml.Node) any {
	if name, argument := functionIn(n); name != "" {
		return e.call(name, e.value(argument))
	}
	switch n.Kind {
	case yaml.ScalarNode:
		if strings.Contains(n.Value, "{{resolve:") {
			return e.fail(fmt.Sprintf("the dynamic reference at line %d", n.Line))
		}
		return n.Value
	case yaml.SequenceNode:
		return lists.Map(n.Content, e.value)
	case yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i < len(n.Content); i += 2 {
			fields[n.Content[i].Value] = e.value(n.Content[i+1])
		}
		return fields
	case yaml.AliasNode:
		return e.fail("the YAML alias *" + n.Value)
	default:
		return nil
	}
}

func (e *evaluator) text(v any) string {
	text, isText := v.(string)
	if !isText {
		return e.fail("a value that should be a string")
	}
	return e.counted(text)
}

func (e *evaluator) counted(text string) string {
	if e.built += len(text); e.built > maxText {
		return e.fail(fmt.Sprintf("functions that give more than %d MB of text", maxText>>20))
	}
	return text
}

func (e *evaluator) call(function string, argument any) string {
	list, isList := argument.([]any)
	switch {
	case (function == "Ref" || function == "GetAtt") && !isList:
		return e.reference(e.text(argument))
	case function == "GetAtt":
		return e.reference(strings.Join(lists.Map(list, e.text), "."))
	case function == "Sub" && !isList:
		return e.substitute(e.text(argument), nil)
	case function == "Sub" && len(list) == 2:
		variables, _ := list[1].(map[string]any)
		return e.substitute(e.text(list[0]), variables)
	case function == "Join" && len(list) == 2:
		if items, isList := list[1].([]any); isList {
			separator := e.text(list[0])
			return strings.TrimPrefix(strings.Join(lists.Map(items, func(item any) string { return e.counted(separator) + e.text(item) }), ""), separator)
		}
	}
	return e.fail("Fn::" + function)
}

func (e *evaluator) substitute(text string, variables map[string]any) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.TrimSpace(match[2 : len(match)-1])
		if literal, escaped := strings.CutPrefix(name, "!"); escaped {
			return "${" + literal + "}"
		}
		if v, given := variables[name]; given {
			return e.text(v)
		}
		return e.counted(e.reference(name))
	})
}

// reference returns the value of a parameter, a resource, or RESOURCE.ATTRIBUTE.
func (e *evaluator) reference(name string) string {
	value, seen := e.references[name]
	if !seen {
		e.references[name] = "" // ends a cycle
		value = cmp.Or(e.pseudoParameter(name), e.parameter(name), e.attribute(name))
		e.references[name] = value
	}
	if value == "" {
		return e.fail(name)
	}
	return value
}

func (e *evaluator) pseudoParameter(name string) string {
	suffix := "amazonaws.com"
	if e.stack.Partition == "aws-cn" {
		suffix += ".cn"
	}
	return map[string]string{
		"AWS::Partition": e.stack.Partition, "AWS::AccountId": e.stack.Account, "AWS::Region": e.stack.Region, "AWS::URLSuffix": suffix,
	}[name]
}

func (e *evaluator) parameter(name string) string {
	switch p, declared := e.Parameters[name]; {
	case declared && clusterName.MatchString(name):
		return e.stack.Cluster
	case p.Type == "String" || p.Type == "Number": // the default of other types is a list, or where to look the value up
		return p.Default.Value
	}
	return ""
}

// attribute knows the names and ARNs of the roles and queues that the template names itself.
func (e *evaluator) attribute(reference string) string {
	id, attribute, _ := strings.Cut(reference, ".")
	given := func(property string) string {
		text, _ := e.property(id, property).(string)
		return text
	}
	var name, arn string
	switch s := e.stack; e.Resources[id].Type {
	case roleType:
		name = given("RoleName")
		arn = fmt.Sprintf("arn:%s:iam::%s:role%s%s", s.Partition, s.Account, cmp.Or(given("Path"), "/"), name)
	case queueType:
		name = given("QueueName")
		arn = fmt.Sprintf("arn:%s:sqs:%s:%s:%s", s.Partition, e.reference("AWS::Region"), s.Account, name)
	}
	switch {
	case name != "" && attribute == "Arn":
		return arn
	case attribute == "QueueName", attribute == "" && e.Resources[id].Type == roleType:
		return name
	}
	return ""
}
