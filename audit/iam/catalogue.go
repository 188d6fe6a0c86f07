package iam

import (
	"slices"
	"strings"
)

// supportedKeys is the condition keys that one action has on one type of resource, as listed in
// AWS's Service Authorization Reference.
type supportedKeys struct {
	// serviceKeys are lower case, without the service's prefix.
	serviceKeys []string
	// anyServiceKey is set where the list is not complete.
	anyServiceKey bool
	// requestTags is for aws:RequestTag and aws:TagKeys; serviceTags is for the
	// service's own spelling of aws:ResourceTag.
	requestTags, serviceTags bool
	// creates is set for a resource that the call itself makes.
	creates bool
}

// uncatalogued is for an action that is not listed, and so may have any key.
var uncatalogued = supportedKeys{anyServiceKey: true, requestTags: true, serviceTags: true}

func keyList(names string) []string { return strings.Fields(strings.ToLower(names)) }

// ec2KeysByType is what every catalogued action has on a type; newCatalogue adds the rest.
var ec2KeysByType = map[string]string{
	"instance": `AvailabilityZone AvailabilityZoneId CpuOptionsAmdSevSnp EbsOptimized InstanceBandwidthWeighting
		InstanceID InstanceProfile InstanceType PlacementGroup RootDeviceType Tenancy`,
	"volume": `AvailabilityZone AvailabilityZoneId Encrypted ParentSnapshot VolumeID VolumeIops VolumeSize
		VolumeThroughput VolumeType`,
	"network-interface": `AvailabilityZone ManagedResourceOperator NetworkInterfaceID Subnet Vpc`,
	"image":             `ImageID ImageType Owner Public RootDeviceType`,
	"snapshot":          `Owner ParentVolume SnapshotID SnapshotTime VolumeSize`,
	"subnet":            `AvailabilityZone AvailabilityZoneId SubnetID Vpc`,
	"security-group":    `SecurityGroupID Vpc`,
	"key-pair":          `KeyPairName KeyPairType`,
	"placement-group":   `PlacementGroupName PlacementGroupStrategy`,
}

// Keys that several actions add to a type's own.
const (
	operatorKey  = " ManagedResourceOperator"
	templateKeys = " LaunchTemplate IsLaunchTemplateResource"
	volumeKeys   = operatorKey + " VolumeInitializationRate"
	instanceKeys = operatorKey + ` InstanceAutoRecovery InstanceMarketType InstanceMetadataTags MetadataHttpEndpoint
		MetadataHttpPutResponseHopLimit MetadataHttpTokens ProductCode`
)

// keyForms holds, by lower-cased key, a pattern for every value that the key can have.
var keyForms = map[string]string{"ec2:instanceprofile": "arn:*:instance-profile/*"}

// catalogue is by lower-cased action, then by the type in the resource's ARN. The
// type of "*" is "".
var catalogue = newCatalogue()

