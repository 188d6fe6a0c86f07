package iam

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// encoder turns statements into formulas over a request space. Every test in them
// is the evaluator's own, so the two cannot disagree about an operator.
type encoder struct {
	*requestSpace
	// fixed answers for the keys that are the same throughout the space.
	fixed *evaluation
	// expander fills in variables. It is fixed, plus any values that they are bound to.
	expander *evaluation
	// setsTags is set for the request that carries the tags, and tagged for one that follows it.
	setsTags, tagged bool
}

func (r *requestSpace) encoder(a *actionPolicies, bound Context) encoder {
	request := withAction(r.base, a.action.name)
	request.ResourceTagsUnread = request.ResourceTagsUnread || r.tags != nil
	n := encoder{requestSpace: r, setsTags: len(r.requestTagList) > 0 && strings.EqualFold(r.base.Action, a.action.name)}
	request.AnyRequestTags = n.setsTags
	n.fixed = newEvaluation(a.principal, request)
	n.expander = n.fixed
	if len(bound) > 0 {
		request.Context = maps.Clone(bound)
		maps.Copy(request.Context, r.base.Context)
		n.expander = newEvaluation(a.principal, request)
	}
	return n
}

// passesLimits holds where every layer that only limits has an Allow, and no Deny
// applies. With sure set to maybe, whatever is not known counts in the request's favour.
func (n encoder) passesLimits(a *actionPolicies, sure truth) *formula {
	var needs []*formula
	for _, layer := range a.limits {
		traits := layer.Kind.Traits()
		allows := []*formula{constant(traits.grantsToHolder() || traits.onlyDenies)}
		for _, named := range layer.Policies {
			allows = append(allows, constant(named.Policy == nil))
			for _, s := range named.Policy.all() {
				if s.deny {
					needs = append(needs, not(n.applies(s, yes+maybe-sure)))
				} else {
					allows = append(allows, n.applies(s, sure))
				}
			}
		}
		needs = append(needs, anyOf(allows...))
	}
	return allOf(needs...)
}

// applies holds where the statement applies with at least that much certainty.
func (n encoder) applies(s *statement, sure truth) *formula {
	parts := []*formula{n.resourceApplies(s, sure)}
	for _, c := range s.conditions {
		if parts[len(parts)-1] == never {
			break
		}
		parts = append(parts, n.conditionHolds(c, sure))
	}
	return allOf(parts...)
}

func (n encoder) resourceApplies(s *statement, sure truth) *formula {
	if len(s.resources) == 0 {
		return always
	}
	if s.notResource {
		return not(n.listsResource(s, yes+maybe-sure))
	}
	return n.listsResource(s, sure)
}

func (n encoder) listsResource(s *statement, sure truth) *formula {
	if n.arn == nil {
		return constant(n.expander.listsResource(s, n.base.Resource) >= sure)
	}
	var patterns []valuePattern
	for i := range s.resources {
		entry := &s.resources[i]
		text, _ := entry.expand(n.expander)
		if strings.HasSuffix(text, wildcardMany) && n.expander.matchesResource(entry, n.arnPrefix) == yes {
			return always
		}
		patterns = append(patterns, n.patternsInSpace(text)...)
	}
	if len(patterns) == 0 {
		return never
	}
	return on(n.arn, constraint{patterns: patterns, passesListed: true, test: func(f keyValue) bool {
		return n.expander.listsResource(s, f.values[0]) >= sure
	}})
}

// patternsInSpace returns the ways in which a Resource entry may match an ARN of the space.
func (n encoder) patternsInSpace(entry string) []valuePattern {
	want, count := splitARN(entry)
	if count < len(want) || strings.Count(n.base.Resource, ":") > resourceField {
		// AWS may match these as one string or field by field.
		return []valuePattern{{text: entry}, {text: strings.Join(want[:], ":"), byField: true}}
	}
	got, _ := splitARN(n.arnPrefix)
	if !globFields(want[:resourceField], got[:]) || !mayStartWith(want[resourceField], got[resourceField]) {
		return nil
	}
	got[resourceField] = want[resourceField]
	return []valuePattern{{text: strings.Join(got[:], ":")}}
}

