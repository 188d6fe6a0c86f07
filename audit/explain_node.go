package audit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/report"
)

const noControllerNote = "No controller role was found for the cluster. Name it with --controller-role CLUSTER=ROLE."

// nodeNamePrefix is that of a provider ID, of an ARN, or of kubectl's KIND.GROUP/NAME.
var nodeNamePrefix = regexp.MustCompile(`^(aws://|arn:|node(claim)?(\.[a-z.]+)?/)`)

// bareNodeName returns the instance ID or the object's name that ends a longer name.
func bareNodeName(name string) string {
	if nodeNamePrefix.MatchString(name) {
		return iam.NameOf(name)
	}
	return name
}

func matchingNodes(clusters []*judgedCluster, name string) []match {
	if name == "" {
		return nil
	}
	var matches []match
	for _, c := range clusters {
		for _, node := range c.install.Nodes.Value {
			host, _, _ := strings.Cut(node.PrivateDNSName, ".")
			names := []string{node.ID, node.PrivateDNSName, host, node.Tags[karpenter.NameTag], node.Tags[karpenter.NodeClaimTag]}
			if byResourceName := strings.HasPrefix(name, node.ID+"."); byResourceName || slices.Contains(names, name) {
				matches = append(matches, match{judgedCluster: c, node: node})
			}
		}
	}
	return matches
}

// explainNode explains the termination of a node in a cluster that has been judged.
func (a *audit) explainNode(ctx context.Context, c *judgedCluster, node *snapshot.Instance) *report.Explanation {
	e := &report.Explanation{Verdict: iam.Unknown, Notes: []string{noControllerNote}}
	if c.install.IsAutoMode() {
		e.Verdict, e.Notes = iam.Allowed, []string{"EKS Auto Mode terminates it with a service-linked role, which no policy or SCP can limit."}
	} else if role := c.install.Controller.Value; role != "" {
		instance := c.judge().View().Instance(c.install, node)
		e = a.traceAttempt(ctx, c, role, rego.Attempt{Request: instance.Target(iam.Request{Action: karpenter.TerminateAction()})})
	}
	e.Subject = fmt.Sprintf("Node %s of %s", strings.TrimSpace(node.ID+" "+node.PrivateDNSName), c.location())
	e.Notes = slices.Concat(e.Notes, notesOn(c.findingsOn(node)), a.inspect(ctx, c, node.ID))
	if e.Verdict == iam.Allowed {
		e.Notes = append(e.Notes, "No policy that was read stops this node's termination. Look in Kubernetes: the node pool's disruption budgets, "+
			"a PodDisruptionBudget, a karpenter.sh/do-not-disrupt annotation on the node or a pod, "+
			"and finalizers on the Node or its NodeClaim.")
	}
	return e
}

func (c *judgedCluster) findingsOn(node *snapshot.Instance) []rego.Finding {
	return lists.Filter(c.Findings, func(f rego.Finding) bool { return slices.Contains(f.Resources, node.ID) })
}
