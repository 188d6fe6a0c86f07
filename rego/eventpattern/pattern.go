// Package eventpattern matches EventBridge event patterns, as the EventBridge guide
// describes them, against events of which only some fields are known.
package eventpattern

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Answer says whether a pattern matches. The minimum of two answers is their AND,
// and the maximum their OR.
type Answer int

// Maybe is for a field whose value varies, and for syntax that is not understood.
const (
	No Answer = iota
	Maybe
	Yes
)

func (a Answer) String() string { return [...]string{"no", "maybe", "yes"}[a] }

func answer(matches bool) Answer {
	if matches {
		return Yes
	}
	return No
}

// Event describes a kind of event. Its fields go by path, such as detail.state.
// One that is not listed here is absent.
type Event struct {
	// Values holds the known fields. Of several values, one has to match.
	Values map[string][]string `json:"values"`
	// Varying are fields that are present, with a value that is not known.
	Varying []string `json:"varying"`
	// Open are objects that may have any further field.
	Open []string `json:"open"`
}

// Match says whether a pattern, as text, matches the event.
func Match(pattern string, event Event) Answer { return event.matchObject("", jsontext.Value(pattern)) }

// matchObject requires every field of the pattern to match.
func (e Event) matchObject(prefix string, pattern jsontext.Value) Answer {
	fields, isObject := decode[map[string]jsontext.Value](pattern)
	if !isObject || len(fields) == 0 {
		return Maybe
	}
	all := Yes
	for name, value := range fields {
		switch {
		case name == "$or":
			all = min(all, anyOf(value, func(branch jsontext.Value) Answer { return e.matchObject(prefix, branch) }))
		case value.Kind() == '{':
			all = min(all, e.matchObject(prefix+name+".", value))
		default:
			all = min(all, anyOf(value, func(filter jsontext.Value) Answer { return e.matchField(prefix+name, filter) }))
		}
	}
	return all
}

func (e Event) matchField(path string, filter jsontext.Value) Answer {
	values, known := e.Values[path]
	present := known || slices.Contains(e.Varying, path)
	mayHold := func(object string) bool { return strings.HasPrefix(path, object+".") }
	if !present && slices.ContainsFunc(e.Open, mayHold) {
		return Maybe
	}
	operator, operand := operatorOf(filter)
	if wanted, isBool := decode[bool](operand); operator == "exists" && isBool {
		return answer(present == wanted)
	}
	if present && !known {
		return Maybe
	}
	// No other filter matches an absent field, not even anything-but.
	best := No
	for _, value := range values {
		best = max(best, matchValue(filter, value))
	}
	return best
}

// anyOf requires one item of a list to match.
func anyOf(list jsontext.Value, match func(jsontext.Value) Answer) Answer {
	items, isList := decode[[]jsontext.Value](list)
	if !isList || len(items) == 0 {
		return Maybe
	}
	best := No
	for _, item := range items {
		best = max(best, match(item))
	}
	return best
}

// decode reports false for null, and for JSON of another type.
func decode[T any](text jsontext.Value) (T, bool) {
	var value T
	err := json.Unmarshal(text, &value)
	return value, err == nil && text.Kind() != 'n'
}
