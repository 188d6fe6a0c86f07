package snapshot

import "time"

// Region holds what was read in one region of an account.
type Region struct {
	// Nodes are the live instances with a tag of Karpenter's, ordered by ID.
	Nodes Lookup[[]Instance] `json:"nodes,omitzero"`
	// NodeGroups holds one instance of each managed node group.
	NodeGroups Lookup[[]Instance] `json:"nodeGroups,omitzero"`
	// LaunchTemplates are those with a tag of Karpenter's, the newest first.
	LaunchTemplates Lookup[[]LaunchTemplate] `json:"launchTemplates,omitzero"`
	// TemplateData is keyed by a template's ID. Volumes holds, by an instance's ID,
	// the disks that came with its launch.
	TemplateData   map[string]Lookup[TemplateData] `json:"templateData,omitempty"`
	Volumes        map[string]Lookup[[]Disk]       `json:"volumes,omitempty"`
	Subnets        Network                         `json:"subnets,omitzero"`
	SecurityGroups Network                         `json:"securityGroups,omitzero"`
	// Images is keyed by ID. A deregistered image is Absent.
	Images map[string]Lookup[Image] `json:"images,omitempty"`

	// Endpoints is keyed by the VPC's ID.
	Endpoints        map[string]Lookup[[]VPCEndpoint] `json:"vpcEndpoints,omitempty"`
	MetadataDefaults Lookup[MetadataDefaults]         `json:"metadataDefaults,omitzero"`
	Encryption       Encryption                       `json:"encryption,omitzero"`
	AutoMode         AutoModeResources                `json:"autoMode,omitzero"`

	// ClusterNames lists all EKS clusters, and EKS holds what was read of them.
	ClusterNames Lookup[[]string]       `json:"eksClusterNames,omitzero"`
	EKS          map[string]*EKSCluster `json:"eksClusters,omitempty"`
	// Kubernetes is keyed by cluster name, on EKS or not. It is Absent where the scanner
	// has no access entry.
	Kubernetes map[string]Lookup[Kubernetes] `json:"kubernetes,omitempty"`

	// Queues is keyed by name.
	Queues map[string]Queue `json:"queues,omitempty"`
	// Events are some recent calls to EC2 by any role, the newest first.
	Events Lookup[[]Event] `json:"events,omitzero"`
	// RoleEvents is keyed by the ARN of a role that was followed further.
	RoleEvents map[string]Lookup[RoleEvents] `json:"roleEvents,omitempty"`

	// Format1Clusters is set only in a snapshot that was migrated from format 1.
	Format1Clusters []Format1Conclusions `json:"format1Clusters,omitempty"`
}

// Cluster returns what was read of an EKS cluster, and adds it if that is nothing yet.
func (r *Region) Cluster(name string) *EKSCluster {
	if r.EKS[name] == nil {
		Put(&r.EKS, name, new(EKSCluster))
	}
	return r.EKS[name]
}

// Instance is an EC2 instance, cut down to what IAM and the rules can see.
type Instance struct {
	ID             string    `json:"id"`
	State          string    `json:"state"`
	LaunchedAt     time.Time `json:"launchedAt"`
	PrivateDNSName string    `json:"privateDnsName,omitempty"`
	Type           string    `json:"type"`
	Architecture   string    `json:"architecture,omitempty"`
	Windows        bool      `json:"windows,omitzero"`
	Zone           string    `json:"zone"`
	Tenancy        string    `json:"tenancy,omitempty"`
	// Image, Subnet and SecurityGroups hold IDs.
	Image          string   `json:"image,omitempty"`
	Subnet         string   `json:"subnet,omitempty"`
	SecurityGroups []string `json:"securityGroups,omitempty"`
	// Profile is a key of Account.Profiles, or empty.
	Profile             string   `json:"profile,omitempty"`
	PublicIP            bool     `json:"publicIp,omitzero"`
	Spot                bool     `json:"spot,omitzero"`
	CapacityReservation string   `json:"capacityReservation,omitempty"`
	PlacementGroup      string   `json:"placementGroup,omitempty"`
	Metadata            Metadata `json:"metadata,omitzero"`
	Tags                Tags     `json:"tags"`
}

// Metadata is an instance's metadata service options.
type Metadata struct {
	Endpoint string `json:"endpoint,omitempty"`
	Tokens   string `json:"tokens,omitempty"`
	Tags     string `json:"tags,omitempty"`
	HopLimit int    `json:"hopLimit,omitzero"`
}

// Resource is a launch template, subnet or security group. The account in a
// shared subnet's ARN is its owner's.
type Resource struct {
	ARN  string `json:"arn"`
	VPC  string `json:"vpc,omitempty"`
	Zone string `json:"zone,omitempty"`
	// MapsPublicIP says that a subnet gives public addresses unless a launch declines.
	MapsPublicIP bool `json:"mapsPublicIp,omitzero"`
	Tags         Tags `json:"tags"`
}

// LaunchTemplate is an EC2 launch template.
type LaunchTemplate struct {
	Resource
	Name string `json:"name,omitempty"`
	// Creator is the name of the role that made it, or empty if no role did.
	Creator   string    `json:"creator,omitempty"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
}

// Network holds a region's subnets or its security groups.
type Network struct {
	ByID map[string]Lookup[Resource] `json:"byId,omitempty"`
	// Discoverable are all that have a discovery tag, ordered by ARN.
	Discoverable Lookup[[]Resource] `json:"discoverable,omitzero"`
}

// Image is an AMI.
type Image struct {
	ID           string `json:"id"`
	Name         string `json:"name,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	Owner        string `json:"owner"`
	OwnerAlias   string `json:"ownerAlias,omitempty"`
	Public       bool   `json:"public,omitzero"`
	Tags         Tags   `json:"tags,omitempty"`
	// EncryptedSnapshots holds the IDs of those behind its disks, by device.
	EncryptedSnapshots map[string]string `json:"encryptedSnapshots,omitempty"`
}

// Queue is an SQS queue that was looked for.
type Queue struct {
	ARN string `json:"arn"`
	// Attributes is Absent if the queue does not exist.
	Attributes Lookup[QueueAttributes] `json:"attributes"`
	// Rules are those that target the queue.
	Rules Lookup[[]EventRule] `json:"rules"`
}

// QueueAttributes decide whether EventBridge can deliver to a queue.
type QueueAttributes struct {
	// Policy is empty if the queue has none.
	Policy string `json:"policy,omitempty"`
	KMSKey string `json:"kmsKey,omitempty"`
}

// EventRule is an EventBridge rule. An empty Pattern is not known.
type EventRule struct {
	ARN     string `json:"arn"`
	Enabled bool   `json:"enabled"`
	Pattern string `json:"pattern"`
	// Targets are those that name the queue. Format 1 has none.
	Targets Lookup[[]EventTarget] `json:"targets,omitzero"`
}
