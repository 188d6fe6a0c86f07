package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// Explain shows how IAM decides one request: the termination of a node, the controller's
// use of an action, or the request behind a finding, which is given by ID or rule.
func Explain(ctx context.Context, o Options, name string) (*report.Explanation, error) {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	a, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	name = bareNodeName(name)
	clusters := a.clustersOf(a.proposed)
	if actionName.MatchString(name) {
		if len(clusters) == 2 && clusters[0].location() == clusters[1].location() {
			clusters = clusters[:1] // Karpenter's own, and not the same cluster's Auto Mode
		}
		if len(clusters) != 1 {
			return nil, a.notOneCluster(clusters)
		}
		return a.explainAction(ctx, a.judge(ctx, clusters, withFixes)[0], name, "")
	}
	matches := matchingNodes(clusters, name)
	if len(matches) == 0 {
		matches = matchingFindings(a.judge(ctx, clusters, withFixes), name)
	}
	switch {
	case len(matches) == 0:
		return a.explainMissing(ctx, clusters, name)
	case len(matches) > 1:
		return nil, fmt.Errorf("%q matches %d nodes or findings; give the ID of one: %s", name, len(matches), text.FirstFew(lists.Map(matches, match.String), 5))
	}
	m := matches[0]
	if m.node == nil {
		return a.explainFinding(ctx, m.judgedCluster, m.finding), nil
	}
	a.judge(ctx, []*judgedCluster{m.judgedCluster}, withFixes)
	return a.explainNode(ctx, m.judgedCluster, m.node), nil
}

func (a *audit) notOneCluster(clusters []*judgedCluster) error {
	if len(clusters) == 0 {
		return fmt.Errorf("no Karpenter was found%s", a.gapsClause())
	}
	return fmt.Errorf("an action is explained for one cluster; choose it with --cluster, --region or --account: %s",
		text.FirstFew(lists.Map(clusters, (*judgedCluster).location), 5))
}

// gapsClause says that a thing may be missing only because it could not be read.
func (a *audit) gapsClause() string {
	if gaps := len(a.gapsOf(a.live)); gaps > 0 {
		return fmt.Sprintf(", but %s failed (karpaudit scan lists them)", text.Plural(gaps, "read"))
	}
	return ""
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

func (a *audit) explainFinding(ctx context.Context, c *judgedCluster, finding *rego.Finding) *report.Explanation {
	e := &report.Explanation{}
	if len(finding.Attempts) > 0 {
		e = a.traceAttempt(ctx, c, finding.Role, finding.Attempts[0])
	}
	e.Subject = fmt.Sprintf("%s in %s: %s", finding.Rule, c.location(), finding.Message)
	e.Notes = slices.Concat(e.Notes, finding.Evidence.Hints, []string{"Fix: " + finding.Fix.Summary})
	return e
}

// notesOn gives the hints and the fix of each finding.
func notesOn(findings []rego.Finding) []string {
	var notes []string
	for _, finding := range findings {
		notes = append(notes, finding.Evidence.Hints...)
		notes = append(notes, fmt.Sprintf("Finding %s (%s). %s", finding.ID, finding.Rule, finding.Fix.Summary))
	}
	return notes
}
