package collect

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

const (
	// splitAfter is the number of nodes past which a region is listed in parts.
	splitAfter  = 150
	largestPage = 1000
)

var liveStates = filter("instance-state-name", "pending", "running", "stopping", "stopped")

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// listNodes returns a launcher's nodes in the region, ordered by ID. Pages come one
// after another, so a long listing is begun again in sixteen parts, by the last
// digit of the ID: every instance has exactly one, and it never changes.
func (r regionReader) listNodes(ctx context.Context, by launcher) ([]snapshot.Instance, error) {
	isNode := filter("tag-key", karpenter.NodePoolTag, karpenter.ProvisionerTag)
	if by == autoMode {
		isNode = filter("tag-key", karpenter.AutoModePoolTag)
	}
	nodes, more, err := r.listInstances(ctx, by, splitAfter, isNode)
	if more && err == nil {
		var parts [][]snapshot.Instance
		parts, err = parallel.Map(strings.Split("0123456789abcdef", ""), func(digit string) ([]snapshot.Instance, error) {
			part, _, err := r.listInstances(ctx, by, math.MaxInt, isNode, filter("instance-id", "*"+digit))
			return part, err
		})
		whole := slices.Concat(parts...)
		// AWS does not promise wildcards in this filter: it may refuse them, or match nothing.
		if len(whole) < len(nodes) && ctx.Err() == nil {
			nodes = append(nodes, whole...)
			whole, _, err = r.listInstances(ctx, by, math.MaxInt, isNode)
		}
		nodes = slices.Concat(whole, nodes)
	}
	slices.SortFunc(nodes, func(a, b snapshot.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(nodes, func(a, b snapshot.Instance) bool { return a.ID == b.ID }), err
}

// listInstances stops once it has enough, and says whether there may be more.
func (r regionReader) listInstances(ctx context.Context, by launcher, enough int, filters ...types.Filter) (found []snapshot.Instance, more bool, err error) {
	input := ec2.DescribeInstancesInput{Filters: append(filters, liveStates), MaxResults: aws.Int32(int32(min(enough, largestPage)))} //nolint:gosec // at most largestPage
	input.IncludeManagedResources = by.includeManaged()
	more, err = r.describeInstances(ctx, input, func(page []describedInstance) bool {
		found = slices.Grow(found, len(page))
		for _, in := range page {
			if in.launcher == by {
				found = append(found, in.Instance)
			}
		}
		return len(found) < enough
	})
	return found, more, err
}

// allInstances returns every instance that matches, or on failure those read so far.
func (r regionReader) allInstances(ctx context.Context, input ec2.DescribeInstancesInput) (all []describedInstance, err error) {
	_, err = r.describeInstances(ctx, input, func(page []describedInstance) bool {
		all = append(all, page...)
		return true
	})
	return all, err
}

// describeInstances reads pages for as long as take wants more, and says whether any are left.
func (r regionReader) describeInstances(ctx context.Context, input ec2.DescribeInstancesInput, take func([]describedInstance) bool) (more bool, err error) {
	var page instancePage
	intoPage := ec2.WithAPIOptions(awsclient.DecodeWith(func(reply io.Reader) (err error) {
		page, err = decodeInstancePage(reply)
		return err
	}))
	for {
		if _, err := r.ec2.DescribeInstances(ctx, &input, intoPage); err != nil {
			return true, err
		}
		if wanted := take(page.instances); !wanted || page.nextToken == "" {
			return page.nextToken != "", nil
		}
		input.NextToken = aws.String(page.nextToken)
	}
}

// sampleNodeGroups returns one instance of each managed node group that has one
// among the first thousand.
func (r regionReader) sampleNodeGroups(ctx context.Context) ([]snapshot.Instance, error) {
	members, _, err := r.listInstances(ctx, ownController, largestPage, filter("tag-key", karpenter.NodeGroupTag))
	slices.SortFunc(members, func(a, b snapshot.Instance) int { return cmp.Compare(a.ID, b.ID) })
	seen := map[[2]string]bool{}
	return lists.Filter(members, func(member snapshot.Instance) bool {
		group := [2]string{cmp.Or(member.Tags[karpenter.NodeGroupClusterTag], karpenter.ClusterOf(member.Tags)), member.Tags[karpenter.NodeGroupTag]}
		// A node class can copy a node group's tags, and its nodes are still Karpenter's.
		if seen[group] || karpenter.IsNode(member.Tags) {
			return false
		}
		seen[group] = true
		return true
	}), err
}
