package rego

import (
	"bytes"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
)

var anyText = jsontext.AllowInvalidUTF8(true)

// toTerm converts a Go value to Rego by its JSON tags. Nil lists and maps become
// empty ones, so that rules never meet null.
func toTerm(v any) (*ast.Term, error) {
	return termReader{new(jsontext.Decoder), map[string]*ast.Term{}}.convert(v, nil)
}

// toArray converts structs one at a time. It keeps only the given fields, or all if that is nil.
func toArray[T any](items iter.Seq[T], fields []string) (*ast.Term, error) {
	reader := termReader{new(jsontext.Decoder), map[string]*ast.Term{}}
	var terms []*ast.Term
	for item := range items {
		term, err := reader.convert(item, fields)
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
		// What items have in common comes back at once, and their IDs never do.
		if len(reader.shared) > maxSharedTerms {
			clear(reader.shared)
		}
	}
	return ast.ArrayTerm(terms...), nil
}

const maxSharedTerms = 10_000

// termReader builds terms from JSON, one for each distinct scalar. Nodes
// repeat nearly all of theirs, and OPA's own reader shares none.
type termReader struct {
	*jsontext.Decoder
	shared map[string]*ast.Term
}

func (r termReader) convert(v any, fields []string) (*ast.Term, error) {
	text, err := json.Marshal(v, anyText)
	if err != nil {
		return nil, err
	}
	r.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	return r.next(fields)
}

func (r termReader) next(fields []string) (*ast.Term, error) {
	switch r.PeekKind() {
	case '{':
		return r.object(fields)
	case '[':
		return r.array()
	}
	return r.scalar()
}

func (r termReader) object(fields []string) (*ast.Term, error) {
	var members [][2]*ast.Term
	err := r.each(func() error {
		name, err := r.scalar()
		if err != nil {
			return err
		}
		if fields != nil && !slices.Contains(fields, string(name.Value.(ast.String))) {
			return r.SkipValue()
		}
		value, err := r.next(nil)
		members = append(members, [2]*ast.Term{name, value})
		return err
	})
	if err != nil {
		return nil, err
	}
	return ast.ObjectTerm(members...), nil
}

func (r termReader) array() (*ast.Term, error) {
	var items []*ast.Term
	err := r.each(func() error {
		item, err := r.next(nil)
		items = append(items, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return ast.ArrayTerm(items...), nil
}

// each calls read until the object or array that comes next has ended.
func (r termReader) each(read func() error) error {
	_, err := r.ReadToken()
	for err == nil && r.PeekKind() != '}' && r.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = r.ReadToken()
	}
	return err
}

func (r termReader) scalar() (*ast.Term, error) {
	text, err := r.ReadValue()
	if term := r.shared[string(text)]; term != nil || err != nil {
		return term, err
	}
	var term *ast.Term
	switch text.Kind() {
	case '"':
		var unquoted []byte
		unquoted, err = jsontext.AppendUnquote(nil, text)
		term = ast.StringTerm(string(unquoted))
	case '0':
		term = ast.NewTerm(ast.Number(text))
	case 'n':
		term = ast.NullTerm()
	default:
		term = ast.BooleanTerm(text.Kind() == 't')
	}
	r.shared[string(text)] = term
	return term, err
}

// fromValue converts a Rego value to Go. A field that T lacks is an error, so a
// misspelt one cannot silently change a verdict.
func fromValue[T any](value ast.Value) (T, error) {
	var result T
	err := decodeJSON(appendJSON(make([]byte, 0, 1024), value), &result)
	return result, err
}

// appendJSON writes a value as JSON, with sets as sorted lists. It runs for
// every request, and OPA's own conversion builds a tree of maps on the way.
func appendJSON(text []byte, value ast.Value) []byte {
	separate := func() {
		if last := text[len(text)-1]; last != '[' && last != '{' {
			text = append(text, ',')
		}
	}
	switch value := value.(type) {
	case ast.String:
		text, _ = jsontext.AppendQuote(text, value) // invalid UTF-8 is replaced
		return text
	case ast.Object:
		text = append(text, '{')
		value.Foreach(func(key, member *ast.Term) {
			separate()
			text = appendJSON(append(appendJSON(text, key.Value), ':'), member.Value)
		})
		return append(text, '}')
	case interface{ Foreach(func(*ast.Term)) }:
		text = append(text, '[')
		value.Foreach(func(item *ast.Term) {
			separate()
			text = appendJSON(text, item.Value)
		})
		return append(text, ']')
	default:
		return append(text, value.String()...)
	}
}

func decodeJSON(text []byte, into any) error {
	return json.Unmarshal(text, into, anyText, json.RejectUnknownMembers(true))
}
