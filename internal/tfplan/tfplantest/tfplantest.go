// Package tfplantest writes Terraform JSON plans for tests.
package tfplantest

import (
	"maps"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// Unknown stands for a value that is known only after apply.
const Unknown = "(known after apply)"

// Object is any JSON object in a plan.
type Object = map[string]any

// Entry is a resource in a plan, with its block in the configuration.
type Entry struct {
	Address       string
	actions       []string
	before, after Object
	sensitive     Object
	block         Object
}

// Create is a resource that the plan creates.
func Create(address string, after Object) Entry {
	return Entry{Address: address, actions: []string{"create"}, after: after}
}

// Update changes the attributes in after and keeps the others.
func Update(address string, before, after Object) Entry {
	return Entry{Address: address, actions: []string{"update"}, before: before, after: Merge(before, after)}
}

// Replace destroys a resource, then creates it.
func Replace(address string, before, after Object) Entry {
	return Entry{Address: address, actions: []string{"delete", "create"}, before: before, after: after}
}

// Destroy is a resource that the plan destroys.
func Destroy(address string, before Object) Entry {
	return Entry{Address: address, actions: []string{"delete"}, before: before}
}

// Unchanged is a resource that the plan leaves alone.
func Unchanged(address string, values Object) Entry {
	return Entry{Address: address, actions: []string{"no-op"}, before: values, after: values}
}

// WithActions replaces the plan's actions.
func (e Entry) WithActions(actions ...string) Entry {
	e.actions = actions
	return e
}

// WithSensitive marks an attribute as sensitive.
func (e Entry) WithSensitive(attribute string) Entry {
	e.sensitive = Object{attribute: true}
	return e
}

// With sets a field of the resource's block.
func (e Entry) With(field string, v any) Entry {
	e.block = Merge(e.block, Object{field: v})
	return e
}

// From says what an attribute's expression refers to.
func (e Entry) From(attribute string, references ...string) Entry {
	expressions, _ := e.block["expressions"].(Object)
	return e.With("expressions", Merge(expressions, Object{attribute: Refs(references...)}))
}

// Refs lists references as Terraform does, each followed by its prefixes.
func Refs(references ...string) Object {
	var all []string
	for _, reference := range references {
		steps, shortest := tfplan.SplitSteps(reference), 2
		if steps[0].Name == "data" {
			shortest = 3
		}
		for n := len(steps); n >= shortest; n-- {
			all = append(all, tfplan.JoinSteps(steps[:n]))
		}
	}
	return Object{"references": all}
}

// Merge returns the fields of all the objects. Later ones win.
func Merge(objects ...Object) Object {
	all := Object{}
	for _, o := range objects {
		maps.Copy(all, o)
	}
	return all
}

// splitUnknown moves each use of Unknown from a value into a mask.
func splitUnknown(v any) (known, mask any) {
	switch v := v.(type) {
	case Object:
		fields, masks := Object{}, Object{}
		for key, field := range v {
			if fields[key], masks[key] = splitUnknown(field); masks[key] == true {
				delete(fields, key)
			}
		}
		return fields, masks
	case []any:
		items, masks := make([]any, len(v)), make([]any, len(v))
		for i, item := range v {
			items[i], masks[i] = splitUnknown(item)
		}
		return items, masks
	case string:
		if v == Unknown {
			return nil, true
		}
	}
	return v, false
}

func child(parent Object, names ...string) Object {
	for _, name := range names {
		if parent[name] == nil {
			parent[name] = Object{}
		}
		parent = parent[name].(Object)
	}
	return parent
}

// JSON adds entries to the rest of a plan, which may be empty.
func JSON(tb testing.TB, rest string, entries ...Entry) []byte {
	tb.Helper()
	plan := Object{}
	if err := json.Unmarshal([]byte("{"+rest+"}"), &plan); err != nil {
		tb.Fatal(err)
	}
	changes := []any{}
	for _, e := range entries {
		module, block, _ := tfplan.SplitAddress(e.Address)
		mode, steps := "managed", tfplan.SplitSteps(block)
		if steps[0].Name == "data" {
			mode, steps = "data", steps[1:]
		}
		after, unknown := splitUnknown(e.after)
		changes = append(changes, Object{"address": e.Address, "mode": mode, "type": steps[0].Name, "change": Object{
			"actions": e.actions, "before": e.before, "after": after, "after_unknown": unknown, "after_sensitive": e.sensitive,
		}})
		if e.after == nil {
			continue
		}
		config := child(plan, "configuration", "root_module")
		for call := range slices.Chunk(tfplan.SplitSteps(module), 2) {
			config = child(config, "module_calls", call[1].Name, "module")
		}
		blocks, _ := config["resources"].([]any)
		config["resources"] = append(blocks, Merge(Object{"address": block, "type": steps[0].Name, "provider_config_key": "aws"}, e.block))
	}
	plan["format_version"], plan["resource_changes"] = "1.2", changes
	data, err := json.Marshal(plan, json.Deterministic(true))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}