func on(c *choice, test constraint) *formula {
	test.choice = c
	return &formula{constraint: &test}
}

func isPresent(c *choice) *formula {
	return on(c, constraint{test: func(f keyValue) bool { return f.state != absent }})
}

func (n encoder) conditionHolds(c *condition, sure truth) *formula {
	if c.key.lower == tagKeysKey && n.setsTags {
		return n.tagKeysMeet(c, sure)
	}
	return n.keyMeets(&c.key, sure, n.describe(c, func(f keyValue) bool { return c.evaluate(n.expander, f) >= sure }))
}

// keyMeets holds where a condition key passes a test, wherever its value comes from.
func (n encoder) keyMeets(k *key, sure truth, test constraint) *formula {
	ifAbsent := constant(test.test(keyValue{}))
	switch {
	case k.kind == requestTag && n.setsTags:
		return n.requestTagMeets(k.tag, test, ifAbsent)
	case k.kind == resourceTag && n.creates && k.service == "aws":
		// AWS may or may not give a new resource its request's tags.
		return join(sure == yes, []*formula{ifAbsent, n.requestTagMeets(k.tag, test, ifAbsent)})
	case k.kind == resourceTag && n.fixed.hasResourceTagKey(k):
		existing := n.resourceTagMeets(k, test)
		if n.tagged {
			return n.requestTagMeets(k.tag, test, existing)
		}
		return existing
	}
	if open := n.context[k.lower]; open != nil {
		return on(&open.choice, test)
	}
	return constant(test.test(n.fixed.lookup(k)))
}

func (n encoder) resourceTagMeets(k *key, test constraint) *formula {
	if tag := n.tags[strings.ToLower(k.tag)]; tag != nil {
		return on(&tag.choice, test)
	}
	return constant(test.test(n.fixed.lookup(k)))
}

// requestTagMeets tests a tag of the request, and is otherwise where the request lacks it.
func (n encoder) requestTagMeets(name string, test constraint, otherwise *formula) *formula {
	tag := n.requestTags[strings.ToLower(name)]
	if tag == nil {
		return otherwise
	}
	present := isPresent(&tag.key)
	if otherwise == always {
		return anyOf(not(present), on(&tag.value, test))
	}
	return anyOf(allOf(present, on(&tag.value, test)), allOf(not(present), otherwise))
}

func (n encoder) tagKeysMeet(c *condition, sure truth) *formula {
	each := func(ifAbsent bool, sure truth) []*formula {
		test := n.describe(c, func(f keyValue) bool {
			if f.state == absent {
				return ifAbsent
			}
			return c.accepts(n.expander, f.values[0]) >= sure
		})
		parts := make([]*formula, len(n.requestTagList))
		for i, tag := range n.requestTagList {
			parts[i] = on(&tag.key, test)
		}
		return parts
	}
	var ifTagged *formula
	switch {
	case c.isNull():
		ifTagged = constant(c.wantsNull("false") == yes)
	case c.quantifier == forAll:
		return allOf(each(true, sure)...)
	case c.quantifier == forAny:
		return anyOf(each(false, sure)...)
	default:
		ifTagged = allOf(constant(sure == maybe), anyOf(each(false, maybe)...))
	}
	tagged := n.hasRequestTags()
	return anyOf(allOf(tagged, ifTagged), allOf(not(tagged), constant(c.ifAbsent() == yes)))
}

func (n encoder) hasRequestTags() *formula {
	var parts []*formula
	// Those that no policy names come last in the list, and disturb the least.
	for _, tag := range slices.Backward(n.requestTagList) {
		parts = append(parts, isPresent(&tag.key))
	}
	return anyOf(parts...)
}

