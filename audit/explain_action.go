package audit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

var actionName = regexp.MustCompile(`^[A-Za-z0-9-]+:[A-Za-z0-9]+$`)

// explainAction explains the controller's use of an action in a cluster that has been
// judged. resource is an ARN, or empty for whichever request fares worst.
func (a *audit) explainAction(ctx context.Context, c *judgedCluster, action, resource string) (*report.Explanation, error) {
	role := c.install.Controller.Value
	if role == "" {
		return &report.Explanation{Subject: action + " in " + c.location(), Verdict: iam.Unknown, Notes: []string{noControllerNote}}, nil
	}
	certain, err := c.judge().Attempts(a.judging, c.install)
	if err != nil {
		return nil, err
	}
	isAction := func(name string) bool { return strings.EqualFold(name, action) }
	findings := lists.Filter(c.Findings, func(f rego.Finding) bool {
		return !f.Reach && f.Role == role && slices.ContainsFunc(f.Evidence.Actions, isAction)
	})
	// A finding's attempts come first: they also know the trust or resource policy in the way.
	attempts := append(slices.Concat(lists.Map(findings, func(f rego.Finding) []rego.Attempt { return f.Attempts })...), certain...)
	attempts = lists.Filter(attempts, func(attempt rego.Attempt) bool { return isAction(attempt.Request.Action) })

	if len(attempts) == 0 && c.install.IsAutoMode() {
		return nil, fmt.Errorf("%s is not among the calls by which EKS Auto Mode launches nodes as the cluster role; it terminates them with a service-linked role, which no policy can limit", action)
	}
	var notes []string
	if len(attempts) == 0 {
		attempts = []rego.Attempt{{Request: iam.Request{Action: action, Region: c.install.Region, ResourceTagsUnread: true, AnyRequestTags: true}}}
		notes = append(notes, fmt.Sprintf("Nothing shows that Karpenter %s calls %s in this cluster, so this request is a guess.", c.Cluster.Version.Judged, action))
	}
	e := a.traceAttempt(ctx, c, role, c.worstOf(role, c.attemptsOn(resource, attempts)))
	e.Subject = fmt.Sprintf("%s by the controller of %s", e.Action, c.location())
	e.Notes = slices.Concat(e.Notes, notes, notesOn(findings))
	return e, nil
}

// attemptsOn returns the attempts on a resource. If there are none, it aims those on
// resources of the same type at it.
func (c *judgedCluster) attemptsOn(resource string, attempts []rego.Attempt) []rego.Attempt {
	wanted, isARN := iam.ParseARN(resource)
	if !isARN {
		return attempts
	}
	attempts = lists.Prefer(attempts, func(attempt rego.Attempt) bool {
		arn, _ := iam.ParseARN(attempt.Request.Resource)
		return arn.Type() == wanted.Type()
	})
	// One node stands for all that are alike.
	exact := lists.Filter(attempts, func(attempt rego.Attempt) bool {
		return attempt.Request.Resource == resource || slices.Contains(c.judge().View().Members(attempt.ID), wanted.Name())
	})
	if len(exact) > 0 {
		attempts = exact
	}
	return lists.Map(attempts, func(attempt rego.Attempt) rego.Attempt {
		attempt.Request.Resource = resource
		if len(exact) == 0 {
			attempt.Request.ResourceTags, attempt.Request.ResourceTagsUnread = nil, true
		}
		return attempt
	})
}

// worstOf returns the first attempt that is denied, or else the first that is unknown,
// or else the first.
func (c *judgedCluster) worstOf(role string, attempts []rego.Attempt) rego.Attempt {
	evaluator := access.NewEvaluator(new(access.Parser), c.account.Observed.Simulations)
	byVerdict := lists.GroupBy(attempts, func(attempt rego.Attempt) iam.Verdict {
		caller, path := c.callerOf(role, attempt)
		return evaluator.Decide(caller, attempt.Request, path...).Verdict
	})
	return slices.Concat(byVerdict[iam.Denied], byVerdict[iam.Unknown], attempts)[0]
}
