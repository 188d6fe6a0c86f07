package iam

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxRemembered bounds the values remembered for a key, as some differ on every node.
const maxRemembered = 4096

// Classifier numbers values so that two get the same number exactly when none of its
// policies can tell them apart, which lets one decision stand for many resources.
// Where a variable is involved, distinct values get distinct numbers. It is not
// safe for concurrent use.
type Classifier struct {
	// probes is by probeID; tags and keys remember it by the caller's spelling.
	probes, tags, keys map[string]*probe

	patterns []resourcePattern
	families map[string]*resourceFamily

	numbers   map[string]int
	signature []byte
}

// probe is all that the policies ask about one key.
type probe struct {
	id         string
	conditions map[string]*condition
	ordered    []*condition
	exact      bool
	remembered map[string]int
}

type resourcePattern struct {
	text        string
	hasVariable bool
}

// resourceFamily is the ARNs that differ only in their last ID.
type resourceFamily struct {
	// patterns indexes those that might match a member.
	patterns []int
	// number is set if every member has the same one.
	number int
}

// NewClassifier returns a classifier for the policies, of which any may be nil.
func NewClassifier(policies []*Policy) *Classifier {
	s := &Classifier{
		probes: map[string]*probe{}, tags: map[string]*probe{}, keys: map[string]*probe{},
		families: map[string]*resourceFamily{}, numbers: map[string]int{},
	}
	patterns := map[resourcePattern]bool{{text: anyRun}: true}
	for _, policy := range policies {
		for _, st := range policy.all() {
			s.addConditions(st)
			for _, t := range st.resources {
				if p := (resourcePattern{t.widest(), len(t.variables) > 0}); !patterns[p] {
					patterns[p], s.patterns = true, append(s.patterns, p)
				}
			}
		}
	}
	for _, p := range s.probes {
		p.ordered = slices.Collect(maps.Values(p.conditions))
	}
	return s
}

func (s *Classifier) addConditions(st *statement) {
	probeOf := func(k key) *probe {
		id := probeID(k)
		if s.probes[id] == nil {
			s.probes[id] = &probe{id: id, conditions: map[string]*condition{}, remembered: map[string]int{}}
		}
		return s.probes[id]
	}
	for k := range st.variables() {
		probeOf(k).exact = true
	}
	for _, c := range st.conditions {
		p, texts := probeOf(c.key), []string{c.name}
		for _, t := range c.values {
			p.exact = p.exact || len(t.variables) > 0
			texts = append(texts, t.text)
		}
		p.conditions[fmt.Sprintf("%q", texts)] = c
	}
}

// probeID is the same for every spelling of a resource or request tag.
func probeID(k key) string {
	if k.isObjectTag() {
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

func (s *Classifier) classify(spellings map[string]*probe, prefix, name, value string) int {
	p, seen := spellings[name]
	if !seen {
		p = s.probes[probeID(parseKey(prefix+name))]
		spellings[name] = p
	}
	if p == nil {
		return 0
	}
	if number, ok := p.remembered[value]; ok {
		return number
	}
	s.signature = append(append(s.signature[:0], p.id...), anyRun...)
	if p.exact {
		s.signature = append(s.signature, value...)
		return s.number()
	}
	f := exactly(value)
	for _, c := range p.ordered {
		// With no variables to fill in, a condition needs no evaluation.
		s.signature = append(s.signature, byte(c.ifKnown(nil, f)))
	}
	number := s.number()
	if len(p.remembered) < maxRemembered {
		p.remembered[value] = number
	}
	return number
}

// Resource numbers an ARN, or returns 0 if the only pattern is "*". The patterns
// are sorted out once for all ARNs that differ only in their last ID.
func (s *Classifier) Resource(arn string) int {
	if len(s.patterns) == 0 {
		return 0
	}
	stem := arn[:strings.LastIndexAny(arn, "/:")+1]
	family := s.families[stem]
	if family == nil {
		family = s.newFamily(stem)
		s.families[stem] = family
	}
	if family.number != 0 {
		return family.number
	}
	return s.numberResource(family, arn)
}

func (s *Classifier) newFamily(stem string) *resourceFamily {
	family, uniform := &resourceFamily{}, true
	got, found := splitARN(stem)
	plain := found == len(got) && !strings.Contains(got[resourceField], ":")
	for i, p := range s.patterns {
		want, wanted := splitARN(p.text)
		if plain && wanted == len(want) &&
			(!globFields(want[:resourceField], got[:]) || !mayStartWith(want[resourceField], got[resourceField])) {
			continue
		}
		family.patterns = append(family.patterns, i)
		uniform = uniform && plain && !p.hasVariable && strings.HasSuffix(p.text, anyRun) && matchResource(p.text, stem) == yes
	}
	if uniform {
		family.number = s.numberResource(family, stem)
	}
	return family
}

func (s *Classifier) numberResource(family *resourceFamily, arn string) int {
	s.signature = append(s.signature[:0], anyOne...)
	for _, i := range family.patterns {
		t := matchResource(s.patterns[i].text, arn)
		if t != no && s.patterns[i].hasVariable {
			s.signature = append(append(s.signature[:0], anyRun...), arn...)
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
