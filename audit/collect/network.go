package collect

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// networkReader reads subnets or security groups, which are found in the same way.
type networkReader struct {
	idFilter string
	list     func(context.Context, types.Filter) ([]snapshot.Resource, error)
	field    func(*snapshot.Region) *snapshot.Network
}

func (r regionReader) network(kind snapshot.QueryKind) networkReader {
	if kind == snapshot.SubnetQuery {
		return networkReader{"subnet-id", r.listSubnets, func(region *snapshot.Region) *snapshot.Network { return &region.Subnets }}
	}
	return networkReader{"group-id", r.listSecurityGroups, func(region *snapshot.Region) *snapshot.Network { return &region.SecurityGroups }}
}

func (n networkReader) read(ctx context.Context, names []string) func(*snapshot.Region) {
	if names[0] == snapshot.Discoverable {
		resources, err := n.list(ctx, filter("tag-key", karpenter.DiscoveryTag))
		slices.SortFunc(resources, func(a, b snapshot.Resource) int { return cmp.Compare(a.ARN, b.ARN) })
		return func(region *snapshot.Region) { n.field(region).Discoverable = listing(resources, err) }
	}
	resources, err := n.list(ctx, filter(n.idFilter, names...))
	return func(region *snapshot.Region) {
		putByID(&n.field(region).ByID, names, indexBy(resources, func(r snapshot.Resource) string { return iam.NameOf(r.ARN) }), err)
	}
}

func (r regionReader) listSubnets(ctx context.Context, by types.Filter) ([]snapshot.Resource, error) {
	input := &ec2.DescribeSubnetsInput{Filters: []types.Filter{by}, MaxResults: aws.Int32(largestPage)}
	return awsclient.AllPages(ctx, ec2.NewDescribeSubnetsPaginator(r.ec2, input), func(page *ec2.DescribeSubnetsOutput) []snapshot.Resource {
		return lists.Map(page.Subnets, func(s types.Subnet) snapshot.Resource {
			return snapshot.Resource{
				ARN: r.ec2ARN(s.OwnerId, "subnet", s.SubnetId), VPC: aws.ToString(s.VpcId), Zone: aws.ToString(s.AvailabilityZone),
				MapsPublicIP: aws.ToBool(s.MapPublicIpOnLaunch), Tags: ec2Tags(s.Tags),
			}
		})
	})
}

func (r regionReader) listSecurityGroups(ctx context.Context, by types.Filter) ([]snapshot.Resource, error) {
	input := &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{by}, MaxResults: aws.Int32(largestPage)}
	return awsclient.AllPages(ctx, ec2.NewDescribeSecurityGroupsPaginator(r.ec2, input), func(page *ec2.DescribeSecurityGroupsOutput) []snapshot.Resource {
		return lists.Map(page.SecurityGroups, func(g types.SecurityGroup) snapshot.Resource {
			return snapshot.Resource{ARN: r.ec2ARN(g.OwnerId, "security-group", g.GroupId), VPC: aws.ToString(g.VpcId), Tags: ec2Tags(g.Tags)}
		})
	})
}
