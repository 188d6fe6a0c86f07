package access

import (
	"cmp"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Questions returns what the simulator has yet to be asked. The decisions that
// depend on them were unknown.
func (e *Evaluator) Questions() []snapshot.Question { return slices.Collect(maps.Values(e.unanswered)) }

// AnswersUsed returns the keys of the simulator's answers that decisions rest on.
func (e *Evaluator) AnswersUsed() []string { return slices.Collect(maps.Keys(e.used)) }

// SimulatedDenials returns the simulator's denial of a request, if there is one.
// Decide does not spend a call on a request that another layer denies.
func (e *Evaluator) SimulatedDenials(p *ParsedPrincipal, request iam.Request) []iam.Reason {
	if reason, objects := e.askSimulator(p, request); objects && reason.Kind == iam.SimulatedDeny {
		return []iam.Reason{reason}
	}
	return nil
}

// withSimulatedSCPs amends a decision by what the simulator says of the SCPs that
// could not be read. It never gives Denied: the simulator takes a key that it was not
// sent as absent, and does not say which of them an SCP tests.
func (e *Evaluator) withSimulatedSCPs(p *ParsedPrincipal, request iam.Request, decision iam.Decision) iam.Decision {
	reason, objects := e.askSimulator(p, request)
	if !objects {
		return decision
	}
	if decision.Verdict == iam.Allowed {
		decision.Reasons = nil
	}
	return iam.Decision{Verdict: iam.Unknown, Reasons: append(decision.Reasons, reason)}
}

// askSimulator returns why SCPs that could not be read may deny a request, if they may.
func (e *Evaluator) askSimulator(p *ParsedPrincipal, request iam.Request) (reason iam.Reason, objects bool) {
	if !p.scpsUnread {
		return iam.Reason{}, false
	}
	question := questionOf(p, request)
	key := question.Key()
	answer, asked := e.answers[key]
	if asked {
		e.used[key] = true
	} else {
		e.unanswered[key] = question
	}
	reason = iam.Reason{Kind: iam.Unread, Layer: iam.SCP, Policy: "the organization's SCPs", Tests: []iam.Test{}}
	switch {
	case answer.State == snapshot.Skipped, answer.Value.AllowedByOrganization:
		return iam.Reason{}, false
	case answer.Found() && !answer.Value.OrganizationOmitted:
		reason.Kind = iam.SimulatedDeny
	}
	return reason, true
}

func questionOf(p *ParsedPrincipal, request iam.Request) snapshot.Question {
	return snapshot.Question{Role: p.ID, Action: request.Action, Resource: cmp.Or(request.Resource, "*"), Context: p.KnownContext(request)}
}
