package iam

import (
	"cmp"
	"slices"
	"strings"
)

// nearMiss is an Allow that does not apply, measured by how far off it is.
type nearMiss struct {
	statementResult
	failed []Test
	// Each of these is 1 if the statement is for something else in that respect, or 0.
	otherCaller, otherPurpose, otherResource int
	// These count the conditions that fail and that hold.
	misses, holds int
}

// closestAllow returns the statement that a person would point to as the one
// that was meant to allow the request.
func (e *evaluation) closestAllow(statements []statementResult) (nearMiss, bool) {
	var misses []nearMiss
	for _, m := range statements {
		if !m.deny && !e.isForOtherType(m.statement) {
			misses = append(misses, e.measure(m))
		}
	}
	if len(misses) == 0 {
		return nearMiss{}, false
	}
	return slices.MinFunc(misses, compareMisses), true
}

func (e *evaluation) isForOtherType(s *statement) bool {
	return !s.notResource && e.resourceApplies(s) == no && len(e.patternsOfType(s)) == 0
}

func (e *evaluation) measure(m statementResult) nearMiss {
	miss := nearMiss{statementResult: m, failed: withOutcome(Fails, e.tests(m.statement))}
	if m.excludes(e.principal.Caller) {
		miss.otherCaller = 1
	}
	if e.resourceApplies(m.statement) == no {
		miss.otherResource = 1
	}
	for _, c := range m.conditions {
		switch e.conditionHolds(m.statement, c) {
		case yes:
			miss.holds++
		case no:
			miss.misses++
			if e.isForOtherPurpose(&c.key) {
				miss.otherPurpose = 1
			}
		case maybe:
		}
	}
	return miss
}

// isForOtherPurpose reports whether failing on k shows that a statement is for
// another kind of call: tagging on creation rather than later, or the reverse.
func (e *evaluation) isForOtherPurpose(k *key) bool {
	switch k.kind {
	case requestTag:
		return !e.hasRequestTags()
	case resourceTag:
		return e.isCreating()
	default:
		return k.lower == createActionKey
	}
}

// compareMisses looks at names and positions only when the failed tests are the
// same, so that renaming or reordering never changes what a denial is put down to.
func compareMisses(a, b nearMiss) int {
	return cmp.Or(
		cmp.Compare(a.otherCaller, b.otherCaller),
		cmp.Compare(a.otherPurpose, b.otherPurpose),
		cmp.Compare(a.otherResource, b.otherResource),
		cmp.Compare(a.misses, b.misses),
		cmp.Compare(b.holds, a.holds),
		slices.CompareFunc(a.failed, b.failed, func(x, y Test) int {
			return cmp.Compare(strings.ToLower(x.Key), strings.ToLower(y.Key))
		}),
		slices.CompareFunc(a.failed, b.failed, func(x, y Test) int {
			return cmp.Or(cmp.Compare(x.Key, y.Key), cmp.Compare(x.Operator, y.Operator), slices.Compare(x.Wanted, y.Wanted))
		}),
		cmp.Compare(a.policy, b.policy),
		cmp.Compare(a.number, b.number),
	)
}
