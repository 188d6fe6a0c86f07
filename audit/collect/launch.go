package collect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// idsPerCall stays under EC2's limit on the values in a call's filters.
const idsPerCall = 190

// listTemplates returns the newest first.
func (r regionReader) listTemplates(ctx context.Context) ([]snapshot.LaunchTemplate, error) {
	input := &ec2.DescribeLaunchTemplatesInput{
		Filters:    []types.Filter{filter("tag-key", karpenter.NodePoolTag, karpenter.ProvisionerTag, karpenter.NodeClassTag, karpenter.TemplateClusterTag)},
		MaxResults: aws.Int32(200),
	}
	listed, err := awsclient.AllPages(ctx, ec2.NewDescribeLaunchTemplatesPaginator(r.ec2, input),
		func(page *ec2.DescribeLaunchTemplatesOutput) []types.LaunchTemplate { return page.LaunchTemplates })
	listed = lists.Filter(listed, func(t types.LaunchTemplate) bool { return !managedByAWS(t.Operator) })
	templates := lists.Map(listed, func(t types.LaunchTemplate) snapshot.LaunchTemplate {
		return snapshot.LaunchTemplate{
			Resource:  snapshot.Resource{ARN: r.ec2ARN(nil, "launch-template", t.LaunchTemplateId), Tags: ec2Tags(t.Tags)},
			Name:      aws.ToString(t.LaunchTemplateName),
			Creator:   assumedRoleName(aws.ToString(t.CreatedBy)),
			CreatedAt: aws.ToTime(t.CreateTime).UTC(),
		}
	})
	slices.SortFunc(templates, func(a, b snapshot.LaunchTemplate) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ARN, b.ARN))
	})
	return templates, err
}

// assumedRoleName returns the role in a session's ARN, or "" for any other principal.
func assumedRoleName(principal string) string {
	_, session, _ := strings.Cut(principal, ":assumed-role/")
	role, _, _ := strings.Cut(session, "/")
	return role
}

// ec2ARN takes the owner of a shared resource, or nil for the account's own.
func (r regionReader) ec2ARN(owner *string, kind string, id *string) string {
	return r.arn("ec2", cmp.Or(aws.ToString(owner), r.account.id), kind+"/"+aws.ToString(id))
}

func ec2Tags(list []types.Tag) snapshot.Tags {
	tags := make(snapshot.Tags, len(list))
	for _, tag := range list {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags
}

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
		putByID(&n.field(region).ByID, names, resources, err, func(r snapshot.Resource) string { return iam.NameOf(r.ARN) })
	}
}

// putByID records an outcome for each ID that one call asked for.
func putByID[T any](into *map[string]snapshot.Lookup[T], ids []string, items []T, err error, idOf func(T) string) {
	notListed := snapshot.Missing[T]()
	if err != nil {
		notListed = failed[T](err)
	}
	for _, id := range ids {
		snapshot.Put(into, id, notListed)
	}
	for _, item := range items {
		snapshot.Put(into, idOf(item), snapshot.Have(item))
	}
}

func (r regionReader) listSubnets(ctx context.Context, by types.Filter) ([]snapshot.Resource, error) {
	input := &ec2.DescribeSubnetsInput{Filters: []types.Filter{by}, MaxResults: aws.Int32(largestPage)}
	return awsclient.AllPages(ctx, ec2.NewDescribeSubnetsPaginator(r.ec2, input), func(page *ec2.DescribeSubnetsOutput) []snapshot.Resource {
		return lists.Map(page.Subnets, func(s types.Subnet) snapshot.Resource {
			return snapshot.Resource{ARN: r.ec2ARN(s.OwnerId, "subnet", s.SubnetId), VPC: aws.ToString(s.VpcId), Zone: aws.ToString(s.AvailabilityZone), Tags: ec2Tags(s.Tags)}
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

// listImages leaves out those that were deregistered or are no longer shared.
// One such fails a call by ID, so the slower filter is then used.
func (r regionReader) listImages(ctx context.Context, ids []string) ([]snapshot.Image, error) {
	list := func(input *ec2.DescribeImagesInput) ([]types.Image, error) {
		input.IncludeDeprecated = aws.Bool(true)
		return awsclient.AllPages(ctx, ec2.NewDescribeImagesPaginator(r.ec2, input), func(page *ec2.DescribeImagesOutput) []types.Image { return page.Images })
	}
	images, err := list(&ec2.DescribeImagesInput{ImageIds: ids})
	if awsclient.HasCode(err, "InvalidAMIID.NotFound", "InvalidAMIID.Unavailable") {
		images, err = list(&ec2.DescribeImagesInput{Filters: []types.Filter{filter("image-id", ids...)}})
	}
	return lists.Map(images, func(i types.Image) snapshot.Image {
		return snapshot.Image{
			ID: aws.ToString(i.ImageId), Name: aws.ToString(i.Name), Owner: aws.ToString(i.OwnerId),
			OwnerAlias: aws.ToString(i.ImageOwnerAlias), Public: aws.ToBool(i.Public), Tags: ec2Tags(i.Tags),
		}
	}), err
}
