package awstest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// DisabledRegion is listed as one that no account has opted in to.
const DisabledRegion = "af-south-1"

var ec2Handlers = map[string]handler{
	"DescribeRegions": func(r *request) any {
		regions := lists.Keys(r.caller.Regions)
		if r.Params.Get("AllRegions") == "true" {
			regions = append(regions, DisabledRegion)
		}
		return list("regionInfo", "item", regions, func(name string) xml {
			status := "opt-in-not-required"
			if name == DisabledRegion {
				status = "not-opted-in"
			}
			return join(field("regionName", name), field("optInStatus", status))
		})
	},
	"DescribeInstances": func(r *request) any {
		instances := slices.Concat(r.region().Nodes.Value, r.region().NodeGroups.Value, ifIncluded(r, r.region().AutoMode.Nodes))
		return r.describe("reservationSet", slices.Concat(r.failedLaunches(), lists.Map(instances, func(in snapshot.Instance) ec2Item {
			return ec2Item{id: in.ID, state: in.State, tags: in.Tags, render: func() xml {
				return element("instancesSet", element("item", instanceXML(in)))
			}}
		})))
	},
	"DescribeSnapshots":           describeSnapshots,
	"DescribeVpcEndpoints":        describeEndpoints,
	"GetEbsDefaultKmsKeyId":       getDefaultKey,
	"GetEbsEncryptionByDefault":   getEncryptionByDefault,
	"GetInstanceMetadataDefaults": getMetadataDefaults,
	"DescribeInstanceAttribute": func(r *request) any {
		return element("disableApiTermination", field("value", slices.Contains(r.Protected, r.Params.Get("InstanceId"))))
	},
	"DescribeLaunchTemplates": func(r *request) any {
		templates := slices.Concat(r.region().LaunchTemplates.Value, ifIncluded(r, r.region().AutoMode.LaunchTemplates))
		return r.describe("launchTemplates", lists.Map(templates, func(t snapshot.LaunchTemplate) ec2Item {
			creator := r.arn("iam", "user/someone")
			if t.Creator != "" {
				creator = r.arn("sts", "assumed-role/"+t.Creator+"/session")
			}
			return resourceItem(t.Resource, "launchTemplateId", field("launchTemplateName", t.Name), field("createdBy", creator), field("createTime", t.CreatedAt), operatorXML(t.Tags))
		}))
	},
	"DescribeLaunchTemplateVersions": describeTemplateVersions,
	"DescribeVolumes":                describeVolumes,
	"DescribeSubnets":                func(r *request) any { return r.describe("subnetSet", networkItems(r.region().Subnets, "subnetId")) },
	"DescribeSecurityGroups": func(r *request) any {
		return r.describe("securityGroupInfo", networkItems(r.region().SecurityGroups, "groupId"))
	},
	"DescribeImages": func(r *request) any {
		for _, id := range r.numbered("ImageId") {
			if !r.region().Images[id].Found() {
				return refusal{http.StatusBadRequest, "InvalidAMIID.NotFound", "The image id '[" + id + "]' does not exist"}
			}
		}
		return r.describe("imagesSet", lists.Map(values(r.region().Images), func(image snapshot.Image) ec2Item {
			return ec2Item{id: image.ID, tags: image.Tags, render: func() xml {
				return join(field("imageId", image.ID), field("name", image.Name), field("architecture", image.Architecture), field("imageOwnerId", image.Owner),
					field("imageOwnerAlias", image.OwnerAlias), field("isPublic", image.Public), ec2Tags(image.Tags), encryptedDisksXML(image))
			}}
		}))
	},
}

// ec2Item is what filters can see of a resource.
type ec2Item struct {
	id, state, reason, attachedTo string
	tags                          snapshot.Tags
	render                        func() xml
}

func resourceItem(resource snapshot.Resource, idField string, more ...xml) ec2Item {
	arn, _ := iam.ParseARN(resource.ARN)
	return ec2Item{id: arn.Name(), tags: resource.Tags, render: func() xml {
		return join(field(idField, arn.Name()), field("ownerId", arn.Account), field("vpcId", resource.VPC),
			field("availabilityZone", resource.Zone), ec2Tags(resource.Tags), join(more...))
	}}
}

