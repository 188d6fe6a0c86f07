package rego

import (
	"context"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego/input"
	"github.com/karpaudit/karpaudit/report"
)

// Judge runs the rules on the clusters of one account. It is safe for concurrent use.
type Judge struct {
	engine  *Engine
	account *snapshot.Account
	// grouped is for the built-in rules, and eachNode for custom ones.
	grouped   perspective
	eachNode  func() perspective
	resources *sync.Map
}

// perspective is a view with the part of its input that all clusters share.
type perspective struct {
	*input.View
	account func() (*ast.Term, error)
	// nodeFields are those that rules are given of a cluster's nodes, or nil for all.
	nodeFields []string
}

func newPerspective(view *input.View, read nodeUse) perspective {
	return perspective{View: view, nodeFields: read.fields, account: sync.OnceValues(func() (*ast.Term, error) {
		account := view.Account()
		if read.neighbours {
			account.Nodes = view.Neighbours()
		}
		return toTerm(account)
	})}
}

// Judge prepares to judge an account. The context holds condition keys that
// the user gave for every request.
func (e *Engine) Judge(account *install.Account, context iam.Context) *Judge {
	view := input.NewView(account, context, &e.parser)
	return &Judge{
		engine:    e,
		account:   account.Observed,
		resources: new(sync.Map),
		grouped:   newPerspective(view, everyUse),
		eachNode:  sync.OnceValue(func() perspective { return newPerspective(view.EachNode(), e.customUse) }),
	}
}

// Ungrouped returns a judge whose built-in rules also see each node singly. It is
// slow, and there to show that grouping changes nothing.
func (j *Judge) Ungrouped() *Judge {
	ungrouped := *j
	ungrouped.grouped = newPerspective(j.grouped.EachNode(), everyUse)
	return &ungrouped
}

// View returns the view of the account that the built-in rules get their input from.
func (j *Judge) View() *input.View { return j.grouped.View }

// WithFix returns a judge of the same account after a fix was added to a role.
func (j *Judge) WithFix(account *snapshot.Account) *Judge {
	fixed := func(p perspective) perspective {
		p.View = p.WithPolicies(account)
		return p
	}
	return &Judge{
		engine:    j.engine,
		account:   account,
		resources: j.resources,
		grouped:   fixed(j.grouped),
		eachNode:  func() perspective { return fixed(j.eachNode()) },
	}
}

// Outcome is what the rules made of one cluster.
type Outcome struct {
	Cluster  report.Cluster
	Findings []Finding
	Notes    []report.Note
	Gaps     []report.Gap
	// Broken names the rules that raised an error or exceeded a limit.
	Broken []string
	// Questions are for the IAM simulator. With its answers, judge again.
	Questions []snapshot.Question
	// AnswersUsed are the keys of the simulator's answers that the verdicts rest on.
	AnswersUsed []string
	// Samples are one request of each role, action and verdict, if asked for.
	Samples []access.Sample
}

// Task says what to do with a cluster. The zero Task runs every rule.
type Task struct {
	Only   func(*Rule) bool
	Sample bool
	// Suppose, if set, changes what the rules see.
	Suppose func(input.Input) input.Input
}

func (t Task) input(p perspective, c *install.Install) input.Input {
	if t.Suppose == nil {
		return p.Input(c)
	}
	return t.Suppose(p.Input(c))
}

// Cluster judges one of the account's clusters. A rule that breaks is a gap.
func (j *Judge) Cluster(ctx context.Context, c *install.Install, task Task) *Outcome {
	heapUsers.RLock()
	defer heapUsers.RUnlock()
	in := task.input(j.grouped, c)
	outcome := j.describe(c, in)

	s := newSession(&j.engine.parser, j.account.Simulations, j.resources)
	if task.Sample {
		s.KeepSamples()
	}
	ctx = context.WithValue(ctx, sessionKey{}, s)
	builtin := sync.OnceValue(func() *evaluator { return newEvaluator(j.grouped, c, in) })
	custom := sync.OnceValue(func() *evaluator { p := j.eachNode(); return newEvaluator(p, c, task.input(p, c)) })
	addedToAutoMode := sync.OnceValue(func() *evaluator { return newEvaluator(j.grouped, c, in.WithoutEKSPolicies()) })
	for _, rule := range j.engine.rules {
		if (task.Only != nil && !task.Only(rule)) || (c.IsAutoMode() && !rule.AutoMode) {
			continue
		}
		evaluator := builtin
		if rule.Custom {
			evaluator = custom
		} else if rule.Reach && c.IsAutoMode() {
			evaluator = addedToAutoMode
		}
		var checks []check
		err := context.Cause(ctx)
		if err == nil {
			checks, err = evaluator().run(ctx, rule)
		}
		if err != nil {
			// The rules that a stopped scan did not reach are one gap.
			operation := "rules"
			if ctx.Err() == nil {
				operation = "rule " + rule.ID
			}
			outcome.gap(gap.Rule, gap.Verdicts, operation, err)
			outcome.Broken = append(outcome.Broken, rule.ID)
			outcome.Cluster.Checks[rule.ID] = report.Unknown
			continue
		}
		outcome.record(rule, checks, evaluator().view)
	}
	outcome.Questions, outcome.AnswersUsed = s.Questions(), s.AnswersUsed()
	outcome.Samples = s.Samples()
	return outcome
}

func (j *Judge) describe(c *install.Install, in input.Input) *Outcome {
	outcome := &Outcome{Cluster: report.Cluster{
		Account:           j.account.ID,
		Region:            c.Region,
		Name:              c.Name,
		Instances:         len(c.Nodes.Value),
		InstancesUnread:   c.Nodes.State == snapshot.Unread,
		Controller:        c.Controller.Value,
		ControllerFoundBy: string(c.Controller.Source),
		NodeRoles:         c.NodeRoles.Value,
		Version:           report.Version{Judged: in.Karpenter.JudgedAs, Source: in.Karpenter.Source},
		KubernetesRead:    c.KubernetesRead,
		Checks:            map[string]report.Status{},
	}}
	if c.IsAutoMode() {
		outcome.Cluster.AutoMode = report.AutoMode{ClusterRole: c.Controller.Value, Instances: len(c.Nodes.Value)}
	}
	outcome.Cluster.NodeClasses = slices.Compact(lists.Map(in.Cluster.NodeClasses, func(class input.NodeClass) report.NodeClass {
		return report.NodeClass{Name: class.Name, Source: string(class.Source)}
	}))
	for _, err := range in.PolicyErrors(&j.engine.parser) {
		outcome.gap(gap.Policy, gap.Policies, "parse policy", err)
	}
	return outcome
}

func (o *Outcome) note(message string) {
	o.Notes = append(o.Notes, report.Note{Account: o.Cluster.Account, Region: o.Cluster.Region, Cluster: o.Cluster.Name, Message: message})
}

func (o *Outcome) gap(kind gap.Kind, affects gap.Part, operation string, err error) {
	o.Gaps = append(o.Gaps, gap.Gap{
		Kind: kind, Account: o.Cluster.Account, Region: o.Cluster.Region, Cluster: o.Cluster.Name,
		Affects: []gap.Part{affects}, Operation: operation, Error: err.Error(),
	})
}
