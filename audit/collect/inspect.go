package collect

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
)

// InstanceStatus is what can hold an instance whatever IAM says.
type InstanceStatus struct {
	// State is EC2's name for it, and empty if EC2 no longer knows the instance.
	State string
	// Gone says that the instance is terminated or no longer known.
	Gone bool
	// Protected is its termination protection, Unread without the right to read it.
	Protected snapshot.Lookup[bool]
}

// Inspect reads an instance's present state.
func (c *Collector) Inspect(ctx context.Context, account, region, instanceID string) (InstanceStatus, error) {
	reader, err := c.reader(ctx, account)
	if err != nil {
		return InstanceStatus{}, inOneLine(err)
	}
	client := reader.region(region).ec2
	input := &ec2.DescribeInstancesInput{Filters: []types.Filter{filter("instance-id", instanceID)}}
	reservations, err := awsclient.AllPages(ctx, ec2.NewDescribeInstancesPaginator(client, input),
		func(page *ec2.DescribeInstancesOutput) []types.Reservation { return page.Reservations })
	if err != nil {
		return InstanceStatus{}, inOneLine(err)
	}
	var status InstanceStatus
	if len(reservations) > 0 && len(reservations[0].Instances) > 0 {
		status.State = instanceOf(&reservations[0].Instances[0], interner{}).State
	}
	if status.Gone = status.State == "" || status.State == "terminated"; status.Gone {
		return status, nil
	}
	attribute, err := client.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{
		InstanceId: &instanceID, Attribute: types.InstanceAttributeNameDisableApiTermination,
	})
	if err == nil && attribute.DisableApiTermination != nil {
		status.Protected = snapshot.Have(aws.ToBool(attribute.DisableApiTermination.Value))
	}
	return status, nil
}

func inOneLine(err error) error {
	return errors.New(awsclient.FailedAction(err) + ": " + awsclient.Describe(err))
}
