package iam

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Surplus is an entry of an Allow's Action element that lets unexpected actions through.
type Surplus struct {
	Allow AllowStatement
	// Witness is such an action, on some resource. Its name is made up if the entry has a wildcard.
	Witness Witness
}

// Surplus returns the entries under which every layer may allow, in a region, an
// action that matches none of the expected patterns.
func (p *Principal) Surplus(region string, expected []string) []Surplus {
	known := &statement{actionIndex: indexActions(expected)}
	var found []Surplus
	for i, layer := range p.Layers {
		if !layer.Kind.Traits().grantsToHolder() {
			continue
		}
		for _, named := range layer.Policies {
			statements := named.Policy.all()
			if named.Policy == nil {
				statements = []*statement{unreadAllow}
			}
			for _, s := range statements {
				if !s.deny {
					found = append(found, p.surplusOf(grant{s, named.Name, i}, region, known)...)
				}
			}
		}
	}
	return found
}

func (p *Principal) surplusOf(g grant, region string, expected *statement) []Surplus {
	entries := g.actions
	if g.notAction || g.statement == unreadAllow {
		entries = []string{"*"}
	}
	var found []Surplus
	for _, entry := range entries {
		var best Witness
		for name := range p.actionsUnder(entry) {
			a := parseAction(name)
			if expected.covers(a) || (g.statement != unreadAllow && !g.covers(a)) {
				continue
			}
			request := Request{Action: name, Region: region}
			if w := (Witness{Request: request, Decision: p.policiesFor(name).decide(g, request)}); w.rank() > best.rank() {
				best = w
			}
			if best.rank() == yes {
				break
			}
		}
		if best.rank() != no {
			allow := AllowStatement{Policy: g.policy, Statement: g.number, Sid: g.sid, Action: entry, Scope: g.scope()}
			if g.notAction {
				allow.Action = notActionEntry
			}
			found = append(found, Surplus{allow, best})
		}
	}
	return found
}

// actionsUnder yields names that match an entry: one that only wildcards match and,
// in case another layer stops that, one for each entry that lets actions past a limit.
func (p *Principal) actionsUnder(entry string) func(func(string) bool) {
	return func(yield func(string) bool) {
		if !yield(madeUpAction(entry)) || !strings.ContainsAny(entry, "*?") {
			return
		}
		pattern := func(entry string) []valuePattern {
			return []valuePattern{{text: markWildcards.Replace(strings.ToLower(entry))}}
		}
		for _, other := range p.entriesOfLimits() {
			both := valueSpace{required: [][]valuePattern{pattern(madeUpService(other)), pattern(entry)}}
			for name := range both.values {
				if Match(strings.ToLower(entry), name) && Match(strings.ToLower(madeUpService(other)), name) {
					if !yield(name) {
						return
					}
					break
				}
			}
		}
	}
}

// madeUpService gives the entry "*" the two parts of an action's name.
func madeUpService(entry string) string {
	if strings.Contains(entry, ":") {
		return entry
	}
	return entry + ":*"
}

func madeUpAction(entry string) string {
	return fillWildcards.Replace(markWildcards.Replace(madeUpService(entry)))
}

// entriesOfLimits returns the actions that limiting layers allow, and those that a Deny spares.
func (p *Principal) entriesOfLimits() []string {
	var entries []string
	for _, layer := range p.Layers {
		limits := !layer.Kind.Traits().Grants
		for _, named := range layer.Policies {
			for _, s := range lists.Filter(named.Policy.all(), func(s *statement) bool { return s.deny == s.notAction && (s.deny || limits) }) {
				entries = append(entries, s.actions...)
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}
