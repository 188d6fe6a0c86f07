package collect

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// readerCredentials assumes the reader role of another account. STS refuses that in a
// region which the account has not enabled, so if the home region is an optional one,
// a failure there is followed by a try in a region that every account has.
func (c *Collector) readerCredentials(account string) aws.CredentialsProviderFunc {
	partition := c.caller.Partition
	role := iam.ARN{Partition: partition, Service: "iam", Account: account, Resource: "role/" + cmp.Or(c.opts.AssumeRole, DefaultRole)}
	assume := func(ctx context.Context, region string) (aws.Credentials, error) {
		return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(inRegion(c.own, region)), role.String(), func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = "karpaudit"
			if c.opts.ExternalID != "" {
				o.ExternalID = &c.opts.ExternalID
			}
		}).Retrieve(ctx)
	}
	return func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := assume(ctx, c.own.Region)
		if certain := alwaysEnabled[partition]; err != nil && certain != nil && !slices.Contains(certain, c.own.Region) {
			return assume(ctx, iam.EndpointRegion(partition))
		}
		return credentials, err
	}
}
