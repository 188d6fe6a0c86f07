package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

var accountID = regexp.MustCompile(`^\d{12}$`)

// ParseWaivers reads a waiver file. It is strict, since a misspelt or empty
// field would widen a waiver silently.
func ParseWaivers(data []byte) (Waivers, error) {
	var waivers Waivers
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return waivers, nil
		} else if err != nil {
			return nil, yamlError(err)
		}
		entries, err := waiverEntries(document.Content[0])
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			w, err := parseWaiver(entry)
			if err != nil {
				return nil, err
			}
			waivers = append(waivers, w)
		}
	}
}

func waiverEntries(root *yaml.Node) ([]*yaml.Node, error) {
	if isNull(root) {
		return nil, nil
	}
	fields, err := mapping(root, "a waiver file", []string{"waivers"})
	if err != nil {
		return nil, err
	}
	entries := fields["waivers"]
	if entries == nil || isNull(entries) {
		return nil, nil
	}
	if entries.Kind != yaml.SequenceNode {
		return nil, fmt.Errorf(`line %d: waivers must be a list: start each with "- rule:"`, entries.Line)
	}
	return entries.Content, nil
}

// parseWaiver takes each value as it was typed. YAML would make an octal number
// of the account 012345670123, and a float of the ID 12e4567890123456.
func parseWaiver(entry *yaml.Node) (Waiver, error) {
	w := Waiver{Line: entry.Line}
	names := []string{"rule", "account", "region", "cluster", "id", "reason", "owner", "expires"}
	values := []*string{&w.Rule, &w.Account, &w.Region, &w.Cluster, &w.ID, &w.Reason, &w.Owner, &w.Expires}
	fields, err := mapping(entry, "a waiver", names)
	if err != nil {
		return w, err
	}
	for i, name := range names {
		switch node := fields[name]; {
		case node == nil && (name == "rule" || name == "reason" || name == "expires"):
			return w, fmt.Errorf("line %d: the waiver lacks %q: each needs rule, reason and expires", w.Line, name)
		case node == nil:
		case node.Kind != yaml.ScalarNode:
			return w, fmt.Errorf("line %d: %s takes one value: write a waiver for each", node.Line, name)
		case isNull(node) || strings.TrimSpace(node.Value) == "":
			return w, fmt.Errorf("line %d: %s is empty", node.Line, name)
		default:
			*values[i] = strings.TrimSpace(node.Value)
		}
	}
	if _, err := time.Parse(time.DateOnly, w.Expires); err != nil {
		return w, fmt.Errorf("line %d: expires is %q, not a date of the form YYYY-MM-DD", fields["expires"].Line, w.Expires)
	}
	if w.Account != "" && !accountID.MatchString(w.Account) {
		return w, fmt.Errorf("line %d: account is %q, not an ID of 12 digits", fields["account"].Line, w.Account)
	}
	return w, nil
}

// mapping returns a node's fields, with aliases and merges resolved.
func mapping(node *yaml.Node, what string, names []string) (map[string]*yaml.Node, error) {
	if cmp.Or(node.Alias, node).Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`line %d: %s starts with "%s:"`, node.Line, what, names[0])
	}
	var decoded map[string]yaml.Node
	if err := node.Decode(&decoded); err != nil {
		return nil, yamlError(err)
	}
	fields := map[string]*yaml.Node{}
	for _, name := range lists.Keys(decoded) {
		value := decoded[name]
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("line %d: %s has no field %q: %s", keyLine(node, name), what, name,
				cmp.Or(text.DidYouMean(name, names), "it takes "+text.List(names, "and")))
		}
		fields[name] = cmp.Or(value.Alias, &value)
	}
	return fields, nil
}

func keyLine(mapping *yaml.Node, name string) int {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0].Line
		}
	}
	return mapping.Line
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// yamlError puts the library's message on one line.
func yamlError(err error) error {
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(text.Escape(typed.Errors[0]))
	}
	return errors.New("not valid YAML: " + text.Escape(strings.TrimPrefix(err.Error(), "yaml: ")))
}
