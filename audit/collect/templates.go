package collect

import (
	"cmp"
	"context"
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
	templatesPerPage = 200
	// fewTemplates is how many are read one by one. More are picked from a listing of
	// all the region's, which takes a call for each page.
	fewTemplates = 20
)

// listTemplates returns the newest first.
func (r regionReader) listTemplates(ctx context.Context, by launcher) ([]snapshot.LaunchTemplate, error) {
	input := &ec2.DescribeLaunchTemplatesInput{
		Filters:    []types.Filter{filter("tag-key", karpenter.NodePoolTag, karpenter.ProvisionerTag, karpenter.NodeClassTag, karpenter.TemplateClusterTag)},
		MaxResults: aws.Int32(templatesPerPage),
	}
	if by == autoMode {
		input.Filters, input.IncludeManagedResources = []types.Filter{filter("tag-key", karpenter.AutoModePoolTag)}, by.includeManaged()
	}
	listed, err := awsclient.AllPages(ctx, ec2.NewDescribeLaunchTemplatesPaginator(r.ec2, input),
		func(page *ec2.DescribeLaunchTemplatesOutput) []types.LaunchTemplate { return page.LaunchTemplates })
	listed = lists.Filter(listed, func(t types.LaunchTemplate) bool { return launcherOf(t.Operator) == by })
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

// readTemplateData reads the latest version of each template, which is the one that
// Karpenter launches.
func (r regionReader) readTemplateData(ctx context.Context, ids []string) func(*snapshot.Region) {
	if len(ids) > fewTemplates {
		all, err := r.allTemplateData.Get(struct{}{}, func() (map[string]snapshot.TemplateData, error) { return r.listTemplateData(ctx, nil) })
		return func(region *snapshot.Region) { putByID(&region.TemplateData, ids, all, err) }
	}
	records, _ := parallel.Map(ids, func(id string) (func(*snapshot.Region), error) {
		one, err := r.listTemplateData(ctx, &id)
		return func(region *snapshot.Region) { putByID(&region.TemplateData, []string{id}, one, err) }, nil
	})
	return func(region *snapshot.Region) {
		for _, record := range records {
			record(region)
		}
	}
}

// listTemplateData reads one template or, if id is nil, every one.
func (r regionReader) listTemplateData(ctx context.Context, id *string) (map[string]snapshot.TemplateData, error) {
	input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: id, Versions: []string{"$Latest"}}
	if id == nil {
		input.MaxResults, input.IncludeManagedResources = aws.Int32(templatesPerPage), new(true)
	}
	versions, err := awsclient.AllPages(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(r.ec2, input),
		func(page *ec2.DescribeLaunchTemplateVersionsOutput) []types.LaunchTemplateVersion {
			return page.LaunchTemplateVersions
		})
	byID := map[string]snapshot.TemplateData{}
	for _, version := range versions {
		if version.LaunchTemplateData != nil {
			byID[aws.ToString(version.LaunchTemplateId)] = templateDataOf(version.LaunchTemplateData)
		}
	}
	return byID, err
}

func templateDataOf(in *types.ResponseLaunchTemplateData) snapshot.TemplateData {
	out := snapshot.TemplateData{Image: aws.ToString(in.ImageId), SecurityGroups: in.SecurityGroupIds}
	if profile := in.IamInstanceProfile; profile != nil {
		out.Profile = cmp.Or(aws.ToString(profile.Arn), aws.ToString(profile.Name))
	}
	if m := in.MetadataOptions; m != nil {
		out.Metadata = snapshot.Metadata{
			Endpoint: string(m.HttpEndpoint), Tokens: string(m.HttpTokens), Tags: string(m.InstanceMetadataTags), HopLimit: number(m.HttpPutResponseHopLimit),
		}
	}
	for _, networkInterface := range in.NetworkInterfaces {
		out.SecurityGroups = append(out.SecurityGroups, networkInterface.Groups...)
		out.PublicIP = cmp.Or(out.PublicIP, networkInterface.AssociatePublicIpAddress)
	}
	out.SecurityGroups = lists.Names(out.SecurityGroups)
	for _, mapping := range in.BlockDeviceMappings {
		if ebs := mapping.Ebs; ebs != nil {
			out.Disks = append(out.Disks, snapshot.Disk{
				Device: aws.ToString(mapping.DeviceName), Type: string(ebs.VolumeType), Encrypted: ebs.Encrypted, KMSKey: aws.ToString(ebs.KmsKeyId),
				SizeGiB: number(ebs.VolumeSize), IOPS: number(ebs.Iops), Throughput: number(ebs.Throughput),
			})
		}
	}
	return out
}
