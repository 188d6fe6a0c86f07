package access

import (
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Evaluator decides requests in one account, and keeps the questions for AWS's
// simulator that arise. It is not safe for concurrent use.
type Evaluator struct {
	parser     *Parser
	answers    map[string]snapshot.Lookup[snapshot.Simulation]
	unanswered map[string]snapshot.Question
	used       map[string]bool
	// samples is nil unless KeepSamples was called.
	samples map[sampleKey]Sample
}

// NewEvaluator returns an evaluator that knows the simulator's answers so far, by
// the key of their question.
func NewEvaluator(parser *Parser, answers map[string]snapshot.Lookup[snapshot.Simulation]) *Evaluator {
	return &Evaluator{parser: parser, answers: answers, unanswered: map[string]snapshot.Question{}, used: map[string]bool{}}
}

// Decide is iam.Decide, with the simulator standing in for SCPs that cannot be read.
func (e *Evaluator) Decide(p *ParsedPrincipal, request iam.Request, path ...Layer) iam.Decision {
	layers := e.parser.Path(path...)
	decision := iam.Decide(p.Principal, request, layers...)
	if decision.Verdict != iam.Denied {
		decision = e.withSimulatedSCPs(p, request, decision)
	}
	e.sample(p, request, layers, decision)
	return decision
}

// Refuses is the quick test for a denial of iam.Principal.Refuses.
func (e *Evaluator) Refuses(p *ParsedPrincipal, request iam.Request) bool {
	refused := p.Refuses(request)
	if refused {
		e.sample(p, request, nil, iam.Decision{Verdict: iam.Denied})
	}
	return refused
}
