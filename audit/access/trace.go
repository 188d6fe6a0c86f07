package access

import "github.com/karpaudit/karpaudit/audit/iam"

// Trace is the whole reasoning behind one decision.
type Trace struct {
	Decision iam.Decision
	Layers   []iam.LayerTrace
	// Context holds the condition keys whose values are known.
	Context iam.Context
	// Simulated is the simulator's verdict on SCPs that cannot be read, if there are any.
	Simulated iam.Verdict
}

// Trace is Decide with its reasoning.
func (e *Evaluator) Trace(p *ParsedPrincipal, request iam.Request, path ...Layer) Trace {
	trace := Trace{
		Decision: e.Decide(p, request, path...),
		Layers:   iam.Explain(p.Principal, request, e.parser.Path(path...)...),
		Context:  p.KnownContext(request),
	}
	switch reason, objects := e.askSimulator(p, request); {
	case reason.Kind == iam.SimulatedDeny:
		trace.Simulated = iam.Denied
	case objects:
		trace.Simulated = iam.Unknown
	case p.scpsUnread:
		trace.Simulated = iam.Allowed
	}
	return trace
}