func networkItems(network snapshot.Network, idField string) []ec2Item {
	return lists.Map(slices.Concat(values(network.ByID), network.Discoverable.Value), func(resource snapshot.Resource) ec2Item {
		return resourceItem(resource, idField, field("mapPublicIpOnLaunch", resource.MapsPublicIP))
	})
}

func (r *request) describe(set string, all []ec2Item) xml {
	filters := map[string][]string{}
	for n := 1; r.Params.Has("Filter." + strconv.Itoa(n) + ".Name"); n++ {
		prefix := "Filter." + strconv.Itoa(n)
		filters[r.Params.Get(prefix+".Name")] = r.numbered(prefix + ".Value")
	}
	if ids := r.numbered("ImageId"); len(ids) > 0 {
		filters["image-id"] = ids
	}
	if r.ExactIDs && slices.ContainsFunc(filters["instance-id"], func(id string) bool { return strings.Contains(id, "*") }) {
		return element(set)
	}
	var items []ec2Item
	seen := map[string]bool{}
	for _, item := range all {
		if !seen[item.id] && item.passes(filters) {
			seen[item.id] = true
			items = append(items, item)
		}
	}
	items, next := page(r, items, "NextToken", "MaxResults")
	return join(list(set, "item", items, func(item ec2Item) xml { return item.render() }), field("nextToken", next))
}

func (item ec2Item) passes(filters map[string][]string) bool {
	for name, patterns := range filters {
		var values []string
		switch {
		case name == "tag-key":
			values = lists.Keys(item.tags)
		case name == "state-reason-code":
			values = []string{item.reason}
		case name == "instance-state-name":
			values = []string{item.state}
		case name == "attachment.instance-id":
			values = []string{item.attachedTo}
		case strings.HasSuffix(name, "-id"):
			values = []string{item.id}
		}
		if !slices.ContainsFunc(patterns, func(pattern string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return iam.Match(pattern, value) })
		}) {
			return false
		}
	}
	return true
}

func ec2Tags(tags snapshot.Tags) xml {
	return list("tagSet", "item", lists.Keys(tags), func(key string) xml { return join(field("key", key), field("value", tags[key])) })
}

// ifIncluded hides the resources that AWS manages, unless the request asks for them.
func ifIncluded[T any](r *request, managed snapshot.Lookup[[]T]) []T {
	if r.Params.Get("IncludeManagedResources") != "true" {
		return nil
	}
	return managed.Value
}

// operatorXML shows a resource with a tag of Auto Mode's as managed by AWS.
func operatorXML(tags snapshot.Tags) xml {
	return element("operator", field("managed", tags["eks:kubernetes-node-pool-name"] != ""))
}

func instanceXML(in snapshot.Instance) xml {
	var lifecycle, publicIP string
	if in.PublicIP {
		publicIP = "203.0.113.1"
	}
	if in.Spot {
		lifecycle = "spot"
	}
	groups := list("groupSet", "item", in.SecurityGroups, func(id string) xml { return field("groupId", id) })
	networkInterface := join(field("subnetId", "subnet-of-the-interface"), field("privateDnsName", "interface.internal"), groups,
		list("privateIpAddressesSet", "item", make([]int, 12), func(int) xml {
			return join(field("privateIpAddress", "10.0.0.1"), field("privateDnsName", in.PrivateDNSName), field("primary", false))
		}))
	return join(
		field("instanceId", in.ID), field("imageId", in.Image), field("architecture", in.Architecture), element("instanceState", field("name", in.State)),
		field("privateDnsName", in.PrivateDNSName), field("instanceType", in.Type), field("launchTime", in.LaunchedAt),
		element("placement", field("availabilityZone", in.Zone), field("groupName", in.PlacementGroup), field("tenancy", in.Tenancy)),
		field("subnetId", in.Subnet), field("ipAddress", publicIP), groups, element("networkInterfaceSet", element("item", networkInterface)), ec2Tags(in.Tags),
		element("iamInstanceProfile", field("arn", in.Profile)), field("instanceLifecycle", lifecycle), field("capacityReservationId", in.CapacityReservation),
		metadataXML(in.Metadata),
		field("platform", map[bool]string{true: "windows"}[in.Windows]),
		operatorXML(in.Tags))
}
