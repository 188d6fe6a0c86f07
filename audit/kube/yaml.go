package kube

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// Aliases can make a few lines stand for gigabytes, or for themselves. All manifests
// together may expand to maxExpandedSize bytes, with valueSize added for each value.
const (
	maxExpandedSize = 128 << 20
	valueSize       = 64
	maxDepth        = 200
)

// A lineError is a fault at a line of a manifest.
type lineError struct {
	line    int
	problem string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.problem) }

const unrendered = "this is a template that has not been rendered; pass the output of helm template, kustomize build or envsubst"

// expander turns YAML into the values of JSON, as kubectl does.
type expander struct{ size int }

func (e *expander) expand(node *yaml.Node, depth int) (any, error) {
	if e.size += valueSize + len(node.Value); e.size > maxExpandedSize || depth > maxDepth {
		return nil, &lineError{node.Line, fmt.Sprintf("with their aliases expanded, the manifests exceed the limit of %d MB or %d levels", maxExpandedSize>>20, maxDepth)}
	}
	switch node.Kind {
	case yaml.DocumentNode:
		return e.expand(node.Content[0], depth)
	case yaml.AliasNode:
		return e.expand(node.Alias, depth+1)
	case yaml.MappingNode:
		return e.expandMapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = e.expand(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return scalarOf(node), nil
	}
}

func (e *expander) expandMapping(node *yaml.Node, depth int) (any, error) {
	own, all := map[string]any{}, map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := target(pair[0])
		if key.Kind != yaml.ScalarNode { // {{ name }} is a mapping whose key is a mapping
			return nil, &lineError{key.Line, unrendered}
		}
		// A repeated key replaces the first, and here that would drop a whole object.
		if depth == 0 && key.Value == "kind" && own["kind"] != nil {
			return nil, &lineError{key.Line, "a second object begins without a line of --- before it"}
		}
		e.size += len(key.Value)
		value, err := e.expand(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag != "!!merge" {
			own[key.Value] = value
			continue
		}
		merged, isList := value.([]any)
		if !isList {
			merged = []any{value}
		}
		for _, item := range slices.Backward(merged) {
			fields, _ := item.(map[string]any)
			maps.Copy(all, fields)
		}
	}
	if len(all) == 0 {
		return own, nil
	}
	maps.Copy(all, own)
	return all, nil
}

// yaml11Booleans are strings in YAML 1.2, and booleans to kubectl.
var yaml11Booleans = map[string]bool{"yes": true, "on": true, "y": true, "no": false, "off": false, "n": false}

func scalarOf(node *yaml.Node) any {
	if value, ok := yaml11Booleans[strings.ToLower(node.Value)]; ok && node.Style == 0 {
		return value
	}
	var value any
	finite := !strings.Contains(strings.ToLower(node.Value), "inf") && !strings.EqualFold(node.Value, ".nan")
	if slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, node.Tag) && finite && node.Decode(&value) == nil {
		return value
	}
	return node.Value
}

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// locate returns a field's value and line or, if it is not written out there, those
// of the nearest field around it.
func locate(node *yaml.Node, field jsontext.Pointer) (*yaml.Node, int) {
	if node.Kind == yaml.DocumentNode {
		node = node.Content[0]
	}
	line := node.Line
	for name := range field.Tokens() {
		key, value := childOf(target(node), name)
		if value == nil {
			break
		}
		node, line = value, key.Line
	}
	return node, line
}

func childOf(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == name {
				return pair[0], pair[1]
			}
		}
	} else if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(node.Content) {
		return node.Content[i], node.Content[i]
	}
	return nil, nil
}

// lineHolding returns the line of the first value that holds the text, or 0.
func lineHolding(node *yaml.Node, text string) int {
	if strings.Contains(node.Value, text) {
		return node.Line
	}
	for _, child := range node.Content {
		if line := lineHolding(child, text); line > 0 {
			return line
		}
	}
	return 0
}
