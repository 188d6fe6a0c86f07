package iam

import "strings"

// policyString is a Resource pattern or a condition's value: text, then any number
// of variables, each with the text that follows it.
type policyString struct {
	written   string
	text      string
	variables []variable
}

type variable struct {
	key        key
	written    string
	fallback   string
	hasDefault bool
	after      string
}

func parsePolicyString(text string, wildcards, variables bool) policyString {
	t := policyString{written: text}
	var literal strings.Builder
	flush := func() {
		if n := len(t.variables); n > 0 {
			t.variables[n-1].after = literal.String()
		} else {
			t.text = literal.String()
		}
		literal.Reset()
	}
	for text != "" {
		before, rest, _ := strings.Cut(text, "${")
		inside, after, closed := strings.Cut(rest, "}")
		if !closed || !variables {
			before, after, closed = text, "", false
		}
		if wildcards {
			before = markWildcards.Replace(before)
		}
		literal.WriteString(before)
		switch {
		case !closed:
		case inside == "*", inside == "?", inside == "$":
			literal.WriteString(inside)
		default:
			flush()
			t.variables = append(t.variables, parseVariable(inside))
		}
		text = after
	}
	flush()
	return t
}

// parseVariable reads what is between the braces: key, or key, 'default'.
func parseVariable(inside string) variable {
	name, fallback, _ := strings.Cut(inside, ",")
	fallback, opens := strings.CutPrefix(strings.TrimSpace(fallback), "'")
	fallback, closes := strings.CutSuffix(fallback, "'")
	if !opens || !closes {
		name = inside
	}
	return variable{
		key: parseKey(strings.TrimSpace(name)), written: "${" + inside + "}",
		fallback: fallback, hasDefault: opens && closes,
	}
}

func written(policyStrings []policyString) []string {
	texts := make([]string, len(policyStrings))
	for i, t := range policyStrings {
		texts[i] = t.written
	}
	return texts
}

// resolve returns the variable's value, and whether it has one.
func (v *variable) resolve(e *evaluation) (string, truth) {
	switch f := e.lookup(&v.key); {
	case f.state == known && !f.isSet:
		return f.values[0], yes
	case f.state == known || f.state == absent:
		return v.fallback, truthOf(v.hasDefault)
	}
	return wildcardMany, maybe
}

// fill returns the text with valueOf's text in place of each variable.
func (t *policyString) fill(valueOf func(*variable) string) string {
	if len(t.variables) == 0 {
		return t.text
	}
	var text strings.Builder
	text.WriteString(t.text)
	for i := range t.variables {
		text.WriteString(valueOf(&t.variables[i]))
		text.WriteString(t.variables[i].after)
	}
	return text.String()
}

// expand fills in the variables. The result is no if one has no value, so that
// the string matches nothing; and maybe if one is not known, in which case a
// wildcard stands for it.
func (t *policyString) expand(e *evaluation) (string, truth) {
	resolved := yes
	text := t.fill(func(v *variable) string {
		value, has := v.resolve(e)
		resolved = min(resolved, has)
		return value
	})
	return text, resolved
}

// withVariablesAsWildcards returns a pattern for all that the string could ever match.
func (t *policyString) withVariablesAsWildcards() string {
	return t.fill(func(*variable) string { return wildcardMany })
}

// show fills in the variables that resolve, for a person to read.
func (t *policyString) show(e *evaluation) string {
	if len(t.variables) == 0 {
		return t.written
	}
	return showWildcards.Replace(t.fill(func(v *variable) string {
		if value, has := v.resolve(e); has == yes {
			return value
		}
		return v.written
	}))
}
