package iam

import "slices"

// choice is a part of a request that the search is free to pick, such as one tag's value.
type choice struct {
	// value meets every one of the constraints.
	value       keyValue
	constraints []*constraint
	mayBeAbsent bool
	// multivalued is set for a key that may hold a set, of which the search tries only single values.
	multivalued bool
}

// constraint is a test of one choice.
type constraint struct {
	choice  *choice
	test    func(keyValue) bool
	negated bool

	// patterns are the strings that the test tells from the rest.
	patterns []valuePattern
	// A value that is present passes only if it matches one of the patterns
	// (passesListed), or fails only if it does (failsListed).
	passesListed, failsListed bool
	// samples are values to try for a test that patterns cannot describe.
	samples []string
	// inexact is set if the samples may miss a value that would do.
	inexact bool
	// onSet is set for a test with a set operator.
	onSet bool
}

func (c *constraint) accepts(value keyValue) bool { return c.test(value) != c.negated }

func (c *constraint) needsListed() bool {
	if c.negated {
		return c.failsListed
	}
	return c.passesListed
}

// formula is one constraint, or all or any of its parts.
type formula struct {
	constraint *constraint
	all        bool
	parts      []*formula
}

var (
	always = &formula{all: true}
	never  = &formula{}
)

func constant(holds bool) *formula {
	if holds {
		return always
	}
	return never
}

func allOf(parts ...*formula) *formula { return join(true, parts) }

func anyOf(parts ...*formula) *formula { return join(false, parts) }

// join leaves out constant parts, so that a formula is constant only if it is always or never.
func join(all bool, parts []*formula) *formula {
	neutral, decisive := constant(all), constant(!all)
	var kept []*formula
	for _, part := range parts {
		if part == decisive {
			return decisive
		}
		if part != neutral {
			kept = append(kept, part)
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	return &formula{all: all, parts: kept}
}

func not(f *formula) *formula {
	if f.constraint != nil {
		opposite := *f.constraint
		opposite.negated = !opposite.negated
		return &formula{constraint: &opposite}
	}
	parts := make([]*formula, len(f.parts))
	for i, part := range f.parts {
		parts[i] = not(part)
	}
	return join(!f.all, parts)
}

// holds evaluates the formula on the choices' current values.
func (f *formula) holds() bool {
	if f.constraint != nil {
		return f.constraint.accepts(f.constraint.choice.value)
	}
	for _, part := range f.parts {
		if part.holds() != f.all {
			return !f.all
		}
	}
	return f.all
}

func (f *formula) mentionsAny(choices []*choice) bool {
	if f.constraint != nil {
		return slices.Contains(choices, f.constraint.choice)
	}
	return slices.ContainsFunc(f.parts, func(part *formula) bool { return part.mentionsAny(choices) })
}
