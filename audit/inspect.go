package audit

import (
	"context"
	"fmt"
	"regexp"

	"github.com/karpaudit/karpaudit/report"
)

const goneNote = "Once an instance is gone EC2 has no tags to check a condition against, " +
	"so it reports a call to terminate it as a denial. That is no fault of the policy."

// inspect says what, besides IAM, keeps EC2 from terminating an instance.
func (a *audit) inspect(ctx context.Context, c *judgedCluster, id string) []string {
	if a.collector == nil {
		return []string{"Termination protection is not in a snapshot. Run this against AWS to check it."}
	}
	status, err := a.collector.Inspect(ctx, c.account.Observed.ID, c.install.Region, id)
	switch {
	case err != nil:
		return []string{fmt.Sprintf("The instance's present state could not be read: %v.", err)}
	case status.Gone:
		return []string{"The instance is already gone.", goneNote}
	case !status.Protected.Found():
		return []string{"Termination protection could not be read (ec2:DescribeInstanceAttribute)."}
	case status.Protected.Value:
		return []string{"Termination protection is on, so EC2 refuses whatever IAM says. Turn it off with: " +
			"aws ec2 modify-instance-attribute --no-disable-api-termination --instance-id " + id}
	default:
		return []string{"Termination protection is off."}
	}
}

var instanceID = regexp.MustCompile(`^i-[0-9a-f]{8,17}\b`)

// explainMissing looks for an instance that is not among the nodes.
func (a *audit) explainMissing(ctx context.Context, clusters []*judgedCluster, name string) (*report.Explanation, error) {
	notFound := fmt.Errorf("%q is no Karpenter node and no finding of this scan%s", name, a.gapsClause())
	id := instanceID.FindString(name)
	if id == "" || a.collector == nil || len(clusters) == 0 {
		return nil, notFound
	}
	asked := map[[2]string]bool{}
	for _, c := range clusters {
		place := [2]string{c.account.Observed.ID, c.install.Region}
		if asked[place] {
			continue
		}
		asked[place] = true
		status, err := a.collector.Inspect(ctx, c.account.Observed.ID, c.install.Region, id)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%w, and looking for it failed: %w", notFound, err)
		case status.State == "shutting-down", status.Gone && status.State != "":
			return &report.Explanation{Subject: fmt.Sprintf("Instance %s is already gone (%s)", id, status.State), Notes: []string{goneNote}}, nil
		case !status.Gone:
			return nil, fmt.Errorf("%s is %s in %s, but is no Karpenter node of the clusters in scope", id, status.State, c.install.Region)
		}
	}
	return &report.Explanation{
		Subject: fmt.Sprintf("EC2 knows no instance %s in the regions where Karpenter was found", id),
		Notes:   []string{"If the ID, account and region are right, the instance is already gone: EC2 stops listing one about an hour after its termination.", goneNote},
	}, nil
}
