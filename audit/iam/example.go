package iam

import (
	"maps"
	"slices"
	"strings"
)

// placeholder stands for whatever a wildcard, or a key that need only exist, allows.
const placeholder = "example"

var fillWildcards = strings.NewReplacer(wildcardMany, placeholder, wildcardOne, "x")

// Example holds values that would satisfy one Allow statement's conditions. Keys
// that may as well be absent are left out. It is only a candidate:
// Decide says whether a request made from it is allowed.
type Example struct {
	// Resources are the statement's patterns as written; "*" for a NotResource.
	Resources    []string          `json:"resources"`
	Callers      []Caller          `json:"callers"`
	ResourceTags map[string]string `json:"resource_tags"`
	RequestTags  map[string]string `json:"request_tags"`
	Context      Context           `json:"context"`
}

// Examples returns one example for each identity Allow that covers the action, then
// others that add the tags which the other layers' Allows want and the Denies
// require. They leave out the aws:Principal keys, which no request can choose.
func (p *Principal) Examples(action string) []Example {
	e := newEvaluation(p, Request{Action: action})
	examples, further := []Example{}, []Example{}
	combinations := e.tagRequirementsOfLimits(p.Layers)
	for _, layer := range p.Layers {
		if !layer.Kind.Traits().grantsToHolder() {
			continue
		}
		for _, s := range e.covering(layer) {
			if s.deny {
				continue
			}
			examples = append(examples, e.example(s, nil))
			for _, combination := range combinations {
				further = append(further, e.example(s, combination))
			}
		}
	}
	examples = append(examples, further...)
	for _, example := range examples {
		maps.DeleteFunc(example.Context, func(name string, _ []string) bool {
			return strings.HasPrefix(strings.ToLower(name), "aws:principal")
		})
	}
	return examples
}

// Examples returns one example for each Allow that covers the action.
func (p *Policy) Examples(action string) []Example {
	e := newEvaluation(&Principal{Caller: Role(""), TagsUnread: true}, Request{Action: action})
	examples := []Example{}
	for _, s := range p.all() {
		if !s.deny && s.covers(e.action) {
			examples = append(examples, e.example(s, nil))
		}
	}
	return examples
}

func (e *evaluation) example(s *statement, further []requirement) Example {
	example := Example{
		Resources: written(s.resources), Callers: append([]Caller{}, s.callers...),
		ResourceTags: map[string]string{}, RequestTags: map[string]string{}, Context: Context{},
	}
	if s.notResource {
		example.Resources = []string{"*"}
	}
	if s.notPrincipal {
		example.Callers = []Caller{anyone}
	}
	for _, group := range requirementsByKey(slices.Concat(requirementsOf(s), further)) {
		if value, ok := e.satisfy(group); ok {
			example.set(group[0].key, value)
		}
	}
	for k := range s.variables() {
		if k.isResourceOrRequestTag() && tagValue(example.tags(k), k.tag).state == absent {
			example.set(k, placeholder)
		}
	}
	return example
}

func (x *Example) tags(k key) map[string]string {
	if k.kind == resourceTag {
		return x.ResourceTags
	}
	return x.RequestTags
}

func (x *Example) set(k key, value string) {
	switch {
	case k.isResourceOrRequestTag():
		x.tags(k)[k.tag] = value
	case k.lower == tagKeysKey:
		// It sorts after aws:RequestTag, so those are already set.
		if _, has := x.RequestTags[value]; !has {
			x.RequestTags[value] = placeholder
		}
	default:
		x.Context[k.name] = []string{value}
	}
}

// requirementsByKey groups the requirements that one value has to satisfy together.
func requirementsByKey(requirements []requirement) [][]requirement {
	var groups [][]requirement
	for _, c := range requirements {
		i := slices.IndexFunc(groups, func(group []requirement) bool {
			k := group[0].key
			sameResourceTag := k.kind == resourceTag && c.key.kind == resourceTag && strings.EqualFold(k.tag, c.key.tag)
			return k.lower == c.key.lower || sameResourceTag
		})
		if i < 0 {
			groups = append(groups, []requirement{c})
		} else {
			groups[i] = append(groups[i], c)
		}
	}
	return groups
}

// satisfy finds a value for a key that the conditions need, or that they list
// under ForAllValues, as trust policies often do with their subject.
func (e *evaluation) satisfy(group []requirement) (string, bool) {
	needed := slices.ContainsFunc(group, func(c requirement) bool {
		listsValues := c.quantifier == forAll && !c.negated && !c.ifExists && c.key.lower != tagKeysKey
		return c.mustFail || c.ifAbsent() == no || listsValues
	})
	if !needed {
		return "", false
	}
	var candidates []string
	for _, c := range group {
		candidates = append(candidates, e.candidates(c)...)
	}
	for _, value := range append(candidates, placeholder) {
		if !slices.ContainsFunc(group, func(c requirement) bool { return c.evaluate(e, knownValue(value)).negatedIf(c.mustFail) == no }) {
			return value, true
		}
	}
	return "", false
}

func (e *evaluation) candidates(c requirement) []string {
	var values []string
	for i := range c.values {
		text, resolved := c.values[i].expand(e)
		if c.isNull() || c.negated != c.mustFail || resolved == no {
			continue
		}
		values = append(values, valuesNear(fillWildcards.Replace(text))...)
	}
	return values
}
