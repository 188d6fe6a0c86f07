package iam

import (
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// maxBranches bounds one search. Real policies take a few dozen.
const maxBranches = 20_000

// solver picks values that satisfy a formula, by backtracking. It branches only on
// an "any of" that the values so far fail, so a Deny that is not in the way costs
// one evaluation.
type solver struct {
	// pending are the "any of" formulas that must hold. One that has been branched on is nil.
	pending  []*formula
	trail    []assumption
	branches int
	// incomplete is set if a failure does not prove that there is no solution.
	incomplete bool
}

// assumption is a constraint that was added to a choice, with the value to go back to.
type assumption struct {
	choice   *choice
	previous keyValue
}

// solve calls read while the choices hold a solution, and then resets them. It
// returns yes if there is a solution, and maybe if it gave up.
func solve(f *formula, read func()) truth {
	var s solver
	defer s.undo(0)
	if f == never {
		return no
	}
	if s.try(f) == nil {
		read()
		return yes
	}
	if s.incomplete {
		return maybe
	}
	return no
}

// try assumes f and completes the solution. It returns nil, or the choices whose
// constraints conflict.
func (s *solver) try(f *formula) []*choice {
	if conflict := s.assume(f); conflict != nil {
		return []*choice{conflict}
	}
	// The latest come first, which finishes one alternative before starting on the next.
	for i, alternatives := range slices.Backward(s.pending) {
		if alternatives != nil && !alternatives.holds() {
			s.pending[i] = nil
			conflict := s.branch(alternatives.parts)
			s.pending[i] = alternatives
			return conflict
		}
	}
	return nil
}

func (s *solver) branch(alternatives []*formula) []*choice {
	conflicts := []*choice{}
	pending, trail := len(s.pending), len(s.trail)
	for _, alternative := range alternatives {
		s.branches++
		if s.branches > maxBranches {
			s.incomplete = true
			break
		}
		conflict := s.try(alternative)
		if conflict == nil {
			return nil
		}
		s.pending = s.pending[:pending]
		s.undo(trail)
		if !alternative.mentionsAny(conflict) {
			// The conflict lies elsewhere, so the other alternatives would meet it too.
			return conflict
		}
		conflicts = append(conflicts, lists.Filter(conflict, func(c *choice) bool { return !slices.Contains(conflicts, c) })...)
	}
	return conflicts
}

// assume adds a formula's constraints. It returns a choice that is left with no value, if any.
func (s *solver) assume(f *formula) *choice {
	switch {
	case f.constraint != nil:
		c := f.constraint.choice
		s.trail = append(s.trail, assumption{c, c.value})
		c.constraints = append(c.constraints, f.constraint)
		if !f.holds() && !s.pick(c) {
			return c
		}
	case f.all:
		for _, part := range f.parts {
			if conflict := s.assume(part); conflict != nil {
				return conflict
			}
		}
	default:
		s.pending = append(s.pending, f)
	}
	return nil
}

func (s *solver) undo(length int) {
	for _, a := range slices.Backward(s.trail[length:]) {
		a.choice.value, a.choice.constraints = a.previous, a.choice.constraints[:len(a.choice.constraints)-1]
	}
	s.trail = s.trail[:length]
}

// pick gives a choice a value that meets all its constraints. It prefers none at all.
func (s *solver) pick(c *choice) bool {
	accept := func(value keyValue) bool {
		if slices.ContainsFunc(c.constraints, func(t *constraint) bool { return !t.accepts(value) }) {
			return false
		}
		c.value = value
		return true
	}
	if c.mayBeAbsent && accept(keyValue{}) {
		return true
	}
	var space valueSpace
	var samples []string
	inexact, setTests := false, 0
	for _, t := range c.constraints {
		if t.needsListed() {
			space.required = append(space.required, t.patterns)
		} else {
			space.patterns = append(space.patterns, t.patterns...)
		}
		if t.onSet {
			setTests++
		}
		samples, inexact = append(samples, t.samples...), inexact || t.inexact
	}
	for value := range space.values {
		if accept(knownValue(value)) {
			return true
		}
	}
	if slices.ContainsFunc(samples, func(value string) bool { return accept(knownValue(value)) }) {
		return true
	}
	s.incomplete = s.incomplete || inexact || space.truncated || (c.multivalued && setTests > 1)
	return false
}
