package collect

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// recheckUnclaimed looks again at the nodes that no claim names. The two lists were
// read at different moments, and a node may have ended with its claim in between.
func (a *accountReader) recheckUnclaimed(ctx context.Context, account *snapshot.Account) {
	for name, region := range account.Regions {
		for cluster, held := range region.Kubernetes {
			if !held.Value.Claims.Found() || held.Value.Unclaimed.Tried() {
				continue
			}
			claimed := lists.GroupBy(held.Value.Claims.Value, func(claim snapshot.NodeClaim) string { return claim.Instance })
			var ids []string
			for _, node := range region.Nodes.Value {
				if claimed[node.ID] == nil && karpenter.ClusterOf(node.Tags) == cluster {
					ids = append(ids, node.ID)
				}
			}
			held.Value.Unclaimed = listing(a.region(name).stillThere(ctx, ids))
			region.Kubernetes[cluster] = held
		}
	}
}

// stillThere returns those of some instances that are not terminated or about to be.
func (r regionReader) stillThere(ctx context.Context, ids []string) ([]string, error) {
	var there []string
	for batch := range slices.Chunk(ids, idsPerCall) {
		instances, err := r.allInstances(ctx, ec2.DescribeInstancesInput{Filters: []types.Filter{filter("instance-id", batch...), liveStates}})
		if err != nil {
			return nil, err
		}
		there = append(there, lists.Map(instances, func(in describedInstance) string { return in.ID })...)
	}
	return lists.Set(there), nil
}
