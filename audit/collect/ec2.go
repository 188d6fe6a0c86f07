package collect

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// idsPerCall stays under EC2's limit on the values in a call's filters.
const idsPerCall = 190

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

func number(n *int32) int { return int(aws.ToInt32(n)) }

// putByID records an outcome for each ID that one call asked for.
func putByID[T any](into *map[string]snapshot.Lookup[T], ids []string, found map[string]T, err error) {
	notListed := snapshot.Missing[T]()
	if err != nil {
		notListed = failed[T](err)
	}
	for _, id := range ids {
		if item, listed := found[id]; listed {
			snapshot.Put(into, id, snapshot.Have(item))
		} else {
			snapshot.Put(into, id, notListed)
		}
	}
}

func indexBy[T any](items []T, idOf func(T) string) map[string]T {
	byID := make(map[string]T, len(items))
	for _, item := range items {
		byID[idOf(item)] = item
	}
	return byID
}
