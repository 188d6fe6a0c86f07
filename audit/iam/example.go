package iam

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// filler stands for whatever a wildcard, or a key that need only exist, allows.
const filler = "example"

var fillWildcards = strings.NewReplacer(anyRun, filler, anyOne, "x")

// Example holds values that would satisfy one Allow statement's conditions. Keys
// that may as well be absent are left out. It is a lead to follow, not a verdict:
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
// insist on. They leave out the aws:Principal keys, which no request can choose.
func (p *Principal) Examples(action string) []Example {
	e := newEvaluation(p, Request{Action: action})
	examples, further := []Example{}, []Example{}
	ways := e.waysPastLimits(p.Layers)
	for _, layer := range p.Layers {
		if !layer.Kind.Traits().grantsToHolder() {
			continue
		}
		for _, s := range e.covering(layer) {
			if s.deny {
				continue
			}
			examples = append(examples, e.example(s, nil))
			for _, way := range ways {
				further = append(further, e.example(s, way))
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

func (e *evaluation) example(s *statement, further []demand) Example {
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
	for _, group := range demandsByKey(slices.Concat(demandsOf(s), further)) {
		if value, ok := e.satisfy(group); ok {
			example.set(group[0].key, value)
		}
	}
	for k := range s.variables() {
		if k.isObjectTag() && tagFact(example.tags(k), k.tag).state == absent {
			example.set(k, filler)
		}
	}
	return example
}

func (x *Example) tags(k key) map[string]string {
	if k.family == resourceTag {
		return x.ResourceTags
	}
	return x.RequestTags
}

func (x *Example) set(k key, value string) {
	switch {
	case k.isObjectTag():
		x.tags(k)[k.tag] = value
	case k.lower == tagKeysKey:
		// It sorts after aws:RequestTag, so those are already set.
		if _, has := x.RequestTags[value]; !has {
			x.RequestTags[value] = filler
		}
	default:
		x.Context[k.name] = []string{value}
	}
}

// demandsByKey groups the demands that one value has to satisfy together.
func demandsByKey(demands []demand) [][]demand {
	var groups [][]demand
	for _, c := range demands {
		i := slices.IndexFunc(groups, func(group []demand) bool {
			k := group[0].key
			return k.lower == c.key.lower || k.family == resourceTag && c.key.family == resourceTag && strings.EqualFold(k.tag, c.key.tag)
		})
		if i < 0 {
			groups = append(groups, []demand{c})
		} else {
			groups[i] = append(groups[i], c)
		}
	}
	return groups
}

// satisfy finds a value for a key that the conditions need, or that they list
// under ForAllValues, as trust policies often do with their subject.
func (e *evaluation) satisfy(group []demand) (string, bool) {
	needed := slices.ContainsFunc(group, func(c demand) bool {
		return c.fails || c.ifAbsent() == no || c.quantifier == forAll && !c.negated && !c.ifExists && c.key.lower != tagKeysKey
	})
	if !needed {
		return "", false
	}
	var candidates []string
	for _, c := range group {
		candidates = append(candidates, e.candidates(c)...)
	}
	for _, value := range append(candidates, filler) {
		if !slices.ContainsFunc(group, func(c demand) bool { return c.judge(e, exactly(value)).negatedIf(c.fails) == no }) {
			return value, true
		}
	}
	return "", false
}

func (e *evaluation) candidates(c demand) []string {
	var values []string
	for i := range c.values {
		text, resolved := c.values[i].expand(e)
		if c.isNull() || c.negated != c.fails || resolved == no {
			continue
		}
		text = fillWildcards.Replace(text)
		// A network is met by its first address, and a strict bound by a neighbour.
		address, _, _ := strings.Cut(text, "/")
		values = append(values, text, address)
		if n, ok := parseDate(text); ok {
			values = append(values, strconv.FormatFloat(n-1, 'f', -1, 64), strconv.FormatFloat(n+1, 'f', -1, 64))
		}
	}
	return values
}
