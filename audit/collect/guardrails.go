package collect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	organizationtypes "github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
)

// tagPolicy is read with the account's own credentials, which any member may do.
func (a *accountReader) tagPolicy(ctx context.Context) snapshot.Lookup[string] {
	input := &organizations.DescribeEffectivePolicyInput{PolicyType: organizationtypes.EffectivePolicyTypeTagPolicy}
	out, err := organizations.NewFromConfig(a.cfg).DescribeEffectivePolicy(ctx, input)
	if err != nil {
		return failed[string](err)
	}
	if out.EffectivePolicy == nil {
		return snapshot.Missing[string]()
	}
	return snapshot.Have(aws.ToString(out.EffectivePolicy.PolicyContent))
}

// endpointService captures the region, which a global service lacks, and the service.
var endpointService = regexp.MustCompile(`^(?:\w+\.)?(?:com|eu)\.amazonaws\.(?:([a-z]+(?:-[a-z]+)+-\d+)\.)?(.+)$`)

// listEndpoints returns the endpoints that calls from a VPC go through, by service.
func (r regionReader) listEndpoints(ctx context.Context, vpc string) ([]snapshot.VPCEndpoint, error) {
	input := &ec2.DescribeVpcEndpointsInput{Filters: []types.Filter{filter("vpc-id", vpc)}, MaxResults: aws.Int32(largestPage)}
	listed, err := awsclient.AllPages(ctx, ec2.NewDescribeVpcEndpointsPaginator(r.ec2, input),
		func(page *ec2.DescribeVpcEndpointsOutput) []types.VpcEndpoint { return page.VpcEndpoints })
	var endpoints []snapshot.VPCEndpoint
	for _, e := range listed {
		name := endpointService.FindStringSubmatch(aws.ToString(e.ServiceName))
		// EC2 spells the state in lower case, and its API model does not.
		if name != nil && aws.ToBool(e.PrivateDnsEnabled) && strings.EqualFold(string(e.State), string(types.StateAvailable)) {
			endpoints = append(endpoints, snapshot.VPCEndpoint{
				ID: aws.ToString(e.VpcEndpointId), Region: name[1], Service: name[2], Policy: aws.ToString(e.PolicyDocument),
			})
		}
	}
	slices.SortFunc(endpoints, func(a, b snapshot.VPCEndpoint) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.ID, b.ID))
	})
	return endpoints, err
}

func (r regionReader) metadataDefaults(ctx context.Context) snapshot.Lookup[snapshot.MetadataDefaults] {
	out, err := r.ec2.GetInstanceMetadataDefaults(ctx, &ec2.GetInstanceMetadataDefaultsInput{})
	if err != nil {
		return failed[snapshot.MetadataDefaults](err)
	}
	level := cmp.Or(out.AccountLevel, new(types.InstanceMetadataDefaultsResponse))
	return snapshot.Have(snapshot.MetadataDefaults{
		TokensEnforced: level.HttpTokensEnforced == types.HttpTokensEnforcedStateEnabled,
		Tags:           level.InstanceMetadataTags == types.InstanceMetadataTagsStateEnabled,
		Declarative:    level.ManagedBy == types.ManagedByDeclarativePolicy,
	})
}
