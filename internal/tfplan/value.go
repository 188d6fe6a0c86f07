package tfplan

import (
	"maps"
	"slices"
	"strconv"
)

// Value is an attribute in a plan, joined with what the plan says of it in
// separate trees: whether it is known before apply, and whether it is secret.
// The zero value is null.
type Value struct {
	// Text is a string, or a boolean spelt out.
	Text      string
	Items     []Value
	Fields    map[string]Value
	Unknown   bool
	Sensitive bool
}

// newValue joins decoded JSON with its two masks. A mask is true, or has the
// shape of the data and is true in places.
func newValue(data, unknown, sensitive any) Value {
	v := Value{Unknown: unknown == true, Sensitive: sensitive == true}
	switch data := data.(type) {
	case string:
		v.Text = data
	case bool:
		v.Text = strconv.FormatBool(data)
	case []any:
		for i, item := range data {
			v.Items = append(v.Items, newValue(item, maskItem(unknown, i), maskItem(sensitive, i)))
		}
	case map[string]any:
		// An unknown field is in the mask alone.
		masked, _ := unknown.(map[string]any)
		v = newObject(data, unknown, sensitive, slices.AppendSeq(slices.Collect(maps.Keys(data)), maps.Keys(masked)))
	}
	return v
}

// newObject is newValue for the named fields of an object.
func newObject(data map[string]any, unknown, sensitive any, names []string) Value {
	fields := make(map[string]Value, len(names))
	for _, name := range names {
		fields[name] = newValue(data[name], maskField(unknown, name), maskField(sensitive, name))
	}
	return Value{Fields: fields, Sensitive: sensitive == true}
}

func maskItem(mask any, i int) any {
	if items, ok := mask.([]any); ok && i < len(items) {
		return items[i]
	}
	return mask == true
}

func maskField(mask any, name string) any {
	if fields, ok := mask.(map[string]any); ok {
		return fields[name]
	}
	return mask == true
}

// Get returns a field, which is unknown if the whole object is.
func (v Value) Get(name string) Value {
	if v.Unknown {
		return v
	}
	return v.Fields[name]
}

// Block returns the content of a nested block that occurs at most once.
func (v Value) Block(name string) Value {
	blocks := v.Get(name)
	if len(blocks.Items) == 0 {
		return Value{Unknown: blocks.Unknown}
	}
	return blocks.Items[0]
}

// TextOf returns the text of a field, or "" if it is null or unknown.
func (v Value) TextOf(name string) string { return v.Get(name).Text }

// Texts returns the known strings in a list.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.Items {
		if item.Text != "" {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// CountUnknown returns how many items of a list are unknown.
func (v Value) CountUnknown() int {
	n := 0
	for _, item := range v.Items {
		if item.Unknown {
			n++
		}
	}
	return n
}

// HasUnknown reports whether any part of v is known only after apply.
func (v Value) HasUnknown() bool { return v.has(func(v Value) bool { return v.Unknown }) }

// HasSensitive reports whether any part of v is marked sensitive.
func (v Value) HasSensitive() bool { return v.has(func(v Value) bool { return v.Sensitive }) }

func (v Value) has(test func(Value) bool) bool {
	for _, field := range v.Fields {
		if field.has(test) {
			return true
		}
	}
	return test(v) || slices.ContainsFunc(v.Items, func(item Value) bool { return item.has(test) })
}

// Equal reports whether both values are known, and the same.
func (v Value) Equal(other Value) bool {
	return !v.Unknown && !other.Unknown && v.Text == other.Text &&
		slices.EqualFunc(v.Items, other.Items, Value.Equal) &&
		maps.EqualFunc(v.Fields, other.Fields, Value.Equal)
}
