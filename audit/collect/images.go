package collect

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
)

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
			ID: aws.ToString(i.ImageId), Name: aws.ToString(i.Name), Architecture: string(i.Architecture), Owner: aws.ToString(i.OwnerId),
			OwnerAlias: aws.ToString(i.ImageOwnerAlias), Public: aws.ToBool(i.Public), Tags: ec2Tags(i.Tags), EncryptedSnapshots: encryptedSnapshots(i),
		}
	}), err
}