func newCatalogue() map[string]map[string]supportedKeys {
	all := map[string]map[string]supportedKeys{}
	add := func(service, actions, resourceType string, c supportedKeys) {
		for _, name := range keyList(actions) {
			if all[service+":"+name] == nil {
				all[service+":"+name] = map[string]supportedKeys{}
			}
			all[service+":"+name][resourceType] = c
		}
	}
	ec2 := func(actions, resourceTypes string, c supportedKeys, moreKeys string) {
		for _, resourceType := range keyList(resourceTypes) {
			c.serviceKeys = keyList(ec2KeysByType[resourceType] + " " + moreKeys)
			add("ec2", actions, resourceType, c)
		}
	}
	existing := supportedKeys{serviceTags: true}
	created := supportedKeys{requestTags: true, creates: true}
	tagged := supportedKeys{requestTags: true, serviceTags: true}

	ec2("TerminateInstances", "instance", existing, instanceKeys)
	ec2("DeleteLaunchTemplate", "launch-template", existing, operatorKey)
	ec2("CreateLaunchTemplate", "launch-template", created, "")

	ec2("CreateFleet", "fleet instance", created, "")
	ec2("CreateFleet", "volume", created, "KmsKeyId")
	// The reference has no security groups here, but policies name them for both launch calls at once.
	ec2("CreateFleet", "capacity-reservation image placement-group security-group subnet", existing, "")
	// For a template that does not exist, AWS checks launch-template/* with the request's tags.
	ec2("CreateFleet", "launch-template", tagged, "")

	ec2("RunInstances", "instance", created, templateKeys+instanceKeys)
	ec2("RunInstances", "volume", created, templateKeys+volumeKeys)
	ec2("RunInstances", "network-interface", created, templateKeys+" AssociatePublicIpAddress AuthorizedService")
	ec2("RunInstances", "spot-instances-request", created, "")
	ec2("RunInstances", "image key-pair placement-group security-group snapshot subnet", existing, templateKeys)
	ec2("RunInstances", "launch-template", existing, templateKeys+operatorKey)
	ec2("RunInstances", "capacity-reservation", supportedKeys{}, templateKeys)

	ec2("CreateTags", "instance", tagged, instanceKeys)
	ec2("CreateTags", "volume", tagged, volumeKeys+" ParentVolume")
	ec2("CreateTags", "network-interface", tagged, "AuthorizedUser Permission")
	ec2("CreateTags", "launch-template", tagged, operatorKey)
	ec2("CreateTags", "snapshot", tagged, "Encrypted")
	ec2("CreateTags", "fleet image key-pair placement-group security-group spot-instances-request subnet", tagged, "")

	// For the VPC CNI's calls, list only resource types: enough to tell whether a Deny covers them all.
	ec2(`AssignIpv6Addresses AssignPrivateIpAddresses UnassignIpv6Addresses UnassignPrivateIpAddresses
		DeleteNetworkInterface`, "network-interface", uncatalogued, "")
	ec2("AttachNetworkInterface DetachNetworkInterface", "instance network-interface", uncatalogued, "")
	ec2("CreateNetworkInterface", "network-interface security-group subnet", uncatalogued, "")
	ec2("ModifyNetworkInterfaceAttribute", "instance network-interface security-group", uncatalogued, "")

	add("iam", "PassRole", "role", supportedKeys{serviceTags: true, serviceKeys: keyList("PassedToService AssociatedResourceArn")})
	add("iam", "CreateServiceLinkedRole", "role", supportedKeys{serviceKeys: keyList("AWSServiceName")})
	add("iam", "CreateInstanceProfile TagInstanceProfile", "instance-profile", supportedKeys{requestTags: true})
	add("iam", "GetInstanceProfile DeleteInstanceProfile AddRoleToInstanceProfile RemoveRoleFromInstanceProfile",
		"instance-profile", supportedKeys{})
	add("iam", "ListInstanceProfiles", "", supportedKeys{})

	add("iam", "AttachRolePolicy DetachRolePolicy", "role", supportedKeys{serviceTags: true, serviceKeys: keyList("PolicyARN PermissionsBoundary")})
	add("iam", `PutRolePolicy DeleteRolePolicy PutRolePermissionsBoundary DeleteRolePermissionsBoundary UpdateAssumeRolePolicy
		DeleteRole`, "role", supportedKeys{serviceTags: true, serviceKeys: keyList("PermissionsBoundary")})
	add("iam", "CreatePolicyVersion SetDefaultPolicyVersion", "policy", supportedKeys{})
	add("iam", "CreateAccessKey CreateLoginProfile UpdateLoginProfile", "user", existing)
	add("iam", "AttachUserPolicy", "user", supportedKeys{serviceTags: true, serviceKeys: keyList("PolicyARN PermissionsBoundary")})
	add("iam", "PutUserPolicy", "user", supportedKeys{serviceTags: true, serviceKeys: keyList("PermissionsBoundary")})
	add("iam", "AttachGroupPolicy", "group", supportedKeys{serviceKeys: keyList("PolicyARN")})
	add("iam", "PutGroupPolicy AddUserToGroup", "group", supportedKeys{})
	add("iam", "UpdateSAMLProvider", "saml-provider", supportedKeys{})
	add("iam", "UntagInstanceProfile", "instance-profile", supportedKeys{requestTags: true})

	add("sqs", "ReceiveMessage DeleteMessage SendMessage GetQueueUrl GetQueueAttributes", "", supportedKeys{})
	add("ssm", "GetParameter GetParameters", "parameter", existing)
	add("eks", "DescribeCluster", "cluster", supportedKeys{})
	add("eks-auth", "AssumeRoleForPodIdentity", "cluster", supportedKeys{})
	add("pricing", "GetProducts", "", supportedKeys{})
	add("kms", "CreateGrant GenerateDataKeyWithoutPlaintext", "key", uncatalogued)
	add("ecr", "GetAuthorizationToken", "", supportedKeys{})
	add("ecr", "BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer", "repository", existing)
	session := func(actions, keys string) {
		add("sts", actions, "role", supportedKeys{requestTags: true, serviceKeys: keyList(keys)})
	}
	session("AssumeRole TagSession", "RoleSessionName SourceIdentity TransitiveTagKeys")
	session("AssumeRoleWithWebIdentity", "RoleAuthorizedByIdp RoleSessionName SourceIdentity TransitiveTagKeys")
	return all
}

func keysSupported(a action, resource ARN) supportedKeys {
	if c, ok := catalogue[a.name][resource.Type()]; ok {
		return c
	}
	if strings.HasPrefix(a.name, "ec2:describe") && resource == (ARN{}) {
		return supportedKeys{}
	}
	return uncatalogued
}

func (c *supportedKeys) hasServiceKey(k *key) bool {
	return c.anyServiceKey || slices.Contains(c.serviceKeys, strings.TrimPrefix(k.lower, k.service+":"))
}
