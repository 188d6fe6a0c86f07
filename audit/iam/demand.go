package iam

import "slices"

// maxWays bounds the combinations of demands, as each layer and Deny multiplies them.
const maxWays = 16

// demand is a condition that an example must meet or, if it is a Deny's, fail.
type demand struct {
	*condition
	fails bool
}

func demandsOf(s *statement) []demand {
	demands := make([]demand, len(s.conditions))
	for i, c := range s.conditions {
		demands[i] = demand{condition: c}
	}
	return demands
}

// waysPastLimits returns the sets of demands on tags that would take a request past
// all that limits an identity Allow: one Allow of each other layer, and every Deny.
// There are none if nothing asks for a tag.
func (e *evaluation) waysPastLimits(layers []Layer) [][]demand {
	var ways [][]demand
	for _, layer := range layers {
		var allows [][]demand
		for _, s := range e.covering(layer) {
			if s.deny {
				ways = combine(ways, e.escapes(s))
			} else if !layer.Kind.Traits().Grants && e.applies(s) != no {
				allows = append(allows, slices.DeleteFunc(demandsOf(s), func(d demand) bool { return !d.key.isObjectTag() }))
			}
		}
		ways = combine(ways, allows)
	}
	return slices.DeleteFunc(ways, func(way []demand) bool { return len(way) == 0 })
}

// escapes returns the ways out of a Deny that applies for want of a tag.
func (e *evaluation) escapes(s *statement) [][]demand {
	var ways [][]demand
	for _, c := range s.conditions {
		switch isTag := c.key.isObjectTag(); {
		case isTag && c.ifAbsent() == no, !isTag && c.judge(e, e.lookup(&c.key)) == no:
			return nil
		case isTag:
			ways = append(ways, []demand{{condition: c, fails: true}})
		}
	}
	return ways
}

// combine joins each way to each choice. An empty list of either limits nothing.
func combine(ways, choices [][]demand) [][]demand {
	if len(ways) == 0 || len(choices) == 0 {
		return append(ways, choices...)
	}
	var combined [][]demand
	for _, way := range ways {
		for _, choice := range choices {
			combined = append(combined, slices.Concat(way, choice))
		}
	}
	return combined[:min(len(combined), maxWays)]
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
