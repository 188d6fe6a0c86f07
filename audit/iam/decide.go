package iam

import (
	"maps"
	"slices"
	"strings"
)

// maxAssumptions bounds the keys whose possible values are tried in turn, since
// each one multiplies the work.
const maxAssumptions = 4

// Decide returns IAM's verdict on a request. It consults the principal's own
// layers, the endpoint that it calls through, and path, the other layers that the
// request meets, such as a role's trust policy or a queue's policy.
func Decide(p *Principal, r Request, path ...Layer) Decision {
	e := newEvaluation(p, r, path...)
	return e.decide(e.layers)
}

// Refuses reports whether the principal's own layers deny a request, without
// working out why. It is faster than Decide, and may miss a denial that Decide finds.
func (p *Principal) Refuses(r Request) bool {
	e := newEvaluation(p, r)
	return slices.ContainsFunc(p.Layers, func(layer Layer) bool {
		result := e.evaluateLayer(layer)
		return result.allowsNothing() || slices.ContainsFunc(result.statements, statementResult.denies)
	})
}

// decide gives the verdict of the layers. If that is unknown and some key has only
// a few possible values, it tries each: they may all give the same verdict.
func (e *evaluation) decide(layers []Layer) Decision {
	decision := e.combine(e.evaluateLayers(layers))
	if decision.Verdict != Unknown || e.ambiguousKey == nil || len(e.assumed) == maxAssumptions {
		return decision
	}
	var agreed Decision
	for i, value := range e.derive(e.ambiguousKey).alternatives() {
		trial := *e
		trial.ambiguousKey, trial.assumed = nil, map[string]keyValue{e.ambiguousKey.lower: value}
		maps.Copy(trial.assumed, e.assumed)
		d := trial.decide(layers)
		if i == 0 {
			agreed = d
		}
		if d.Verdict == Unknown || d.Verdict != agreed.Verdict {
			return decision
		}
	}
	return agreed
}

// combine gives the reasons of every layer, not only the first that denies, so
// that one repair does not just expose the next.
func (e *evaluation) combine(results []layerResult) Decision {
	reasons := []Reason{}
	for i := range results {
		reasons = e.appendDenials(reasons, &results[i])
	}
	if len(reasons) > 0 {
		return Decision{Verdict: Denied, Reasons: reasons}
	}
	for i := range results {
		reasons = e.appendUnknowns(reasons, &results[i])
	}
	if len(reasons) > 0 {
		return Decision{Verdict: Unknown, Reasons: reasons}
	}
	for i := range results {
		reasons = e.appendGrants(reasons, &results[i])
	}
	return Decision{Verdict: Allowed, Reasons: reasons}
}

// layerResult is what one layer says about the request.
type layerResult struct {
	Layer
	// statements are those that cover the action.
	statements []statementResult
	// unread names the policies that could not be read.
	unread []string
	// allows is whether one of the statements allows the request.
	allows truth
	// bypassed is whether another layer makes an Allow in this one unnecessary.
	bypassed truth
	// mayBypassAnother is set if an undecided Allow here would make up for
	// another layer's lack of one.
	mayBypassAnother bool
}

// statementResult is whether one statement applies to the request.
type statementResult struct {
	*statement
	policy  string
	applies truth
}

func (s statementResult) denies() bool { return s.deny && s.applies == yes }

func (l *layerResult) allowsNothing() bool { return l.allows == no && len(l.unread) == 0 }

func (e *evaluation) evaluateLayers(layers []Layer) []layerResult {
	results := make([]layerResult, len(layers))
	for i, layer := range layers {
		results[i] = e.evaluateLayer(layer)
	}
	if e.hasResourcePolicy {
		e.markBypassed(results)
	}
	return results
}

func (e *evaluation) evaluateLayer(layer Layer) layerResult {
	result := layerResult{Layer: layer, allows: truthOf(layer.Kind.Traits().onlyDenies)}
	for _, named := range layer.Policies {
		if named.Policy == nil {
			result.unread = append(result.unread, named.Name)
		}
		for _, s := range named.Policy.all() {
			if !s.covers(e.action) {
				continue
			}
			applies := e.applies(s)
			result.statements = append(result.statements, statementResult{statement: s, policy: named.Name, applies: applies})
			if !s.deny {
				result.allows = max(result.allows, applies)
			}
		}
	}
	return result
}

func (e *evaluation) appendDenials(reasons []Reason, layer *layerResult) []Reason {
	for _, s := range layer.statements {
		if s.denies() {
			reasons = append(reasons, layer.cite(ExplicitDeny, s, e.appendConditionTests([]Test{}, s.statement)))
		}
	}
	if !layer.allowsNothing() || layer.bypassed != no {
		return reasons
	}
	if miss, ok := e.closestAllow(layer.statements); ok {
		return append(reasons, layer.cite(NoAllow, miss.statementResult, miss.failed))
	}
	names := make([]string, len(layer.Policies))
	for i, named := range layer.Policies {
		names[i] = named.Name
	}
	return append(reasons, layer.reason(NoAllow, strings.Join(names, ", ")))
}

func (e *evaluation) appendUnknowns(reasons []Reason, layer *layerResult) []Reason {
	if layer.Kind.Traits().standsIn() && !layer.mayBypassAnother {
		return reasons
	}
	for _, name := range layer.unread {
		reasons = append(reasons, layer.reason(Unread, name))
	}
	allowMatters := max(layer.allows, layer.bypassed) != yes || layer.mayBypassAnother
	for _, s := range layer.statements {
		if s.applies == maybe && (s.deny || allowMatters) {
			reasons = append(reasons, layer.cite(UnknownKey, s, withOutcome(Undecided, e.tests(s.statement))))
		}
	}
	return reasons
}

func (e *evaluation) appendGrants(reasons []Reason, layer *layerResult) []Reason {
	if !layer.Kind.Traits().Grants {
		return reasons
	}
	for _, s := range layer.statements {
		if s.applies == yes {
			reasons = append(reasons, layer.cite(Grant, s, e.appendConditionTests([]Test{}, s.statement)))
		}
	}
	return reasons
}

func (l *layerResult) reason(kind ReasonKind, policy string) Reason {
	return Reason{Kind: kind, Layer: l.Kind, Target: l.Target, Policy: policy, Tests: []Test{}}
}

func (l *layerResult) cite(kind ReasonKind, s statementResult, tests []Test) Reason {
	reason := l.reason(kind, s.policy)
	reason.Statement, reason.Sid, reason.Tests = s.number, s.sid, tests
	return reason
}

func withOutcome(outcome Outcome, tests []Test) []Test {
	return slices.DeleteFunc(tests, func(t Test) bool { return t.Outcome != outcome })
}
