package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

// ExplainLog explains the calls that AWS refused in a controller's log. Refusals that
// differ only in their instance are explained once. The log's text reaches no output.
func ExplainLog(ctx context.Context, o Options, log []byte) ([]*report.Explanation, error) {
	refusals, unnamed := parseLog(log)
	switch {
	case len(refusals) == 0 && unnamed > 0:
		return nil, errors.New("the refusals in the log name no action; give explain the node or the action, or run karpaudit scan")
	case len(refusals) == 0:
		return nil, errors.New("the log shows no call that AWS refused")
	}
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	a, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	clusters := lists.Filter(a.clustersOf(a.proposed), func(c *judgedCluster) bool {
		return slices.ContainsFunc(refusals, func(r loggedRefusal) bool { return r.concerns(c) })
	})
	var explanations []*report.Explanation
	for _, group := range groupRefusals(a.judge(ctx, clusters, withFixes), refusals) {
		e, err := a.explainRefusals(ctx, group)
		if err != nil {
			return nil, err
		}
		explanations = append(explanations, e)
	}
	if unnamed > 0 {
		explanations = append(explanations, &report.Explanation{
			Subject: fmt.Sprintf("Not explained: %s with a refusal that names no action", text.Plural(unnamed, "line")),
		})
	}
	return explanations, nil
}

// A refusalGroup is refusals that have one explanation, that of the first.
type refusalGroup struct {
	loggedRefusal
	// cluster is nil if the caller is no controller of this scan, and node if the
	// refusal is about none of the cluster's.
	cluster *judgedCluster
	node    *snapshot.Instance
	// instances holds those of all the refusals.
	instances []string
}

func groupRefusals(clusters []*judgedCluster, refusals []loggedRefusal) []*refusalGroup {
	type key struct {
		refusal  loggedRefusal
		cluster  *judgedCluster
		isNode   bool
		findings string
	}
	var groups []*refusalGroup
	byKey := map[key]*refusalGroup{}
	for _, refusal := range refusals {
		for _, m := range placeRefusal(clusters, refusal) {
			k := key{refusal: refusal, cluster: m.judgedCluster, isNode: m.node != nil}
			if refusal.instance != "" {
				k.refusal.instance, k.refusal.Resource = "", ""
			}
			if m.node != nil {
				k.findings = strings.Join(lists.Map(m.findingsOn(m.node), func(f rego.Finding) string { return f.ID }), " ")
			}
			if byKey[k] == nil {
				byKey[k] = &refusalGroup{loggedRefusal: refusal, cluster: m.judgedCluster, node: m.node}
				groups = append(groups, byKey[k])
			}
			byKey[k].instances = append(byKey[k].instances, refusal.instance)
		}
	}
	return groups
}

// placeRefusal returns the node that a refusal is about, or else the clusters that it
// may be from, or else one empty match.
func placeRefusal(clusters []*judgedCluster, refusal loggedRefusal) []match {
	clusters = lists.Filter(clusters, refusal.concerns)
	if nodes := matchingNodes(clusters, refusal.instance); len(nodes) > 0 {
		return nodes
	}
	if len(clusters) == 0 {
		return []match{{}}
	}
	return lists.Map(clusters, func(c *judgedCluster) match { return match{judgedCluster: c} })
}

func (a *audit) explainRefusals(ctx context.Context, g *refusalGroup) (e *report.Explanation, err error) {
	switch {
	case g.cluster == nil:
		e = &report.Explanation{
			Subject: fmt.Sprintf("%s was refused to %s, which is no controller that this scan found there%s", g.Action, g.caller(), a.gapsClause()),
			Notes:   []string{"Check the profile, --region and --cluster. If the role is the controller's, name it with --controller-role CLUSTER=ROLE."},
		}
	case g.node != nil && g.Action == karpenter.TerminateAction():
		e = a.explainNode(ctx, g.cluster, g.node)
	case g.node == nil && g.instance != "":
		e = &report.Explanation{
			Subject: fmt.Sprintf("%s was refused for %s, which is not among the nodes of %s%s", g.Action, g.instance, g.cluster.location(), a.gapsClause()),
			Notes:   []string{"It is gone, or has lost Karpenter's tags: karpaudit explain " + g.instance + " tells which.", goneNote},
		}
	default:
		if e, err = a.explainAction(ctx, g.cluster, g.Action, g.Resource); err != nil {
			return nil, err
		}
	}
	if e.Verdict == iam.Allowed {
		e.Notes = append(e.Notes, "The log disagrees. Either a policy or tag has changed since, or the cause is one that this scan cannot see.")
	}
	if reason := g.reason(); reason != "" {
		e.Notes = append(e.Notes, reason)
	}
	if others := lists.Filter(lists.Names(g.instances), func(id string) bool { return id != g.instance }); len(others) > 0 {
		e.Notes = append(e.Notes, "The log has the same refusal for "+text.FirstFew(others, 10)+".")
	}
	return e, nil
}

func (r loggedRefusal) caller() string {
	if r.role == "" {
		return "a caller that the log does not name"
	}
	return fmt.Sprintf("role %s of account %s", r.role, r.account)
}

// reason is AWS's own, or empty if it gave none.
func (r loggedRefusal) reason() string {
	switch layer := r.Layer.Traits().Label; {
	case r.Layer == "":
		return ""
	case r.Explicit:
		return "In the log, AWS cites a Deny in the " + layer + "."
	default:
		return "In the log, AWS cites the lack of an Allow in the " + layer + "."
	}
}