// keepsSpellings holds where no request tag differs only in case from a tag of the
// resource. It would have both afterwards, and IAM does not say which it reads.
func (n encoder) keepsSpellings() *formula {
	var parts []*formula
	for _, lower := range slices.Sorted(maps.Keys(n.requestTags)) {
		spelt := func(name string) *formula { return on(&n.requestTags[lower].key, *matching(name)) }
		if tag := n.tags[lower]; tag != nil {
			parts = append(parts, anyOf(not(isPresent(&tag.choice)), spelt(tag.name)))
		}
		for name := range n.base.ResourceTags {
			if strings.EqualFold(name, lower) {
				parts = append(parts, spelt(name))
			}
		}
	}
	return allOf(parts...)
}

// describe tells the solver which values are worth trying on a condition.
func (n encoder) describe(c *condition, test func(keyValue) bool) constraint {
	t := constraint{test: test, onSet: c.quantifier != single}
	if c.isNull() {
		return t
	}
	for i := range c.values {
		text, resolved := c.values[i].expand(n.expander)
		switch {
		case resolved == no:
		case c.domain == stringDomain || c.domain == arnDomain:
			if resolved == maybe && c.foldCase {
				text = wildcardMany
			}
			t.patterns = append(t.patterns, valuePattern{text: text, foldCase: c.foldCase, byField: c.domain == arnDomain})
		case c.domain == boolDomain:
			t.patterns = append(t.patterns, valuePattern{text: text, foldCase: true})
		default:
			t.samples, t.inexact = append(t.samples, valuesNear(text)...), true
		}
	}
	if c.domain != otherDomain {
		t.passesListed, t.failsListed = !c.negated, c.negated
	}
	return t
}

// valuesNear returns a value, a network's first address, and the neighbours of a number or date.
func valuesNear(text string) []string {
	address, _, _ := strings.Cut(text, "/")
	values := []string{text, address}
	if n, ok := parseDate(text); ok {
		values = append(values, strconv.FormatFloat(n-1, 'f', -1, 64), strconv.FormatFloat(n+1, 'f', -1, 64))
	}
	return values
}

// isIn holds where the resource is in one of the sets.
func (n encoder) isIn(sets []ResourceSet) *formula {
	inSet := make([]*formula, len(sets))
	for i, set := range sets {
		lists := make([]*formula, len(set))
		for j, traits := range set {
			var has []*formula
			for _, trait := range traits {
				has = append(has, n.hasTrait(trait))
			}
			lists[j] = anyOf(has...)
		}
		inSet[i] = allOf(lists...)
	}
	return anyOf(inSet...)
}

// hasTrait looks only at keys that a policy names. The search leaves all others out.
func (n encoder) hasTrait(trait Trait) *formula {
	pattern := markWildcards.Replace(trait.Like)
	test := constraint{patterns: []valuePattern{{text: pattern}}, passesListed: true, test: func(f keyValue) bool {
		return f.state == known && glob(pattern, f.values[0])
	}}
	switch {
	case trait.Key != "":
		if open := n.context[strings.ToLower(trait.Key)]; open != nil {
			return on(&open.choice, test)
		}
		return never
	case trait.Tag == "" && n.arn != nil:
		return on(n.arn, test)
	case trait.Tag == "":
		return constant(glob(pattern, n.base.Resource))
	}
	var has []*formula
	if n.creates {
		for _, tag := range matchingKeys(n.requestTags, trait.Tag) {
			has = append(has, n.requestTagMeets(tag, test, never))
		}
	}
	for _, tag := range matchingKeys(n.tags, trait.Tag) {
		has = append(has, on(&n.tags[tag].choice, test))
	}
	return anyOf(has...)
}

func matchingKeys[V any](byLowerKey map[string]V, pattern string) []string {
	pattern = strings.ToLower(pattern)
	if !strings.ContainsAny(pattern, "*?") {
		if _, has := byLowerKey[pattern]; has {
			return []string{pattern}
		}
		return nil
	}
	pattern = markWildcards.Replace(pattern)
	var keys []string
	for k := range byLowerKey {
		if glob(pattern, k) {
			keys = append(keys, k)
		}
	}
	slices.Sort(keys)
	return keys
}
