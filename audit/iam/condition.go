package iam

import (
	"slices"
	"strings"
)

// condition is one key under one operator.
type condition struct {
	operator
	key    key
	values []policyString
}

// evaluate says whether the condition holds for every value that f may have.
func (c *condition) evaluate(e *evaluation, f keyValue) truth {
	var t truth
	switch f.state {
	case absent:
		return c.ifAbsent()
	case known:
		t = c.ifKnown(e, f)
	case oneOf:
		t = c.ifKnown(e, keyValue{values: f.values[:1]})
		for i := range f.values[1:] {
			t = eitherOf(t, c.ifKnown(e, keyValue{values: f.values[i+1 : i+2]}))
		}
	case unknown, chosen:
		t = c.ifAnyValue(e)
	}
	if f.mayBeAbsent {
		return eitherOf(t, c.ifAbsent())
	}
	return t
}

func (c *condition) ifAbsent() truth {
	switch {
	case c.quantifier != single:
		return truthOf(c.quantifier == forAll)
	case c.isNull():
		return c.wantsNull("true")
	}
	return truthOf(c.ifExists || c.negated)
}

func (c *condition) wantsNull(answer string) truth {
	return truthOf(slices.ContainsFunc(c.values, func(t policyString) bool { return strings.EqualFold(t.text, answer) }))
}

func (c *condition) ifKnown(e *evaluation, f keyValue) truth {
	switch {
	case c.isNull():
		return c.wantsNull("false")
	case c.quantifier == single && !f.isSet:
		return c.accepts(e, f.values[0])
	case c.quantifier != single && len(f.values) == 1 && f.values[0] == "":
		// To a set operator, the empty string is the empty set.
		return c.ifAbsent()
	}
	all, some := yes, no
	for _, value := range f.values {
		t := c.accepts(e, value)
		all, some = min(all, t), max(some, t)
	}
	for _, value := range f.optional {
		t := c.accepts(e, value)
		all, some = min(all, max(t, maybe)), max(some, min(t, maybe))
	}
	switch c.quantifier {
	case forAll:
		return all
	case forAny:
		return some
	default:
		// AWS does not say what a set does without a set operator.
		return min(some, maybe)
	}
}

// accepts tests one value of the key against the condition's list.
func (c *condition) accepts(e *evaluation, found string) truth {
	listed := no
	for i := 0; i < len(c.values) && listed != yes; i++ {
		switch wanted, resolved := c.values[i].expand(e); {
		case resolved == yes:
			listed = max(listed, truthOf(c.matches(wanted, found)))
		case resolved == maybe && (c.foldCase || glob(wanted, found)):
			listed = maybe
		}
	}
	return listed.negatedIf(c.negated)
}

// ifAnyValue judges a key that is present with a value that is not known.
func (c *condition) ifAnyValue(e *evaluation) truth {
	if c.isNull() {
		return c.wantsNull("false")
	}
	listed := no
	for i := range c.values {
		wanted, resolved := c.values[i].expand(e)
		if wanted != wildcardMany || !c.matches(wanted, "") {
			resolved = min(resolved, maybe)
		}
		listed = max(listed, resolved)
	}
	t := listed.negatedIf(c.negated)
	if c.quantifier != single {
		return eitherOf(t, c.ifAbsent())
	}
	return t
}

// dependsOnCallerChoice reports whether the key or a variable is one that the caller
// may choose.
func (c *condition) dependsOnCallerChoice(e *evaluation) bool {
	for _, t := range c.values {
		for _, v := range t.variables {
			if e.lookup(&v.key).state == chosen {
				return true
			}
		}
	}
	return e.lookup(&c.key).state == chosen
}
