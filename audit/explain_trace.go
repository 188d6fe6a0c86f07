package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/collect"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// traceAttempt explains a request that a rule makes of a role.
func (a *audit) traceAttempt(ctx context.Context, c *judgedCluster, role string, attempt rego.Attempt) *report.Explanation {
	caller, path := c.callerOf(role, attempt)
	return a.trace(ctx, c, caller, attempt.Request, path...)
}

// callerOf returns who makes an attempt, and the policies of its resource. The caller is
// the role as it acts for the cluster, unless the attempt names another.
func (c *judgedCluster) callerOf(role string, attempt rego.Attempt) (*access.ParsedPrincipal, []access.Layer) {
	switch admission := attempt.Admission; {
	case admission == nil:
		return new(access.Parser).Session(c.judge().View().Principal(c.install, role).Session), attempt.Layers
	case admission.Session != nil:
		return new(access.Parser).Session(*admission.Session), []access.Layer{admission.Layer}
	default:
		return access.FromCaller(admission.Caller), []access.Layer{admission.Layer}
	}
}

// trace explains a request, asking AWS's simulator about unread SCPs if the scan is live.
func (a *audit) trace(ctx context.Context, c *judgedCluster, p *access.ParsedPrincipal, request iam.Request, path ...access.Layer) *report.Explanation {
	parser := new(access.Parser)
	evaluator := access.NewEvaluator(parser, c.account.Observed.Simulations)
	trace := evaluator.Trace(p, request, path...)
	if questions := evaluator.Questions(); len(questions) > 0 && a.collector != nil {
		a.ask(ctx, []*judgedCluster{c}, func(*judgedCluster) collect.QuestionSet { return collect.QuestionSet{Questions: questions} })
		trace = access.NewEvaluator(parser, c.account.Observed.Simulations).Trace(p, request, path...)
	}
	e := explanation(p.ID, request, trace)
	if trace.Simulated == iam.Denied && c.confirmsSimulatedDenial(p.ID, request) {
		e.Verdict = iam.Denied
		e.Notes = append(e.Notes, "AWS has refused this call to the controller, which confirms the simulator's denial.")
	}
	return e
}

// confirmsSimulatedDenial reports whether a rule has failed a request for an SCP. Where
// SCPs cannot be read, only a refusal lets it do so.
func (c *judgedCluster) confirmsSimulatedDenial(role string, request iam.Request) bool {
	resource, _ := iam.ParseARN(request.Resource)
	isRequest := func(attempt rego.Attempt) bool {
		return attempt.Request.Action == request.Action && attempt.Request.Resource == request.Resource
	}
	return slices.ContainsFunc(c.Findings, func(f rego.Finding) bool {
		bySCP := slices.ContainsFunc(f.Evidence.Statements, func(s report.Citation) bool { return s.Layer == iam.SCP && s.Kind == iam.ExplicitDeny })
		onResource := slices.Contains(f.Evidence.Actions, request.Action) && slices.Contains(f.Resources, resource.Name())
		return f.Status == report.Fail && f.Role == role && bySCP && (onResource || slices.ContainsFunc(f.Attempts, isRequest))
	})
}

func explanation(caller string, request iam.Request, trace access.Trace) *report.Explanation {
	e := &report.Explanation{
		Role:     caller,
		Action:   request.Action,
		Resource: cmp.Or(request.Resource, "any"),
		Verdict:  trace.Decision.Verdict,
	}
	for _, key := range slices.Sorted(maps.Keys(trace.Context)) {
		// EC2 spells each resource tag twice.
		if values := trace.Context[key]; len(values) > 0 && !strings.HasPrefix(key, "ec2:ResourceTag/") {
			e.Context = append(e.Context, report.ContextKey{Key: key, Values: values})
		}
	}
	for _, layer := range trace.Layers {
		explained := report.ExplainedLayer{Kind: layer.Kind, Target: layer.Target, Verdict: layer.Verdict, Unread: layer.Unread}
		for _, s := range layer.Statements {
			statement := report.ExplainedStatement{Policy: s.Policy, Statement: s.Statement, Sid: s.Sid, Effect: s.Effect, Outcome: s.Outcome}
			for _, t := range s.Tests {
				statement.Tests = append(statement.Tests, report.Test{Operator: t.Operator, Key: t.Key, Wanted: t.Wanted, Found: t.Found, Outcome: t.Outcome})
			}
			explained.Statements = append(explained.Statements, statement)
		}
		e.Layers = append(e.Layers, explained)
		if layer.NeedsNoAllow && layer.Verdict != iam.Allowed {
			e.Notes = append(e.Notes, fmt.Sprintf("Only a Deny counts in the %s: another policy is enough to grant this request.", layer.Kind.Traits().Label))
		}
	}
	if trace.Simulated != "" {
		e.Notes = append(e.Notes, fmt.Sprintf("The SCPs cannot be read from this account. By AWS's simulator, their verdict is: %s. %s", trace.Simulated, simulatorAssumption))
	}
	return e
}
