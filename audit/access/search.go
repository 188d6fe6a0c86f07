package access

import "github.com/karpaudit/karpaudit/audit/iam"

// Reach is a request that one Allow lets through, or may.
type Reach struct {
	Allow   iam.AllowStatement `json:"allow"`
	Request iam.Request        `json:"request"`
	iam.Decision
	// Example is the request that Description is about or, with none, Request.
	Example iam.Request `json:"example"`
	// Description is empty if only known resources are reached.
	Description string `json:"description"`
	// Known indexes the known resources that are reached.
	Known []int `json:"known"`
}

// Search is iam.Principal.Search. Where SCPs cannot be read, the simulator's answer
// on one witness stands for its Allow.
func (e *Evaluator) Search(p *ParsedPrincipal, query iam.Query, known ...iam.Request) []Reach {
	var reaches []Reach
	for _, found := range p.Search(query, known...) {
		first, last := found.Witnesses[0], found.Witnesses[len(found.Witnesses)-1]
		decision := e.confirm(p, first)
		reaches = append(reaches, Reach{
			Allow: found.Allow, Request: first.Request, Decision: decision, Known: found.Known,
			Example: last.Request, Description: found.Description,
		})
		e.sample(p, first.Request, nil, decision)
	}
	return reaches
}

// Surplus is iam.Principal.Surplus. Where SCPs cannot be read, the simulator's answer
// on a statement's first action stands for its others.
func (e *Evaluator) Surplus(p *ParsedPrincipal, region string, expected []string) []Reach {
	type statement struct {
		policy string
		number int
	}
	firsts := map[statement]iam.Decision{}
	var reaches []Reach
	for _, found := range p.Surplus(region, expected) {
		id := statement{found.Allow.Policy, found.Allow.Statement}
		decision := found.Witness.Decision
		if decision.Verdict == iam.Allowed {
			if _, asked := firsts[id]; !asked {
				firsts[id] = e.confirm(p, found.Witness)
			}
			decision = decision.And(firsts[id])
		}
		if decision.Verdict != iam.Denied {
			reaches = append(reaches, Reach{Allow: found.Allow, Request: found.Witness.Request, Example: found.Witness.Request, Decision: decision})
		}
	}
	return reaches
}

// confirm amends the decision on an allowed witness by what the simulator says.
func (e *Evaluator) confirm(p *ParsedPrincipal, witness iam.Witness) iam.Decision {
	if !p.scpsUnread || witness.Decision.Verdict != iam.Allowed {
		return witness.Decision
	}
	decision := e.withSimulatedSCPs(p, witness.Request, witness.Decision)
	if witness.Then == nil {
		return decision
	}
	return decision.And(e.withSimulatedSCPs(p, *witness.Then, witness.Decision))
}
