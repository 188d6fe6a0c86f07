package iam

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Search returns each Allow of the identity policies under which every layer may
// allow a request that the query describes. An Allow that is left out is shown to
// let none through. The known resources, given as requests on them, are tried as
// well, and count even if the query excepts them.
func (p *Principal) Search(q Query, known ...Request) []Reach {
	s := &search{Query: q, first: p.policiesFor(q.Action)}
	if len(s.first.grants) == 0 {
		return nil
	}
	if q.Then != "" {
		s.RequestTags, s.then = MustTag, p.policiesFor(q.Then)
	}
	var open []*problem
	for _, base := range s.requestsByRegion() {
		open = append(open, s.newProblem(base, false))
	}
	given := lists.Map(known, func(r Request) *problem { return s.newProblem(withAction(r, q.Action), true) })

	var reaches []Reach
	for _, g := range s.first.grants {
		if reach, ok := s.reachOf(g, open, given); ok {
			reaches = append(reaches, reach)
		}
	}
	return reaches
}

// search is one query being answered.
type search struct {
	Query
	// then is nil unless the query has a second action.
	first, then *actionPolicies
}

// rank orders verdicts so that the greater is the more certain reach.
func (w Witness) rank() truth {
	if w.Decision.Verdict == Unknown {
		return maybe
	}
	return truthOf(w.Decision.Verdict == Allowed)
}

func (s *search) reachOf(g grant, open, given []*problem) (Reach, bool) {
	var derived Witness
	var description string
	for _, p := range open {
		if derived.rank() == yes {
			break
		}
		if w := p.find(g); w.rank() > derived.rank() {
			derived, description = w, s.describe(g, w.Request, p.space())
		}
	}
	var reach Reach
	best := derived.rank()
	for i, p := range given {
		w := p.find(g)
		if w.rank() > best {
			best, reach = w.rank(), Reach{}
		}
		if w.rank() == best && best != no {
			if len(reach.Known) == 0 {
				reach.Witnesses = []Witness{w}
			}
			reach.Known = append(reach.Known, i)
		}
	}
	if best == no {
		return reach, false
	}
	if derived.rank() == best {
		reach.Witnesses, reach.Description = append(reach.Witnesses, derived), description
	}
	reach.Allow = g.identify(s.first.action)
	return reach, true
}

var regionName = regexp.MustCompile(`^[a-z0-9-]+$`)

// requestsByRegion returns the query's request in one region of each kind that the policies tell apart.
func (s *search) requestsByRegion() []Request {
	base := Request{Action: s.Action, Resource: s.Resource, Context: s.Context}
	if len(s.Regions) > 0 {
		base.Region = s.Regions[0]
	}
	arn, _ := ParseARN(s.Resource)
	if arn.Region != "*" {
		base.Region = cmp.Or(arn.Region, base.Region)
		return []Request{base}
	}
	regions := valueSpace{patterns: s.regionPatterns(newEvaluation(s.first.principal, base))}
	var requests []Request
	seen := map[string]bool{}
	for _, region := range slices.AppendSeq(slices.Clone(s.Regions), regions.values) {
		matches := string(lists.Map(regions.patterns, func(p valuePattern) byte { return byte(truthOf(glob(p.text, region))) }))
		if regionName.MatchString(region) && !seen[matches] {
			seen[matches], arn.Region = true, region
			base.Resource, base.Region = arn.String(), region
			requests = append(requests, base)
		}
	}
	return requests
}

func (s *search) statements() []*statement {
	if s.then == nil {
		return s.first.statements
	}
	return slices.Concat(s.first.statements, s.then.statements)
}

func (s *search) regionPatterns(e *evaluation) []valuePattern {
	texts := map[string]bool{}
	for _, st := range s.statements() {
		for i := range st.resources {
			text, _ := st.resources[i].expand(e)
			fields, _ := splitARN(text)
			texts[fields[regionField]] = true
		}
		for _, c := range st.conditions {
			if c.key.lower != "aws:requestedregion" && c.key.lower != "ec2:region" {
				continue
			}
			for i := range c.values {
				text, _ := c.values[i].expand(e)
				texts[c.normalCase(text)] = true
			}
		}
	}
	return lists.Map(slices.Sorted(maps.Keys(texts)), func(text string) valuePattern { return valuePattern{text: text} })
}

// problem is the search within one request space. Its formulas are built once and
// serve every grant.
type problem struct {
	*search
	base  Request
	given bool
	space func() *requestSpace
	// possible takes all that is not known in the request's favour, so that its having
	// no solution is proof. The certain ones take it the other way.
	possible func() *goal
	certain  func() []*goal
}

