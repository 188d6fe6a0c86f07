package iam

// Explain returns, layer by layer, the reasoning behind Decide.
func Explain(p *Principal, r Request, path ...Layer) []LayerTrace {
	e := newEvaluation(p, r, path...)
	var traces []LayerTrace
	for _, result := range e.evaluateLayers(e.layers) {
		traces = append(traces, newEvaluation(p, r, path...).trace(result))
	}
	return traces
}

func (e *evaluation) trace(layer layerResult) LayerTrace {
	trace := LayerTrace{
		Kind: layer.Kind, Target: layer.Target, Unread: layer.unread,
		Verdict: e.decide([]Layer{layer.Layer}).Verdict, NeedsNoAllow: layer.bypassed == yes,
	}
	for _, s := range layer.statements {
		effect := "Allow"
		if s.deny {
			effect = "Deny"
		}
		trace.Statements = append(trace.Statements, StatementTrace{
			Policy: s.policy, Statement: s.number, Sid: s.sid, Effect: effect,
			Outcome: s.applies.outcome(), Tests: e.tests(s.statement),
		})
	}
	return trace
}

// LayerTrace is the whole of one layer's reasoning, for a person to read.
type LayerTrace struct {
	Kind   LayerKind
	Target string
	// Verdict is that of the layer taken alone.
	Verdict Verdict
	// NeedsNoAllow says that, given the other layers, only a Deny here counts.
	NeedsNoAllow bool
	// Unread names the policies that could not be read.
	Unread []string
	// Statements are those that cover the action.
	Statements []StatementTrace
}

// StatementTrace is every test of one statement, its resource first.
type StatementTrace struct {
	Policy    string
	Statement int
	Sid       string
	Effect    string
	Outcome   Outcome
	Tests     []Test
}
