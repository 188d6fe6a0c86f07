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
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// Explain shows how IAM decides the termination of a node, given by instance ID,
// node name or provider ID, or the request behind a finding, given by ID or rule.
func Explain(ctx context.Context, o Options, name string) (*report.Explanation, error) {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	a, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(name, "aws://") {
		name = name[strings.LastIndexByte(name, '/')+1:]
	}
	clusters := a.clustersOf(a.proposed)
	matches := matchingNodes(clusters, name)
	if len(matches) == 0 {
		matches = matchingFindings(a.judge(ctx, clusters, withFixes), name)
	}
	switch len(matches) {
	case 0:
		return a.explainMissing(ctx, clusters, name)
	case 1:
		if m := matches[0]; m.node != nil {
			return a.explainNode(ctx, m.judgedCluster, m.node), nil
		}
		return a.explainFinding(ctx, matches[0].judgedCluster, matches[0].finding), nil
	default:
		var ids []string
		for _, m := range matches[:min(len(matches), 5)] {
			ids = append(ids, m.String())
		}
		return nil, fmt.Errorf("%q fits %d things; give the ID of one, such as %s", name, len(matches), strings.Join(ids, ", "))
	}
}

// A match is either a node or a finding.
type match struct {
	*judgedCluster
	node    *snapshot.Instance
	finding *rego.Finding
}

func (m match) String() string {
	if m.node != nil {
		return fmt.Sprintf("%s (%s)", m.node.ID, m.install.Name)
	}
	return fmt.Sprintf("%s (%s)", m.finding.ID, m.install.Name)
}

func matchingNodes(clusters []*judgedCluster, name string) []match {
	var matches []match
	for _, c := range clusters {
		for _, node := range c.install.Nodes.Value {
			host, _, _ := strings.Cut(node.PrivateDNSName, ".")
			byResourceName := strings.HasPrefix(name, node.ID+".")
			if (name != "" && slices.Contains([]string{node.ID, node.PrivateDNSName, host, node.Tags["Name"]}, name)) || byResourceName {
				matches = append(matches, match{judgedCluster: c, node: node})
			}
		}
	}
	return matches
}

func matchingFindings(clusters []*judgedCluster, name string) []match {
	var matches []match
	for _, c := range clusters {
		for i := range c.Findings {
			if finding := &c.Findings[i]; name == finding.ID || name == finding.Rule {
				matches = append(matches, match{judgedCluster: c, finding: finding})
			}
		}
	}
	return matches
}

func (c *judgedCluster) location() string {
	return fmt.Sprintf("%s (%s, %s)", c.install.Name, c.account.Observed.ID, c.install.Region)
}

func (a *audit) explainNode(ctx context.Context, c *judgedCluster, node *snapshot.Instance) *report.Explanation {
	a.judge(ctx, []*judgedCluster{c}, withFixes)
	e := &report.Explanation{Verdict: iam.Unknown}
	if role := c.install.Controller.Value; role != "" {
		instance := c.judge().View().Instance(c.install, node)
		e = a.traceRole(ctx, c, role, instance.Target(iam.Request{Action: "ec2:TerminateInstances"}))
	} else {
		e.Notes = []string{"No controller role was found for the cluster. Name it with --controller-role CLUSTER=ROLE."}
	}
	e.Subject = fmt.Sprintf("Node %s of %s", strings.TrimSpace(node.ID+" "+node.PrivateDNSName), c.location())

	for _, finding := range c.Findings {
		if slices.Contains(finding.Resources, node.ID) {
			e.Notes = append(e.Notes, finding.Evidence.Hints...)
			e.Notes = append(e.Notes, fmt.Sprintf("Finding %s (%s). %s", finding.ID, finding.Rule, finding.Fix.Summary))
		}
	}
	e.Notes = append(e.Notes, a.inspect(ctx, c, node.ID)...)
	if e.Verdict == iam.Allowed {
		e.Notes = append(e.Notes, "IAM is not what holds this node. Look in Kubernetes: the node pool's disruption budgets, "+
			"a PodDisruptionBudget, a karpenter.sh/do-not-disrupt annotation on the node or a pod, "+
			"and finalizers on the Node or its NodeClaim.")
	}
	return e
}

func (a *audit) explainFinding(ctx context.Context, c *judgedCluster, finding *rego.Finding) *report.Explanation {
	e := &report.Explanation{}
	if len(finding.Attempts) > 0 {
		e = a.explainAttempt(ctx, c, finding)
	}
	e.Subject = fmt.Sprintf("%s in %s: %s", finding.Rule, c.location(), finding.Message)
	e.Notes = slices.Concat(e.Notes, finding.Evidence.Hints, []string{"Fix: " + finding.Fix.Summary})
	return e
}

func (a *audit) explainAttempt(ctx context.Context, c *judgedCluster, finding *rego.Finding) *report.Explanation {
	attempt := finding.Attempts[0]
	admission := attempt.Admission
	switch {
	case admission == nil:
		return a.traceRole(ctx, c, finding.Role, attempt.Request)
	case admission.Session != nil:
		return a.trace(ctx, c, new(access.Parser).Session(*admission.Session), attempt.Request, admission.Layer)
	default:
		return a.trace(ctx, c, access.FromCaller(admission.Caller), attempt.Request, admission.Layer)
	}
}

// traceRole explains a request by a role as it acts for the cluster.
func (a *audit) traceRole(ctx context.Context, c *judgedCluster, role string, request iam.Request) *report.Explanation {
	principal := c.judge().View().Principal(c.install, role)
	return a.trace(ctx, c, new(access.Parser).Session(principal.Session), request)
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
	return explanation(p.ID, request, trace)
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
