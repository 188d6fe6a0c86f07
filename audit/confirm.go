package audit

import (
	"context"
	"fmt"

	"github.com/karpaudit/karpaudit/audit/collect"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/report"
)

// confirm puts one request of each role, action and verdict to AWS's simulator.
// A disagreement is a gap: until it is explained, the scan proves nothing.
func (a *audit) confirm(ctx context.Context, clusters []*judgedCluster) {
	a.ask(ctx, clusters, func(c *judgedCluster) collect.QuestionSet {
		questions := make([]snapshot.Question, len(c.Samples))
		for i, sample := range c.Samples {
			questions[i] = sample.Question
		}
		return collect.QuestionSet{Questions: questions}
	})

	verb := map[bool]string{true: "allows", false: "denies"}
	for _, c := range clusters {
		agreed := 0
		for _, sample := range c.Samples {
			switch answer := c.account.Observed.Simulations[sample.Question.Key()]; {
			case !answer.Found(): // the collector has recorded the gap
			case answer.Value.Allowed == sample.Allowed:
				agreed++
			default:
				q := sample.Question
				c.Gaps = append(c.Gaps, report.Gap{
					Kind: gap.Confirmation, Account: c.account.Observed.ID, Region: c.install.Region, Cluster: c.install.Name,
					Affects: []gap.Part{gap.Verdicts}, Operation: "confirm " + q.Action,
					Error: fmt.Sprintf("AWS's simulator %s what karpaudit %s: %s on %s", verb[!sample.Allowed], verb[sample.Allowed], q.Role, q.Resource),
				})
			}
		}
		c.Notes = append(c.Notes, report.Note{
			Account: c.account.Observed.ID, Region: c.install.Region, Cluster: c.install.Name,
			Message: fmt.Sprintf("AWS's simulator confirmed %d of %d verdicts. It cannot judge trust, queue or session policies.", agreed, len(c.Samples)),
		})
	}
}
