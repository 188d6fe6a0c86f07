package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/propose"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// errSharedClusterName says why no policy is offered while wrong-cluster-name fails.
var errSharedClusterName = errors.New("it would be limited by a cluster name that two clusters use, so first correct that name")

// proveFixes completes each finding's fix. Statements are offered only after the
// rules have judged the account with them in place.
func proveFixes(ctx context.Context, c *judgedCluster) {
	sharing := sync.OnceValue(func() *judgedCluster { return sharingRole(ctx, c) })
	for i := range c.Findings {
		finding := &c.Findings[i]
		if !finding.Curable {
			finding.Fix.Summary = cmp.Or(finding.Fix.Summary, finding.DefaultRemedy)
			continue
		}
		statements, err := deriveFix(finding, c.install)
		var verdict string
		if err == nil && ctx.Err() == nil {
			verdict, err = checkFix(ctx, c, finding, statements, sharing)
		}
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			finding.Fix.Summary = sentences(cmp.Or(finding.Fix.Summary, finding.DefaultRemedy), fmt.Sprintf("No statement is offered: %v.", err))
			continue
		}
		verb := "Allow"
		if finding.Fix.Summary != "" {
			verb = "Or allow"
		}
		finding.Fix.Summary = sentences(finding.Fix.Summary, verb, describeFix(statements), verdict)
		for _, s := range statements {
			finding.Fix.Statements = append(finding.Fix.Statements, report.Statement{Effect: s.Effect, Action: s.Action, Resource: s.Resource, Condition: s.Condition})
		}
	}
}

var excessRules = rego.Task{Only: func(r *rego.Rule) bool { return r.Reach }}

// sharingRole returns another cluster of c's controller with its excess access, or nil.
// All such count the same resources as their own, so one speaks for the rest.
func sharingRole(ctx context.Context, c *judgedCluster) *judgedCluster {
	other, found := lists.Find(c.account.Installs, func(in *install.Install) bool {
		return in != c.install && in.Controller.Value == c.install.Controller.Value
	})
	if !found {
		return nil
	}
	return &judgedCluster{install: other, Outcome: c.judge().Cluster(ctx, other, excessRules)}
}

func deriveFix(finding *rego.Finding, in *install.Install) ([]fix.Statement, error) {
	if len(in.NameConflicts) > 0 {
		return nil, errSharedClusterName
	}
	needs := make([]fix.Need, len(finding.Attempts))
	for i, attempt := range finding.Attempts {
		needs[i] = fix.Need{Request: attempt.Request, Resource: attempt.Grant, Owned: attempt.Owned}
	}
	ownership := karpenter.OwnershipAt(in.Version.Judged, in.NameSetting)
	owner := fix.Owner{
		Names:   []fix.Tag{{Key: ownership.ClusterKey, Value: karpenter.OwnedValue}},
		Markers: ownership.MarkerKeys,
		Places:  []fix.Tag{{Key: karpenter.RegionTag, Value: in.Region}},
	}
	for _, key := range ownership.NameKeys {
		owner.Names = append(owner.Names, fix.Tag{Key: key, Value: in.NameSetting})
	}
	return fix.Derive(needs, owner)
}

// checkFix says how far the statements repair the calls. It returns an error if they
// would not clear the finding, or would grant excess access.
func checkFix(ctx context.Context, c *judgedCluster, finding *rego.Finding, statements []fix.Statement, sharing func() *judgedCluster) (string, error) {
	document, err := json.Marshal(fix.NewDocument(statements...))
	if err != nil {
		return "", err
	}
	fixed, err := propose.AddPolicies(&snapshot.Snapshot{Accounts: []*snapshot.Account{c.account.Observed}}, finding.Role, []snapshot.Policy{{Name: "the fix", Document: string(document)}})
	if err != nil {
		return "", err
	}
	judge := c.judge().WithFix(fixed.Accounts[0])

	after := judge.Cluster(ctx, c.install, rego.Task{Only: func(r *rego.Rule) bool { return r.Reach || r.ID == finding.Rule }})
	c.Questions = append(c.Questions, after.Questions...)
	if slices.ContainsFunc(after.Findings, func(f rego.Finding) bool { return f.ID == finding.ID && f.Curable }) {
		return "", errors.New("the narrowest one would not clear the finding")
	}
	if err := newExcessAccess(c.Outcome, after); err != nil {
		return "", err
	}

	// Whatever the role gains, it gains for every cluster that it serves.
	if finding.Role == c.install.Controller.Value {
		if other := sharing(); other != nil && newExcessAccess(other.Outcome, judge.Cluster(ctx, other.install, excessRules)) != nil {
			return "", fmt.Errorf("%s shares this role and would gain the same right, so first give each cluster its own", other.install.Name)
		}
	}
	return verdictOnFix(finding, remainingDenials(finding, after))
}

// newExcessAccess describes the first finding of excess access that after has and before lacks.
func newExcessAccess(before, after *rego.Outcome) error {
	if len(after.Broken) > 0 {
		return fmt.Errorf("the rule %s raised an error while checking it", after.Broken[0])
	}
	type grant struct{ finding, resource string }
	had := map[grant]bool{}
	for _, f := range before.Findings {
		if f.Reach {
			had[grant{f.ID, ""}] = true
			for _, resource := range f.Resources {
				had[grant{f.ID, resource}] = true
			}
		}
	}
	for _, f := range after.Findings {
		isNew := func(resource string) bool { return !had[grant{f.ID, resource}] }
		if f.Reach && (isNew("") || slices.ContainsFunc(f.Resources, isNew)) {
			return fmt.Errorf("with it, %s would fail. First: %s", f.Rule, strings.TrimSuffix(cmp.Or(f.Fix.Summary, f.DefaultRemedy), "."))
		}
	}
	return nil
}

// describeFix ends a sentence with what the statements allow.
func describeFix(statements []fix.Statement) string {
	actions, tags := map[string]bool{}, map[string]bool{}
	for _, statement := range statements {
		for _, action := range statement.Action {
			actions[action] = true
		}
		for _, operator := range []string{"StringEquals", "StringLike"} {
			for key, values := range statement.Condition[operator] {
				if _, tag, isTag := strings.Cut(key, "Tag/"); isTag {
					tags[strings.TrimSuffix(tag+"="+values[0], "=*")] = true
				}
			}
		}
	}
	list := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), ", ") }
	if len(tags) == 0 && len(statements) == 1 && statements[0].Resource[0] != "*" {
		return fmt.Sprintf("%s on %s.", list(actions), strings.Join(statements[0].Resource, ", "))
	}
	if len(tags) == 0 {
		return list(actions) + "."
	}
	return fmt.Sprintf("%s on the tags that Karpenter gives its own resources: %s.", list(actions), list(tags))
}

func sentences(parts ...string) string { return text.JoinNonEmpty(" ", parts...) }
