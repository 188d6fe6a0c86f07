package iam

import (
	"maps"
	"slices"
	"strings"
)

// maxBindings bounds the combinations of values that are tried for policy variables.
const maxBindings = 64

// openVariables returns the keys that the search chooses and that a policy uses as variables.
func (p *problem) openVariables() []key {
	var keys []key
	for _, s := range p.statements() {
		for k := range s.variables() {
			isOpen := k.isResourceOrRequestTag() || p.space().context[k.lower] != nil
			if isOpen && !slices.ContainsFunc(keys, func(other key) bool { return other.lower == k.lower }) {
				keys = append(keys, k)
			}
		}
	}
	return keys
}

// bindings returns values to try for the open variables. Such a variable ties two
// keys together, and the solver picks one key at a time. The list need not be
// complete: a search that finds nothing with it is unknown.
func (p *problem) bindings() []Context {
	bindings := []Context{{}}
	for _, k := range p.openVariables() {
		var extended []Context
		for _, values := range p.likelyValues(k) {
			for _, binding := range bindings {
				binding = maps.Clone(binding)
				binding[k.lower] = values
				extended = append(extended, binding)
			}
		}
		bindings = extended[:min(len(extended), maxBindings)]
	}
	return bindings
}

// likelyValues are those that conditions list for the key, and those of the keys that it is compared with.
func (p *problem) likelyValues(k key) [][]string {
	e := newEvaluation(p.first.principal, p.base)
	values := slices.Concat([]string{placeholder}, e.lookup(&k).values)
	for _, s := range p.statements() {
		for _, c := range s.conditions {
			for i := range c.values {
				if slices.ContainsFunc(c.values[i].variables, func(v variable) bool { return v.key.lower == k.lower }) {
					values = append(values, e.lookup(&c.key).values...)
				} else if usageID(c.key) == usageID(k) {
					text, _ := c.values[i].expand(e)
					values = append(values, fillWildcards.Replace(text))
				}
			}
		}
	}
	slices.Sort(values)
	return append(slices.Collect(slices.Chunk(slices.Compact(values), 1)), nil)
}

// isBound holds where each variable of the policies has the value that it is bound to.
func (n encoder) isBound(a *actionPolicies, bound Context) *formula {
	var parts []*formula
	for _, s := range a.statements {
		for k := range s.variables() {
			if values, ok := bound[k.lower]; ok {
				parts = append(parts, n.keyMeets(&k, yes, constraint{
					patterns: []valuePattern{{text: strings.Join(values, "")}}, passesListed: true,
					test: func(f keyValue) bool { return slices.Equal(f.values, values) },
				}))
			}
		}
	}
	return allOf(parts...)
}
