package iam

import "slices"

// maxCombinations bounds the combinations of requirements, as each layer and Deny multiplies them.
const maxCombinations = 16

// requirement is a condition that an example must meet or, if it is a Deny's, fail.
type requirement struct {
	*condition
	mustFail bool
}

func requirementsOf(s *statement) []requirement {
	requirements := make([]requirement, len(s.conditions))
	for i, c := range s.conditions {
		requirements[i] = requirement{condition: c}
	}
	return requirements
}

// tagRequirementsOfLimits returns the combinations of tag conditions under which a
// request meets one Allow of each limiting layer and avoids every Deny. There are
// none if nothing asks for a tag.
func (e *evaluation) tagRequirementsOfLimits(layers []Layer) [][]requirement {
	var combinations [][]requirement
	for _, layer := range layers {
		var allows [][]requirement
		for _, s := range e.covering(layer) {
			if s.deny {
				combinations = combine(combinations, e.requirementsToAvoid(s))
			} else if !layer.Kind.Traits().Grants && e.applies(s) != no {
				allows = append(allows, slices.DeleteFunc(requirementsOf(s), func(d requirement) bool { return !d.key.isResourceOrRequestTag() }))
			}
		}
		combinations = combine(combinations, allows)
	}
	return slices.DeleteFunc(combinations, func(combination []requirement) bool { return len(combination) == 0 })
}

// requirementsToAvoid returns the alternatives that each avoid a Deny which
// applies when a tag is missing.
func (e *evaluation) requirementsToAvoid(s *statement) [][]requirement {
	var combinations [][]requirement
	for _, c := range s.conditions {
		if !c.key.isResourceOrRequestTag() {
			if c.evaluate(e, e.lookup(&c.key)) == no {
				return nil
			}
			continue
		}
		if c.ifAbsent() == no {
			return nil
		}
		combinations = append(combinations, []requirement{{condition: c, mustFail: true}})
	}
	return combinations
}

// combine extends each combination with each choice. An empty list of either limits nothing.
func combine(combinations, choices [][]requirement) [][]requirement {
	if len(combinations) == 0 || len(choices) == 0 {
		return append(combinations, choices...)
	}
	var combined [][]requirement
	for _, combination := range combinations {
		for _, choice := range choices {
			combined = append(combined, slices.Concat(combination, choice))
		}
	}
	return combined[:min(len(combined), maxCombinations)]
}

// covering returns a layer's statements for the action.
func (e *evaluation) covering(layer Layer) []*statement {
	var statements []*statement
	for _, named := range layer.Policies {
		for _, s := range named.Policy.all() {
			if s.covers(e.action) {
				statements = append(statements, s)
			}
		}
	}
	return statements
}
