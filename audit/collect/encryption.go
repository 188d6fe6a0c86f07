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
)

func (r regionReader) fetchEncryption(ctx context.Context, query snapshot.Query) func(*snapshot.Encryption) {
	switch name := query.Name; query.Kind {
	case snapshot.DefaultKeyQuery:
		key := r.defaultKey(ctx)
		return func(e *snapshot.Encryption) { e.DefaultKey = key }
	case snapshot.EncryptionByDefaultQuery:
		on := r.encryptsByDefault(ctx)
		return func(e *snapshot.Encryption) { e.ByDefault = on }
	case snapshot.SnapshotKeyQuery:
		key := r.snapshotKey(ctx, name)
		return func(e *snapshot.Encryption) { snapshot.Put(&e.SnapshotKeys, name, key) }
	case snapshot.InstancesQuery:
		launches := listing(r.listFailedLaunches(ctx))
		return func(e *snapshot.Encryption) { e.FailedLaunches = launches }
	case snapshot.KeyQuery:
		if snapshot.IsAlias(name) {
			_, target := r.describeKey(ctx, name)
			return func(e *snapshot.Encryption) { snapshot.Put(&e.AliasTargets, name, target) }
		}
		key := r.key(ctx, name)
		return func(e *snapshot.Encryption) { snapshot.Put(&e.Keys, name, key) }
	case snapshot.KeyGrantsQuery:
		grants := listing(r.listGrants(ctx, name, query.Grantee))
		return func(e *snapshot.Encryption) { e.PutGrants(name, query.Grantee, grants) }
	}
	panic(unknownQuery(query.Kind))
}

func (r regionReader) defaultKey(ctx context.Context) snapshot.Lookup[string] {
	out, err := r.ec2.GetEbsDefaultKmsKeyId(ctx, &ec2.GetEbsDefaultKmsKeyIdInput{})
	if err != nil {
		return failed[string](err)
	}
	return snapshot.Have(cmp.Or(aws.ToString(out.KmsKeyId), snapshot.DefaultEBSKey))
}

func (r regionReader) encryptsByDefault(ctx context.Context) snapshot.Lookup[bool] {
	out, err := r.ec2.GetEbsEncryptionByDefault(ctx, &ec2.GetEbsEncryptionByDefaultInput{})
	if err != nil {
		return failed[bool](err)
	}
	return snapshot.Have(aws.ToBool(out.EbsEncryptionByDefault))
}

// snapshotKey is Absent for the snapshot of an image that is shared without it.
func (r regionReader) snapshotKey(ctx context.Context, id string) snapshot.Lookup[string] {
	out, err := r.ec2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{SnapshotIds: []string{id}})
	if err != nil {
		return failed[string](err)
	}
	if len(out.Snapshots) == 0 || out.Snapshots[0].KmsKeyId == nil {
		return snapshot.Missing[string]()
	}
	return snapshot.Have(*out.Snapshots[0].KmsKeyId)
}

// listFailedLaunches returns the newest first.
func (r regionReader) listFailedLaunches(ctx context.Context) ([]snapshot.FailedLaunch, error) {
	input := ec2.DescribeInstancesInput{MaxResults: aws.Int32(largestPage), IncludeManagedResources: new(true), Filters: []types.Filter{
		filter("tag-key", karpenter.NodePoolTag, karpenter.ProvisionerTag, karpenter.AutoModePoolTag),
		filter("instance-state-name", "shutting-down", "terminated"),
		filter("state-reason-code", snapshot.InvalidKeyReason, snapshot.InternalErrorReason),
	}}
	ended, err := r.allInstances(ctx, input)
	var launches []snapshot.FailedLaunch
	for _, in := range ended {
		if in.stateReason != "" {
			launches = append(launches, snapshot.FailedLaunch{ID: in.ID, LaunchedAt: in.LaunchedAt, Reason: in.stateReason, Tags: in.Tags})
		}
	}
	slices.SortFunc(launches, func(a, b snapshot.FailedLaunch) int {
		return cmp.Or(b.LaunchedAt.Compare(a.LaunchedAt), cmp.Compare(a.ID, b.ID))
	})
	return launches, err
}

// encryptedSnapshots returns the IDs of an image's encrypted snapshots, by device.
func encryptedSnapshots(image types.Image) (byDevice map[string]string) {
	for _, mapping := range image.BlockDeviceMappings {
		if ebs := mapping.Ebs; ebs != nil && aws.ToBool(ebs.Encrypted) && ebs.SnapshotId != nil {
			snapshot.Put(&byDevice, aws.ToString(mapping.DeviceName), *ebs.SnapshotId)
		}
	}
	return byDevice
}
