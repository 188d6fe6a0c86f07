package awstest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// UserData is in every launch template, and must reach no snapshot.
const UserData = "c2VjcmV0IGJvb3RzdHJhcCB0b2tlbg=="

func describeTemplateVersions(r *request) any {
	held := r.region().TemplateData
	ids := lists.Keys(held)
	if id := r.Params.Get("LaunchTemplateId"); id != "" {
		if !held[id].Found() {
			return refusal{http.StatusBadRequest, "InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID " + id + ", does not exist."}
		}
		ids = []string{id}
	}
	return r.describe("launchTemplateVersionSet", lists.Map(ids, func(id string) ec2Item {
		return ec2Item{id: id, render: func() xml { return join(field("launchTemplateId", id), templateDataXML(held[id].Value)) }}
	}))
}

func templateDataXML(data snapshot.TemplateData) xml {
	profile := field("name", data.Profile)
	if strings.HasPrefix(data.Profile, "arn:") {
		profile = field("arn", data.Profile)
	}
	groups := list("groupSet", "groupId", data.SecurityGroups, text)
	return element("launchTemplateData",
		field("imageId", data.Image), field("userData", UserData), element("iamInstanceProfile", profile), metadataXML(data.Metadata),
		element("networkInterfaceSet", element("item", groups, optional("associatePublicIpAddress", data.PublicIP))),
		list("blockDeviceMappingSet", "item", data.Disks, func(disk snapshot.Disk) xml {
			return join(field("deviceName", disk.Device), element("ebs", diskXML(disk), field("volumeSize", disk.SizeGiB)))
		}))
}

// describeVolumes gives every instance that has disks a pod's persistent volume too.
func describeVolumes(r *request) any {
	var items []ec2Item
	add := func(instance string, disk snapshot.Disk, fromLaunch bool) {
		id := fmt.Sprintf("vol-%017x", len(items))
		attachment := element("item", field("instanceId", instance), field("device", disk.Device), field("deleteOnTermination", fromLaunch))
		items = append(items, ec2Item{id: id, attachedTo: instance, render: func() xml {
			return join(field("volumeId", id), diskXML(disk), field("size", disk.SizeGiB), element("attachmentSet", attachment))
		}})
	}
	held := r.region().Volumes
	for _, instance := range lists.Keys(held) {
		for _, disk := range held[instance].Value {
			add(instance, disk, true)
		}
		add(instance, snapshot.Disk{Device: "/dev/xvdaa", Type: "st1", Encrypted: new(false), SizeGiB: 500}, false)
	}
	return r.describe("volumeSet", items)
}

func diskXML(disk snapshot.Disk) xml {
	return join(field("volumeType", disk.Type), optional("encrypted", disk.Encrypted), field("kmsKeyId", disk.KMSKey),
		field("iops", disk.IOPS), field("throughput", disk.Throughput))
}

func metadataXML(m snapshot.Metadata) xml {
	return element("metadataOptions", field("httpTokens", m.Tokens), field("httpEndpoint", m.Endpoint),
		field("instanceMetadataTags", m.Tags), field("httpPutResponseHopLimit", m.HopLimit))
}

func optional(name string, value *bool) xml {
	if value == nil {
		return ""
	}
	return field(name, *value)
}
