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
	regional := reader.region(region)
	instances, err := regional.allInstances(ctx, ec2.DescribeInstancesInput{Filters: []types.Filter{filter("instance-id", instanceID)}})
	if err != nil {
		return InstanceStatus{}, inOneLine(err)
	}
	var status InstanceStatus
	if len(instances) > 0 {
		status.State = instances[0].State
	}
	if status.Gone = status.State == "" || status.State == "terminated"; status.Gone {
		return status, nil
	}
	attribute, err := regional.ec2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{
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
