package iam

import (
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// maxAdmissionTrials bounds the combinations of values that are tried for one statement.
const maxAdmissionTrials = 20_000

// Admitted is a request that one Allow of a trust or resource policy lets in, or may.
type Admitted struct {
	// Statement counts from 1, and is 0 for a policy that could not be read.
	Statement int     `json:"statement"`
	Request   Request `json:"request"`
	// Decision is that of this Allow together with every Deny. It is never Denied.
	Decision Decision `json:"decision"`
}

// FindAdmitted returns, for each Allow of a trust or resource policy, a request by
// a class of callers that it admits and that no Deny stops. The class is the caller
// with any values from choices, whose names are condition keys and may end in *.
// Other keys are as Decide has them. Where the search is too large to finish, the
// decision is Unknown. The Denies of rcps count as the layer's own do.
func FindAdmitted(layer Layer, caller Caller, r Request, choices map[string]KeyChoices, rcps ...Layer) []Admitted {
	principal := &Principal{Caller: caller}
	action := parseAction(r.Action)
	var rcpDenies []*statement
	for _, rcp := range rcps {
		covering := newEvaluation(principal, r).covering(rcp)
		rcpDenies = append(rcpDenies, lists.Filter(covering, func(s *statement) bool { return s.deny })...)
	}
	found := []Admitted{}
	for _, named := range layer.Policies {
		if named.Policy == nil {
			found = append(found, Admitted{Request: r, Decision: Decide(principal, r, layer)})
		}
		var allows, denies []*statement
		for _, s := range named.Policy.all() {
			switch {
			case !s.covers(action) || s.excludes(caller):
			case s.deny:
				denies = append(denies, s)
			default:
				allows = append(allows, s)
			}
		}
		for _, allow := range allows {
			own := &Policy{statements: append([]*statement{allow}, denies...)}
			narrowed := Layer{Kind: layer.Kind, Context: layer.Context, Policies: []NamedPolicy{{Name: named.Name, Policy: own}}}
			search := admissionSearch{
				principal: principal, choices: choices,
				statements: slices.Concat(own.statements, rcpDenies), path: append([]Layer{narrowed}, rcps...),
			}
			if admitted := search.run(r); admitted != nil {
				found = append(found, *admitted)
			}
		}
	}
	return found
}

// admissionSearch gives each key a value in turn, and backtracks.
type admissionSearch struct {
	principal *Principal
	// statements are one Allow and then the Denies; path holds no other Allow.
	statements []*statement
	path       []Layer
	choices    map[string]KeyChoices

	trials     int
	incomplete bool
	// best is the allowed request or, until one is found, the first unknown one.
	best *Admitted
}

func (s *admissionSearch) run(r Request) *Admitted {
	s.assign(r, s.keysToChoose())
	if s.best == nil && s.incomplete {
		allow := s.statements[0]
		reason := Reason{Kind: UnknownKey, Layer: s.path[0].Kind, Policy: s.path[0].Policies[0].Name, Statement: allow.number, Sid: allow.sid, Tests: []Test{}}
		return &Admitted{Statement: allow.number, Request: r, Decision: Decision{Verdict: Unknown, Reasons: []Reason{reason}}}
	}
	return s.best
}

// keysToChoose puts the keys of variables first, since other keys are compared with them.
func (s *admissionSearch) keysToChoose() []key {
	var ofVariables, ofConditions, keys []key
	for _, st := range s.statements {
		ofVariables = slices.AppendSeq(ofVariables, st.variables())
		for _, c := range st.conditions {
			ofConditions = append(ofConditions, c.key)
		}
	}
	for _, k := range slices.Concat(ofVariables, ofConditions) {
		if _, ok := s.choicesFor(k); ok && !hasKeyNamed(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}

func hasKeyNamed(keys []key, k key) bool {
	return slices.ContainsFunc(keys, func(other key) bool { return other.lower == k.lower })
}

func (s *admissionSearch) choicesFor(k key) (KeyChoices, bool) {
	for name, choices := range s.choices {
		if Match(strings.ToLower(name), k.lower) {
			return choices, true
		}
	}
	return KeyChoices{}, false
}

// assign reports whether the search is over.
func (s *admissionSearch) assign(r Request, pending []key) bool {
	s.trials++
	if s.trials > maxAdmissionTrials {
		s.incomplete = true
		return true
	}
	if len(pending) == 0 {
		decision := Decide(s.principal, r, s.path...)
		if decision.Verdict == Allowed || (decision.Verdict == Unknown && s.best == nil) {
			s.best = &Admitted{Statement: s.statements[0].number, Request: r, Decision: decision}
		}
		return decision.Verdict == Allowed
	}
	e := newEvaluation(s.principal, r, s.path...)
	if s.isAlreadyDenied(e, pending) {
		return false
	}
	for _, values := range s.valuesToTry(e, pending[0]) {
		next := r
		next.Context = Context{}
		maps.Copy(next.Context, r.Context)
		next.Context[pending[0].name] = values
		if s.assign(next, pending[1:]) {
			return true
		}
	}
	return false
}

// isAlreadyDenied reports whether the request is denied whatever the pending keys are.
func (s *admissionSearch) isAlreadyDenied(e *evaluation, pending []key) bool {
	isPending := func(k key) bool { return hasKeyNamed(pending, k) }
	for _, st := range s.statements {
		if slices.ContainsFunc(slices.Collect(st.variables()), isPending) {
			continue
		}
		applies := e.resourceApplies(st)
		for _, c := range st.conditions {
			if isPending(c.key) {
				applies = min(applies, maybe)
			} else {
				applies = min(applies, e.conditionHolds(st, c))
			}
		}
		if applies == truthOf(st.deny) {
			return true
		}
	}
	return false
}

// valuesToTry returns one value for each way in which the key can meet or miss the
// values that the statements list. An empty one stands for an absent key.
func (s *admissionSearch) valuesToTry(e *evaluation, k key) [][]string {
	var patterns []string
	for _, st := range s.statements {
		for _, c := range st.conditions {
			if c.key.lower != k.lower || c.isNull() {
				continue
			}
			for i := range c.values {
				pattern, _ := c.values[i].expand(e)
				patterns = append(patterns, pattern)
			}
		}
	}
	choices, _ := s.choicesFor(k)
	var tries [][]string
	if choices.Optional {
		tries = append(tries, []string{})
	}
	for _, form := range choices.parsedForms() {
		values, complete := form.distinctValues(patterns)
		s.incomplete = s.incomplete || !complete
		for _, value := range values {
			tries = append(tries, []string{value})
		}
	}
	return tries
}
