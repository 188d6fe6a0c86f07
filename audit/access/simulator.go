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

// withSimulatedSCPs amends a decision by what the simulator says of the SCPs
// that could not be read.
func (e *Evaluator) withSimulatedSCPs(p *ParsedPrincipal, request iam.Request, decision iam.Decision) iam.Decision {
	question := questionOf(p, request)
	questionKey := question.Key()
	answer, asked := e.answers[questionKey]
	if !asked {
		e.unanswered[questionKey] = question
	}
	reason := iam.Reason{Kind: iam.Unread, Layer: iam.SCP, Policy: "the organization's SCPs"}
	if answer.Found() {
		if answer.Value.AllowedByOrganization {
			return decision
		}
		// The simulator took these keys as absent, which may be all that it denies.
		for _, key := range answer.Value.MissingKeys {
			if !p.Knows(request, key) {
				reason.Tests = append(reason.Tests, iam.Test{Key: key, Outcome: iam.Undecided})
			}
		}
		if len(reason.Tests) == 0 {
			reason.Kind = iam.ExplicitDeny
			return iam.Decision{Verdict: iam.Denied, Reasons: []iam.Reason{reason}}
		}
		reason.Kind = iam.UnknownKey
	}
	if decision.Verdict == iam.Allowed {
		decision.Reasons = nil
	}
	return iam.Decision{Verdict: iam.Unknown, Reasons: append(decision.Reasons, reason)}
}

func questionOf(p *ParsedPrincipal, request iam.Request) snapshot.Question {
	return snapshot.Question{Role: p.ID, Action: request.Action, Resource: cmp.Or(request.Resource, "*"), Context: p.KnownContext(request)}
}
