package iam

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxCachedValues bounds the values cached for a key, as some differ on every node.
const maxCachedValues = 4096

// Classifier numbers values so that two get the same number exactly when none of its
// policies can tell them apart, which lets one decision stand for many resources.
// Where a variable is involved, distinct values get distinct numbers. It is not
// safe for concurrent use.
type Classifier struct {
	// usages is by usageID; tags and keys cache it by the name as it was given.
	usages, tags, keys map[string]*keyUsage

	patterns  []resourcePattern
	arnGroups map[string]*arnGroup

	numbers   map[string]int
	signature []byte
}

// keyUsage is all that the policies ask about one key.
type keyUsage struct {
	id         string
	conditions map[string]*condition
	ordered    []*condition
	// exact is set if a variable is involved, so that every value counts as different.
	exact bool
	cache map[string]int
}

type resourcePattern struct {
	text        string
	hasVariable bool
}

// arnGroup is the ARNs that differ only in their last ID.
type arnGroup struct {
	// patterns indexes those that might match a member.
	patterns []int
	// number is set if every member has the same one.
	number int
}

// NewClassifier returns a classifier for the policies, of which any may be nil.
func NewClassifier(policies []*Policy) *Classifier {
	s := &Classifier{
		usages: map[string]*keyUsage{}, tags: map[string]*keyUsage{}, keys: map[string]*keyUsage{},
		arnGroups: map[string]*arnGroup{}, numbers: map[string]int{},
	}
	patterns := map[resourcePattern]bool{{text: wildcardMany}: true}
	for _, policy := range policies {
		for _, st := range policy.all() {
			s.addConditions(st)
			for _, t := range st.resources {
				p := resourcePattern{t.withVariablesAsWildcards(), len(t.variables) > 0}
				if !patterns[p] {
					patterns[p], s.patterns = true, append(s.patterns, p)
				}
			}
		}
	}
	for _, p := range s.usages {
		p.ordered = slices.Collect(maps.Values(p.conditions))
	}
	return s
}

func (s *Classifier) addConditions(st *statement) {
	usageOf := func(k key) *keyUsage {
		id := usageID(k)
		if s.usages[id] == nil {
			s.usages[id] = &keyUsage{id: id, conditions: map[string]*condition{}, cache: map[string]int{}}
		}
		return s.usages[id]
	}
	for k := range st.variables() {
		usageOf(k).exact = true
	}
	for _, c := range st.conditions {
		p, texts := usageOf(c.key), []string{c.name}
		for _, t := range c.values {
			p.exact = p.exact || len(t.variables) > 0
			texts = append(texts, t.text)
		}
		p.conditions[fmt.Sprintf("%q", texts)] = c
	}
}

// usageID is the same for every spelling of a resource or request tag.
func usageID(k key) string {
	if k.isResourceOrRequestTag() {
		return "aws:resourcetag/" + strings.ToLower(k.tag)
	}
	return k.lower
}

// Tag numbers the value of a resource or request tag, or returns 0 if no condition
// or variable names the tag. It does not count aws:TagKeys, which sees no values.
func (s *Classifier) Tag(key, value string) int {
	return s.classify(s.tags, "aws:ResourceTag/", key, value)
}

// Value numbers the value of a condition key, or returns 0 if nothing looks at it.
func (s *Classifier) Value(conditionKey, value string) int {
	return s.classify(s.keys, "", conditionKey, value)
}

func (s *Classifier) classify(spellings map[string]*keyUsage, prefix, name, value string) int {
	p, seen := spellings[name]
	if !seen {
		p = s.usages[usageID(parseKey(prefix+name))]
		spellings[name] = p
	}
	if p == nil {
		return 0
	}
	if number, ok := p.cache[value]; ok {
		return number
	}
	s.signature = append(append(s.signature[:0], p.id...), wildcardMany...)
	if p.exact {
		s.signature = append(s.signature, value...)
		return s.number()
	}
	f := knownValue(value)
	for _, c := range p.ordered {
		// With no variables to fill in, a condition needs no evaluation.
		s.signature = append(s.signature, byte(c.ifKnown(nil, f)))
	}
	number := s.number()
	if len(p.cache) < maxCachedValues {
		p.cache[value] = number
	}
	return number
}

// Resource numbers an ARN, or returns 0 if the only pattern is "*". The patterns
// are filtered once for all ARNs that differ only in their last ID.
func (s *Classifier) Resource(arn string) int {
	if len(s.patterns) == 0 {
		return 0
	}
	prefix := arn[:strings.LastIndexAny(arn, "/:")+1]
	group := s.arnGroups[prefix]
	if group == nil {
		group = s.newARNGroup(prefix)
		s.arnGroups[prefix] = group
	}
	if group.number != 0 {
		return group.number
	}
	return s.numberResource(group, arn)
}

func (s *Classifier) newARNGroup(prefix string) *arnGroup {
	group, uniform := &arnGroup{}, true
	got, found := splitARN(prefix)
	plain := found == len(got) && !strings.Contains(got[resourceField], ":")
	for i, p := range s.patterns {
		want, wanted := splitARN(p.text)
		if plain && wanted == len(want) &&
			(!globFields(want[:resourceField], got[:]) || !mayStartWith(want[resourceField], got[resourceField])) {
			continue
		}
		group.patterns = append(group.patterns, i)
		uniform = uniform && plain && !p.hasVariable && strings.HasSuffix(p.text, wildcardMany) && matchResource(p.text, prefix) == yes
	}
	if uniform {
		group.number = s.numberResource(group, prefix)
	}
	return group
}

func (s *Classifier) numberResource(group *arnGroup, arn string) int {
	s.signature = append(s.signature[:0], wildcardOne...)
	for _, i := range group.patterns {
		t := matchResource(s.patterns[i].text, arn)
		if t != no && s.patterns[i].hasVariable {
			s.signature = append(append(s.signature[:0], wildcardMany...), arn...)
			break
		}
		if t != no {
			s.signature = append(binary.AppendUvarint(s.signature, uint64(i)), byte(t)) //nolint:gosec // An index is not negative.
		}
	}
	return s.number()
}

// number returns the number of the signature, counting from 1.
func (s *Classifier) number() int {
	number, ok := s.numbers[string(s.signature)]
	if !ok {
		number = len(s.numbers) + 1
		s.numbers[string(s.signature)] = number
	}
	return number
}