func (s *search) newProblem(base Request, given bool) *problem {
	p := &problem{search: s, base: base, given: given}
	p.space = sync.OnceValue(func() *requestSpace { return s.newRequestSpace(base, given) })
	p.possible = sync.OnceValue(func() *goal { return p.newGoal(maybe, nil) })
	p.certain = sync.OnceValue(func() []*goal {
		if s.first.unread {
			return nil
		}
		return lists.Map(p.bindings(), func(bound Context) *goal { return p.newGoal(yes, bound) })
	})
	return p
}

// goal is what a request must meet, apart from the grant.
type goal struct {
	encoder
	sure truth
	rest func() *formula
	// opened holds, for each grant of the second action, where the tags open it up.
	opened []*formula
}

func (p *problem) newGoal(sure truth, bound Context) *goal {
	g := &goal{encoder: p.space().encoder(p.first, bound), sure: sure}
	g.rest = sync.OnceValue(func() *formula {
		var parts []*formula
		if p.RequestTags == MustTag {
			parts = append(parts, g.hasRequestTags())
		}
		parts = append(parts, g.passesLimits(p.first, sure), g.isBound(p.first, bound))
		if p.then != nil {
			parts = append(parts, p.opensSecondAction(g, bound))
		}
		if !p.given {
			// The solver starts from the end, and this is what most often rules a grant out.
			parts = append(parts, not(g.isIn(p.Except)))
		}
		return allOf(parts...)
	})
	return g
}

func (p *problem) opensSecondAction(g *goal, bound Context) *formula {
	before, after := p.space().encoder(p.then, nil), p.space().encoder(p.then, bound)
	after.tagged = true
	if len(bound) == 0 {
		// A variable may name a tag that the first request writes.
		unbound := *after.expander
		unbound.ResourceTagsUnread = true
		after.expander = &unbound
	}
	// A variable that names a tag leaves the earlier verdict open, so the witness settles it.
	sureBefore := maybe
	if len(p.openVariables()) > 0 {
		sureBefore = yes
	}
	stoppedBefore := not(before.passesLimits(p.then, sureBefore))
	for _, second := range p.then.grants {
		closed := anyOf(not(before.applies(second.statement, sureBefore)), stoppedBefore, constant(second.statement == unreadAllow))
		g.opened = append(g.opened, allOf(after.applies(second.statement, g.sure), closed))
	}
	opens := allOf(after.passesLimits(p.then, g.sure), after.isBound(p.then, bound), anyOf(g.opened...))
	if g.sure == yes {
		return allOf(opens, after.keepsSpellings())
	}
	return opens
}

// find returns a witness for a grant. It has no verdict if there is none.
func (p *problem) find(g grant) Witness {
	if p.given && p.RequestTags == "" {
		return Witness{Request: p.base, Decision: p.first.decide(g, p.base)}
	}
	w, solved := p.solve(g, p.possible())
	if solved == no || w.rank() == yes {
		return w
	}
	for _, certain := range p.certain() {
		if confirmed, _ := p.solve(g, certain); confirmed.rank() == yes {
			return confirmed
		}
	}
	if w.rank() == no {
		reason := Reason{Kind: Unsettled, Layer: p.first.limits[g.layer].Kind, Policy: g.policy, Statement: g.number, Sid: g.sid, Tests: []Test{}}
		w = Witness{Request: p.space().request(), Decision: Decision{Verdict: Unknown, Reasons: []Reason{reason}}}
	}
	return w
}

// solve puts a solution, if there is one, to the evaluator.
func (p *problem) solve(g grant, target *goal) (Witness, truth) {
	var w Witness
	applies := target.applies(g.statement, target.sure)
	if applies == never {
		return w, no
	}
	solved := solve(allOf(applies, target.rest()), func() {
		w.Request = p.space().request()
		w.Decision = p.first.decide(g, w.Request)
		if p.then != nil {
			p.addSecondRequest(&w, p.then.grants[slices.IndexFunc(target.opened, (*formula).holds)])
		}
	})
	return w, solved
}

func (p *problem) addSecondRequest(w *Witness, second grant) {
	w.Then = new(afterTagging(w.Request, p.Then))
	untagged := withAction(w.Request, p.Then)
	untagged.RequestTags = nil
	if p.then.decide(second, untagged).Verdict == Allowed {
		w.Decision = Decision{Verdict: Denied}
		return
	}
	w.Decision = w.Decision.And(p.then.decide(second, *w.Then))
}
