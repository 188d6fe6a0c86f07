package input

import (
	"cmp"
	"strconv"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Cluster is the Karpenter install being judged.
type Cluster struct {
	// Name is the one in Karpenter's tags. It is empty for nodes whose tags name no cluster.
	Name   string `json:"name"`
	Region string `json:"region"`
	// ARN is what the cluster's ARN is, or would be, on EKS.
	ARN        string     `json:"arn"`
	EKS        EKS        `json:"eks"`
	Controller Controller `json:"controller"`
	// Host is the cluster in which the controller's pod runs: this one, or a hub.
	Host Host `json:"host"`
	// Pod is left out unless Kubernetes or a manifest shows the controller.
	Pod         *Pod        `json:"pod,omitzero"`
	NodeClasses []NodeClass `json:"node_classes"`
	// MissingClasses holds, by pool, the class that it names and that does not exist.
	MissingClasses map[string]string `json:"missing_classes"`
	// GrantedQueue is the name of the only queue that the controller's policies name, if its
	// settings were read. They may name another, or none.
	GrantedQueue string `json:"granted_queue"`
	// NameConflicts are controllers that work under a cluster name which is not their own.
	NameConflicts []NameConflict `json:"name_conflicts"`
	// LacksName says that the controller's Deployment sets no cluster name. OtherRegion is
	// the region that it sets, if that is not the cluster's.
	LacksName   bool   `json:"lacks_name"`
	OtherRegion string `json:"other_region"`
	// Features holds on for each optional feature that some class or pool uses, off if
	// none does, and otherwise unknown.
	Features Features `json:"features"`
	// PassedRoles holds the ARNs of the node roles that the next launches use.
	PassedRoles []string `json:"passed_roles"`
	// CNIRoleByTrust says that only its trust policy speaks for input.cni_role.
	CNIRoleByTrust bool `json:"cni_role_by_trust"`
	// Unread names the fields here that could not be read in full; it may also
	// hold node_roles and cni_role.
	Unread    []gap.Part `json:"unread"`
	NodeCount int        `json:"node_count"`
	Nodes     []Node     `json:"nodes"`
	// NodeGroups holds one instance of each managed node group.
	NodeGroups      []Resource `json:"node_groups"`
	LaunchTemplates []Resource `json:"launch_templates"`
	// Profiles are the instance profiles that Karpenter made.
	Profiles []Profile `json:"profiles"`
	// DoubtfulProfiles are those of a node class that either cannot launch or was deleted.
	DoubtfulProfiles []DoubtfulProfile `json:"doubtful_profiles"`
	Subnets          []Resource        `json:"subnets"`
	SecurityGroups   []Resource        `json:"security_groups"`
	Images           []Image           `json:"images"`
	// Queue is left out if nothing points to an interruption queue.
	Queue *Queue `json:"queue,omitzero"`
	// CloudTrail is found if the controller's recent calls were read.
	CloudTrail State `json:"cloudtrail"`
	// RefusalsCutShort says that CloudTrail's last half hour held more calls than a scan reads.
	RefusalsCutShort bool             `json:"refusals_cut_short"`
	MetadataDefaults MetadataDefaults `json:"metadata_defaults"`
	// Keys are the customer managed KMS keys of its classes' disks.
	Keys []Key `json:"keys"`
	// KeysChecked is false if the scanner was denied a read that could show more of them.
	KeysChecked bool `json:"keys_checked"`
	// UsesAWSKey says that a disk is under aws/ebs, the key that AWS manages.
	UsesAWSKey bool `json:"uses_aws_key"`
	// FailedLaunches are instances that a key may have ended, with no success since.
	FailedLaunches []FailedLaunch `json:"failed_launches"`
	// Refusals are calls that AWS was seen to deny to the controller.
	Refusals []Refusal `json:"refusals"`
}

// EKS is the control plane's configuration.
type EKS struct {
	State  State  `json:"state"`
	Issuer string `json:"issuer"`
	// Version is that of Kubernetes, or empty if it is not known.
	Version            string `json:"version"`
	IPFamily           string `json:"ip_family"`
	AuthenticationMode string `json:"authentication_mode"`
	AutoMode           bool   `json:"auto_mode"`
	CNIAddon           State  `json:"cni_addon"`
	// CNIVersion is the add-on's, such as v1.22.1-eksbuild.2, or empty.
	CNIVersion string `json:"cni_version"`
	// CNISubnetDiscovery is true unless the add-on's configuration turns it off.
	CNISubnetDiscovery bool `json:"cni_subnet_discovery"`
	// AccessEntries holds each node role's entry, by the role's ARN.
	AccessEntries map[string]AccessEntry `json:"access_entries"`
	// AWSAuth holds each node role's row in the aws-auth ConfigMap, by the role's ARN.
	AWSAuth map[string]AWSAuthRow `json:"aws_auth"`
}

// Host is the cluster in which the controller's pod runs.
type Host struct {
	// EKS is absent if the host is not on EKS, or is not among those scanned.
	EKS    State  `json:"eks"`
	Name   string `json:"name"`
	Issuer string `json:"issuer"`
	// PodIdentityAgent is the state of its add-on. It is unread unless the controller
	// has an association, and its role was never used.
	PodIdentityAgent State `json:"pod_identity_agent"`
}

// NameConflict is a controller that works under another cluster's name.
type NameConflict struct {
	// Role is the controller's, Host the cluster that it runs in, and Name the
	// cluster name that it was given.
	Role string `json:"role"`
	Host string `json:"host"`
	Name string `json:"name"`
	// OtherRole is the controller of the cluster that has that name, or empty.
	OtherRole string `json:"other_role"`
	// ByPolicyAlone says that only its policy shows the name.
	ByPolicyAlone bool `json:"by_policy_alone"`
}

// AccessEntry is an EKS access entry.
type AccessEntry struct {
	State State  `json:"state"`
	Type  string `json:"type"`
	// Policies names the access policies that it has for the whole cluster. They are read
	// only for EKS Auto Mode, and PoliciesRead says whether they were.
	Policies     []string `json:"policies"`
	PoliciesRead bool     `json:"policies_read"`
}

// Controller is the outcome of the search for the controller's role.
type Controller struct {
	State   State  `json:"state"`
	Role    string `json:"role"`
	FoundBy string `json:"found_by"`
}

// Profile is an instance profile that Karpenter made.
type Profile struct {
	Resource
	Role      string    `json:"role"`
	CreatedAt time.Time `json:"created_at"`
	// InUse says that one of the account's nodes runs with it.
	InUse bool `json:"in_use"`
	// Skipped says that its tags were not asked for: of over a hundred profiles, a sample is read.
	Skipped bool `json:"skipped"`
}

// DoubtfulProfile holds no role, or one that nothing else ties to the cluster.
type DoubtfulProfile struct {
	ARN   string `json:"arn"`
	Class string `json:"class"`
	Role  string `json:"role"`
}

// Image is an AMI that nodes run.
type Image struct {
	Resource
	Name string `json:"name"`
}

func (v *View) cluster(c *install.Install) Cluster {
	cluster := Cluster{
		Name:             c.NameSetting,
		Region:           c.Region,
		ARN:              v.clusterARN(c.Region, c.NameSetting),
		EKS:              describeEKS(c),
		Controller:       Controller{State: stateOf(c.Controller.State), Role: c.Controller.Value, FoundBy: string(c.Controller.Source)},
		Host:             describeHost(c),
		Pod:              describePod(c.Pod),
		NodeClasses:      v.nodeClasses(c),
		MissingClasses:   c.MissingClasses,
		GrantedQueue:     c.GrantedQueue,
		NameConflicts:    lists.Map(c.NameConflicts, func(conflict install.NameConflict) NameConflict { return NameConflict(conflict) }),
		LacksName:        c.LacksName,
		OtherRegion:      c.OtherRegion,
		Features:         clusterFeatures(c),
		PassedRoles:      c.PassedRoles,
		CNIRoleByTrust:   c.CNIRole.Source == install.FromIRSA,
		Unread:           c.Unread(),
		NodeCount:        len(c.Nodes.Value),
		LaunchTemplates:  describeResources(lists.Map(c.LaunchTemplates.Value, func(t snapshot.LaunchTemplate) snapshot.Resource { return t.Resource }), c.Region),
		Profiles:         v.profiles(c),
		DoubtfulProfiles: lists.Map(c.DoubtfulProfiles, func(p install.DoubtfulProfile) DoubtfulProfile { return DoubtfulProfile(p) }),
		Subnets:          describeResources(c.Subnets.Value, c.Region),
		SecurityGroups:   describeResources(c.SecurityGroups.Value, c.Region),
		Queue:            v.queue(c),
		CloudTrail:       stateOf(c.CloudTrail),
		RefusalsCutShort: c.CloudTrailCutShort,
		MetadataDefaults: describeMetadataDefaults(c),
		Keys:             lists.Map(c.Keys.Value, describeKey),
		UsesAWSKey:       c.UsesAWSManagedKey,
		KeysChecked:      c.Keys.State != snapshot.Skipped,
		FailedLaunches:   lists.Map(c.FailedLaunches, describeFailedLaunch),
		Refusals:         lists.Map(c.Refusals, describeRefusal),
	}
	for i := range c.NodeGroups {
		cluster.NodeGroups = append(cluster.NodeGroups, v.Instance(c, &c.NodeGroups[i]))
	}
	for _, image := range c.Images.Value {
		cluster.Images = append(cluster.Images, v.image(c, image))
	}
	return cluster
}

func describeHost(c *install.Install) Host {
	host := Host{EKS: stateOf(snapshot.Absent), PodIdentityAgent: stateOf(c.PodIdentityAgent)}
	if live := c.Host.Value; c.Host.State == snapshot.Found {
		host.EKS, host.Name, host.Issuer = stateOf(live.EKS.State), live.Name, live.EKS.Value.Issuer
	}
	return host
}

func describeEKS(c *install.Install) EKS {
	live := c.EKS.Value
	eks := EKS{
		State:              stateOf(c.EKS.State),
		Issuer:             live.Issuer,
		Version:            live.Version,
		IPFamily:           cmp.Or(live.IPFamily, "ipv4"),
		AuthenticationMode: live.AuthenticationMode,
		AutoMode:           live.AutoMode,
		CNIAddon:           stateOf(c.CNIAddon.State),
		CNIVersion:         c.CNIAddon.Value.Version,
		CNISubnetDiscovery: !c.CNIAddon.Value.NoSubnetDiscovery,
		AccessEntries:      map[string]AccessEntry{},
		AWSAuth:            map[string]AWSAuthRow{},
	}
	for _, role := range c.NodeRoles.Value {
		entry, policies := c.AccessEntries[role], c.AccessPolicies[role]
		eks.AccessEntries[role] = AccessEntry{State: stateOf(entry.State), Type: entry.Value, Policies: policies.Value, PoliciesRead: policies.Found()}
		eks.AWSAuth[role] = AWSAuthRow{State: stateOf(c.AWSAuth[role].State), Groups: c.AWSAuth[role].Value.Groups}
	}
	return eks
}

func describeResources(live []snapshot.Resource, region string) []Resource {
	resources := make([]Resource, len(live))
	for i, r := range live {
		resources[i] = Resource{ID: iam.NameOf(r.ARN), ARN: r.ARN, Region: region, Count: 1, Tags: r.Tags, Context: iam.Context{}}
		setKnown(resources[i].Context, "ec2:AvailabilityZone", r.Zone)
		if arn, ok := iam.ParseARN(r.ARN); ok && r.VPC != "" {
			arn.Resource = "vpc/" + r.VPC
			setKnown(resources[i].Context, "ec2:Vpc", arn.String())
		}
	}
	return resources
}

func (v *View) image(c *install.Install, image snapshot.Image) Image {
	arn := iam.ARN{Partition: v.account.Partition, Service: "ec2", Region: c.Region, Resource: "image/" + image.ID}
	return Image{Name: image.Name, Resource: Resource{
		ID: image.ID, ARN: arn.String(), Region: c.Region, Count: 1, Tags: image.Tags,
		Context: iam.Context{
			"aws:ResourceAccount": {image.Owner},
			"ec2:ImageID":         {image.ID},
			"ec2:ImageType":       {"machine"},
			"ec2:Owner":           {cmp.Or(image.OwnerAlias, image.Owner)},
			"ec2:Public":          {strconv.FormatBool(image.Public)},
		},
	}}
}

func (v *View) profiles(c *install.Install) []Profile {
	var profiles []Profile
	add := func(arn string, profile snapshot.InstanceProfile, skipped bool) {
		profiles = append(profiles, Profile{
			Resource:  Resource{ID: arn, ARN: arn, Region: iam.EndpointRegion(v.account.Partition), Count: 1, Tags: profile.Tags.Value, TagsUnread: profile.Tags.State == snapshot.Unread},
			Role:      profile.Role,
			CreatedAt: profile.CreatedAt,
			InUse:     v.profilesInUse[arn],
			Skipped:   skipped,
		})
	}
	for _, arn := range c.Profiles.Value {
		add(arn, v.account.Profiles[arn].Value, false)
	}
	for _, listed := range c.SkippedProfiles {
		add(listed.ARN, snapshot.InstanceProfile{Role: listed.Role, CreatedAt: listed.CreatedAt}, true)
	}
	return profiles
}
