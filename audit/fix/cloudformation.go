package fix

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/internal/text"
)

type cfnTemplate struct {
	Version     string                 `yaml:"AWSTemplateFormatVersion"`
	Description string                 `yaml:"Description"`
	Resources   map[string]cfnResource `yaml:"Resources"`
}

type cfnResource struct {
	Type       string `yaml:"Type"`
	Properties struct {
		Name     string   `yaml:"ManagedPolicyName"`
		Roles    []string `yaml:"Roles"`
		Document struct {
			Version   string         `yaml:"Version"`
			Statement []cfnStatement `yaml:"Statement"`
		} `yaml:"PolicyDocument"`
	} `yaml:"Properties"`
}

type cfnStatement struct {
	Sid         string                         `yaml:"Sid,omitempty"`
	Effect      string                         `yaml:"Effect"`
	Action      []string                       `yaml:"Action"`
	Resource    []string                       `yaml:"Resource,omitempty"`
	NotResource []string                       `yaml:"NotResource,omitempty"`
	Condition   map[string]map[string][]string `yaml:"Condition,omitempty"`
}

func renderCloudFormation(policies []policy) ([]byte, error) {
	// There is no such thing as a template without resources.
	if err := inOneAccount(policies); err != nil || len(policies) == 0 {
		return nil, err
	}
	template := cfnTemplate{"2010-09-09", "Permissions that Karpenter needs, found by karpaudit.", map[string]cfnResource{}}
	for _, p := range policies {
		if strings.Contains(fmt.Sprint(p.Document), "{{resolve:") {
			return nil, errors.New(`a value holds "{{resolve:", which CloudFormation would replace and cannot escape; use another format`)
		}
		resource := cfnResource{Type: "AWS::IAM::ManagedPolicy"}
		properties := &resource.Properties
		properties.Name, properties.Roles, properties.Document.Version = p.Name, []string{p.roleARN().Name()}, p.Document.Version
		for _, s := range p.Document.Statement {
			properties.Document.Statement = append(properties.Document.Statement, cfnStatement(s))
		}
		template.Resources["Karpaudit"+p.digest] = resource
	}

	return marshalYAML(template)
}

// marshalYAML escapes hidden characters, many of which YAML would leave as they
// are. Go's escapes are valid in YAML, but only between double quotes.
func marshalYAML(value any) ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(value); err != nil {
		return nil, err
	}
	quoteHidden(&root)
	var code strings.Builder
	encoder := yaml.NewEncoder(&code)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&root), encoder.Close()); err != nil {
		return nil, err
	}
	return []byte(text.EscapeLines(code.String()) + "\n"), nil
}

func quoteHidden(node *yaml.Node) {
	if strings.ContainsFunc(node.Value, text.IsHidden) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteHidden(child)
	}
}
