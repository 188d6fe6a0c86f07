package collect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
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
	input := &ec2.DescribeInstancesInput{Filters: append(filters, liveStates), MaxResults: aws.Int32(int32(min(enough, largestPage)))} //nolint:gosec // at most largestPage
	input.IncludeManagedResources = by.includeManaged()
	pages := ec2.NewDescribeInstancesPaginator(r.ec2, input)
	for pages.HasMorePages() && len(found) < enough {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return found, true, err
		}
		shared := interner{}
		for _, reservation := range page.Reservations {
			for i := range reservation.Instances {
				if in := &reservation.Instances[i]; launcherOf(in.Operator) == by {
					found = append(found, instanceOf(in, shared))
				}
			}
		}
	}
	return found, pages.HasMorePages(), nil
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

// interner keeps one copy of the strings that instances have in common.
type interner map[string]string

func (known interner) of(text string) string {
	if first, ok := known[text]; ok {
		return first
	}
	known[text] = text
	return text
}

func instanceOf(in *types.Instance, shared interner) snapshot.Instance {
	text := func(s *string) string { return shared.of(aws.ToString(s)) }
	out := snapshot.Instance{
		ID:                  aws.ToString(in.InstanceId),
		LaunchedAt:          aws.ToTime(in.LaunchTime).UTC(),
		PrivateDNSName:      text(in.PrivateDnsName),
		Type:                shared.of(string(in.InstanceType)),
		Architecture:        shared.of(string(in.Architecture)),
		Image:               text(in.ImageId),
		Subnet:              text(in.SubnetId),
		SecurityGroups:      lists.Map(in.SecurityGroups, func(g types.GroupIdentifier) string { return text(g.GroupId) }),
		PublicIP:            in.PublicIpAddress != nil,
		Windows:             strings.EqualFold(string(in.Platform), string(types.PlatformValuesWindows)), // EC2 writes it in lower case
		Spot:                in.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
		CapacityReservation: text(in.CapacityReservationId),
		Tags:                make(snapshot.Tags, len(in.Tags)),
	}
	for _, tag := range in.Tags {
		out.Tags[text(tag.Key)] = text(tag.Value)
	}
	if in.State != nil {
		out.State = shared.of(string(in.State.Name))
	}
	if p := in.Placement; p != nil {
		out.Zone, out.Tenancy, out.PlacementGroup = text(p.AvailabilityZone), shared.of(string(p.Tenancy)), text(p.GroupName)
	}
	if in.IamInstanceProfile != nil {
		out.Profile = text(in.IamInstanceProfile.Arn)
	}
	if m := in.MetadataOptions; m != nil {
		out.Metadata = snapshot.Metadata{
			Endpoint: shared.of(string(m.HttpEndpoint)),
			Tokens:   shared.of(string(m.HttpTokens)),
			Tags:     shared.of(string(m.InstanceMetadataTags)),
			HopLimit: number(m.HttpPutResponseHopLimit),
		}
	}
	return out
}
