package awstest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	wording "github.com/karpaudit/karpaudit/internal/text"
)

func describeEndpoints(r *request) any {
	var items []ec2Item
	for _, vpc := range lists.Keys(r.region().Endpoints) {
		if !slices.Contains(r.numbered("Filter.1.Value"), vpc) {
			continue
		}
		for _, e := range r.region().Endpoints[vpc].Value {
			items = append(items, ec2Item{render: func() xml {
				return join(field("vpcEndpointId", e.ID), field("vpcId", vpc), field("state", "available"), field("privateDnsEnabled", true),
					field("serviceName", wording.JoinNonEmpty(".", "com.amazonaws", e.Region, e.Service)), field("policyDocument", e.Policy))
			}})
		}
	}
	items, next := page(r, items, "NextToken", "MaxResults")
	return join(list("vpcEndpointSet", "item", items, func(item ec2Item) xml { return item.render() }), field("nextToken", next))
}

func getMetadataDefaults(r *request) any {
	defaults := r.region().MetadataDefaults.Value
	enabled := map[bool]string{true: "enabled"}
	return element("accountLevel", field("httpTokensEnforced", enabled[defaults.TokensEnforced]), field("instanceMetadataTags", enabled[defaults.Tags]),
		field("managedBy", map[bool]string{true: "declarative-policy", false: "account"}[defaults.Declarative]))
}

func getDefaultKey(r *request) any {
	return field("kmsKeyId", cmp.Or(r.region().Encryption.DefaultKey.Value, snapshot.DefaultEBSKey))
}

func getEncryptionByDefault(r *request) any {
	return field("ebsEncryptionByDefault", r.region().Encryption.ByDefault.Value)
}

func describeSnapshots(r *request) any {
	id := r.Params.Get("SnapshotId.1")
	key := r.region().Encryption.SnapshotKeys[id]
	if !key.Found() {
		return refusal{http.StatusBadRequest, "InvalidSnapshot.NotFound", "The snapshot '" + id + "' does not exist."}
	}
	return element("snapshotSet", element("item", field("snapshotId", id), field("encrypted", true), field("kmsKeyId", key.Value)))
}

// failedLaunches are listed among the instances.
func (r *request) failedLaunches() []ec2Item {
	return lists.Map(r.region().Encryption.FailedLaunches.Value, func(launch snapshot.FailedLaunch) ec2Item {
		return ec2Item{id: launch.ID, state: "terminated", reason: launch.Reason, tags: launch.Tags, render: func() xml {
			return element("instancesSet", element("item", field("instanceId", launch.ID), field("launchTime", launch.LaunchedAt),
				element("instanceState", field("name", "terminated")), element("stateReason", field("code", launch.Reason)), ec2Tags(launch.Tags)))
		}}
	})
}

func encryptedDisksXML(image snapshot.Image) xml {
	return list("blockDeviceMapping", "item", lists.Keys(image.EncryptedSnapshots), func(device string) xml {
		return join(field("deviceName", device), element("ebs", field("encrypted", true), field("snapshotId", image.EncryptedSnapshots[device])))
	})
}
