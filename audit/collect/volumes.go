package collect

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
)

// listDisks returns, by instance, the volumes that came with its launch.
func (r regionReader) listDisks(ctx context.Context, instances []string) (map[string][]snapshot.Disk, error) {
	input := &ec2.DescribeVolumesInput{Filters: []types.Filter{filter("attachment.instance-id", instances...)}, MaxResults: aws.Int32(500)}
	input.IncludeManagedResources = new(true) // those of Auto Mode's nodes
	volumes, err := awsclient.AllPages(ctx, ec2.NewDescribeVolumesPaginator(r.ec2, input), func(page *ec2.DescribeVolumesOutput) []types.Volume { return page.Volumes })
	if err != nil {
		return nil, err
	}
	disks := map[string][]snapshot.Disk{}
	for _, v := range volumes {
		for _, attachment := range v.Attachments {
			if id := aws.ToString(attachment.InstanceId); !attachedLater(ec2Tags(v.Tags), attachment) {
				disks[id] = append(disks[id], snapshot.Disk{
					Device: aws.ToString(attachment.Device), Type: string(v.VolumeType), Encrypted: v.Encrypted, KMSKey: aws.ToString(v.KmsKeyId),
					SizeGiB: number(v.Size), IOPS: number(v.Iops), Throughput: number(v.Throughput),
				})
			}
		}
	}
	for _, ofInstance := range disks {
		slices.SortFunc(ofInstance, func(a, b snapshot.Disk) int { return cmp.Compare(a.Device, b.Device) })
	}
	return disks, nil
}

// attachedLater tells a pod's persistent volume: it outlives the node, and lacks the
// tags of a launch.
func attachedLater(tags snapshot.Tags, attachment types.VolumeAttachment) bool {
	outlivesNode := attachment.DeleteOnTermination != nil && !*attachment.DeleteOnTermination
	return outlivesNode && !karpenter.IsNode(tags)
}
