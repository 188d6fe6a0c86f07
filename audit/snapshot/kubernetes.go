package snapshot

import (
	"cmp"
	"time"
)

// Kubernetes holds the chosen fields of Karpenter's objects in one cluster. A list
// is Unread if it was forbidden, and then holds only what manifests put in it.
type Kubernetes struct {
	// Context is the kubeconfig context that was read, or empty if the scan's AWS
	// credentials were used.
	Context string `json:"context,omitempty"`
	// Deployments are those of Karpenter's controller.
	Deployments Lookup[[]Deployment] `json:"deployments,omitzero"`
	// ServiceAccountRoles holds, by ServiceAccount, the role that its IRSA annotation
	// names, or "" if it has none.
	ServiceAccountRoles map[string]Lookup[string] `json:"serviceAccountRoles,omitempty"`
	// GlobalSettings holds, by namespace, the ConfigMap that is read up to 0.32.
	GlobalSettings map[string]Lookup[ControllerSettings] `json:"globalSettings,omitempty"`
	Classes        Lookup[[]NodeClass]                   `json:"nodeClasses,omitzero"`
	Pools          Lookup[[]NodePool]                    `json:"nodePools,omitzero"`
	Claims         Lookup[[]NodeClaim]                   `json:"nodeClaims,omitzero"`
	// Unclaimed holds the IDs of the cluster's nodes that are in none of Claims, and that
	// EC2 still showed once those had been listed.
	Unclaimed Lookup[[]string] `json:"unclaimed,omitzero"`
	// AWSAuth holds the rows of mapRoles in the aws-auth ConfigMap.
	AWSAuth Lookup[[]RoleMapping] `json:"awsAuth,omitzero"`
}

// KubernetesOperation begins the Operation of a failed request to a Kubernetes API.
const KubernetesOperation = "kubernetes: "

// Kind is the kind of a Kubernetes object.
type Kind string

// Karpenter's kinds. Each pair is today's and the one that it replaced in 0.32.
const (
	KindEC2NodeClass    Kind = "EC2NodeClass"
	KindAWSNodeTemplate Kind = "AWSNodeTemplate"
	KindNodePool        Kind = "NodePool"
	KindProvisioner     Kind = "Provisioner"
	KindNodeClaim       Kind = "NodeClaim"
	KindMachine         Kind = "Machine"
	// KindAutoModeClass is what the pools of EKS Auto Mode refer to.
	KindAutoModeClass Kind = "NodeClass"
)

// ObjectRef names an object that belongs to no namespace.
type ObjectRef struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (r ObjectRef) String() string { return string(r.Kind) + " " + r.Name }

// Deployment is a Deployment of Karpenter's controller.
type Deployment struct {
	Namespace      string         `json:"namespace"`
	Name           string         `json:"name"`
	ServiceAccount ServiceAccount `json:"serviceAccount"`
	// ImageTag and VersionLabel each hold the version that it names, if any.
	ImageTag     string `json:"imageTag,omitempty"`
	VersionLabel string `json:"versionLabel,omitempty"`
	// ScaledToZero says that it asks for no pod.
	ScaledToZero bool               `json:"scaledToZero,omitzero"`
	Settings     ControllerSettings `json:"settings,omitzero"`
	// UsesKubeconfig says that it talks to the API of a cluster other than its own.
	UsesKubeconfig bool `json:"usesKubeconfig,omitzero"`
	// Credentials are those that the pod template sets, before any are injected.
	Credentials Credentials `json:"credentials,omitzero"`
	// Pods are those that have not ended, the newest first.
	Pods Lookup[[]Pod] `json:"pods,omitzero"`
	// Proposed says that a manifest or a plan has changed it. It is not saved.
	Proposed bool `json:"-"`
}

// Pod is one of the controller's pods.
type Pod struct {
	Name           string         `json:"name"`
	CreatedAt      time.Time      `json:"createdAt"`
	ServiceAccount ServiceAccount `json:"serviceAccount"`
	Credentials    Credentials    `json:"credentials,omitzero"`
}

// Credentials says where the AWS SDK in a container gets them.
type Credentials struct {
	Source CredentialSource `json:"source,omitempty"`
	// Role is an ARN, and is set only for IRSA.
	Role string `json:"role,omitempty"`
}

// CredentialSource is the first that the SDK finds in a container's variables.
type CredentialSource string

// The sources of credentials.
const (
	// NoCredentials leaves the SDK with the role of the node, if it can reach that.
	NoCredentials CredentialSource = ""
	AccessKeys    CredentialSource = "access-keys"
	IRSA          CredentialSource = "irsa"
	PodIdentity   CredentialSource = "pod-identity"
	// HiddenCredentials may come from a mounted file, or from variables whose values
	// are in a ConfigMap or Secret.
	HiddenCredentials CredentialSource = "hidden"
)

// ControllerSettings are those of Karpenter's settings that bear on what it asks of
// AWS. One that is not set is Absent, and one that comes from a ConfigMap or Secret
// is Unread.
type ControllerSettings struct {
	ClusterName Lookup[string] `json:"clusterName,omitzero"`
	Region      Lookup[string] `json:"region,omitzero"`
	// Queue is a name, and AssumeRole an ARN.
	Queue      Lookup[string] `json:"interruptionQueue,omitzero"`
	AssumeRole Lookup[string] `json:"assumeRole,omitzero"`
	// HasEndpoint says that the cluster's endpoint is given.
	HasEndpoint      Lookup[bool] `json:"hasEndpoint,omitzero"`
	IsolatedVPC      Lookup[bool] `json:"isolatedVpc,omitzero"`
	EKSControlPlane  Lookup[bool] `json:"eksControlPlane,omitzero"`
	DisableDryRun    Lookup[bool] `json:"disableDryRun,omitzero"`
	ZonalShift       Lookup[bool] `json:"zonalShift,omitzero"`
	ReservedCapacity Lookup[bool] `json:"reservedCapacity,omitzero"`
	// Only the ConfigMap has these two.
	DefaultProfile Lookup[string] `json:"defaultInstanceProfile,omitzero"`
	Tags           Lookup[Tags]   `json:"tags,omitzero"`
}

// Over returns s with the ConfigMap's value for each setting that s does not have.
func (s ControllerSettings) Over(global ControllerSettings) ControllerSettings {
	s.ClusterName, s.Queue = ifAbsent(s.ClusterName, global.ClusterName), ifAbsent(s.Queue, global.Queue)
	s.AssumeRole, s.HasEndpoint = ifAbsent(s.AssumeRole, global.AssumeRole), ifAbsent(s.HasEndpoint, global.HasEndpoint)
	s.IsolatedVPC = ifAbsent(s.IsolatedVPC, global.IsolatedVPC)
	s.DefaultProfile, s.Tags = global.DefaultProfile, global.Tags
	return s
}

func ifAbsent[T any](first, second Lookup[T]) Lookup[T] {
	if first.State == Absent {
		return second
	}
	return first
}

// NodeClass is an EC2NodeClass, an AWSNodeTemplate or EKS Auto Mode's NodeClass.
type NodeClass struct {
	ObjectRef
	// Role and Profile are names. At most one is set.
	Role    string `json:"role,omitempty"`
	Profile string `json:"instanceProfile,omitempty"`
	Tags    Tags   `json:"tags,omitempty"`
	// ImageFamily is spelt as in amiFamily, even if an alias gives it.
	ImageFamily string `json:"imageFamily,omitempty"`
	// DefaultImages says that it takes the family's images from AWS's SSM parameters.
	// ImageParameters are the other parameters that it reads.
	DefaultImages   bool     `json:"defaultImages,omitzero"`
	ImageParameters []string `json:"imageParameters,omitempty"`

	Images         Selection `json:"images,omitzero"`
	Subnets        Selection `json:"subnets,omitzero"`
	SecurityGroups Selection `json:"securityGroups,omitzero"`
	Reservations   Selection `json:"capacityReservations,omitzero"`
	PlacementGroup Selection `json:"placementGroup,omitzero"`

	// Disks is empty if it leaves them to the image family.
	Disks []Disk `json:"disks,omitempty"`
	// Metadata has the API's defaults filled in.
	Metadata Metadata `json:"metadata,omitzero"`
	// PublicIP is nil if the subnet decides.
	PublicIP *bool `json:"publicIp,omitempty"`
	// LaunchTemplate names a ready-made one, which holds the profile, image and disks.
	LaunchTemplate string `json:"launchTemplate,omitempty"`

	// ResolvedProfile is the name of the profile in its status.
	ResolvedProfile string     `json:"resolvedProfile,omitempty"`
	Conditions      Conditions `json:"conditions,omitempty"`
	// Proposed says that a manifest or a plan has changed it. It is not saved.
	Proposed bool `json:"-"`
}

// Selection is how a class chooses resources of one type, and what that came to.
type Selection struct {
	// Terms are alternatives.
	Terms []SelectorTerm `json:"terms,omitempty"`
	// Resolved holds the IDs in the class's status.
	Resolved []string `json:"resolved,omitempty"`
}

// SelectorTerm chooses the resources that match all of its fields.
type SelectorTerm struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Tags has the value * for a key that may have any.
	Tags Tags `json:"tags,omitempty"`
}

// NodePool is a NodePool or Provisioner.
type NodePool struct {
	ObjectRef
	Class ObjectRef `json:"class,omitzero"`
	// InlineClass is a Provisioner's spec.provider, which stands in for a class.
	InlineClass *NodeClass `json:"inlineClass,omitempty"`
	// CapacityTypes are those that its requirements allow.
	CapacityTypes []CapacityType `json:"capacityTypes"`
}

// CapacityType is a value of the label karpenter.sh/capacity-type.
type CapacityType string

// The capacity types.
const (
	OnDemand CapacityType = "on-demand"
	Spot     CapacityType = "spot"
	Reserved CapacityType = "reserved"
)

// NodeClaim is a NodeClaim or Machine.
type NodeClaim struct {
	ObjectRef
	// Instance is an ID, and is empty until the launch has succeeded.
	Instance  string    `json:"instance,omitempty"`
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	// AutoMode says that it is EKS Auto Mode's, and no claim of the cluster's own Karpenter.
	AutoMode bool `json:"autoMode,omitzero"`
	// Conditions are kept only while it is being launched or deleted.
	Conditions Conditions `json:"conditions,omitempty"`
}

// Conditions are those in an object's status, by type. Their messages are not kept:
// they blame identity policies whatever the cause.
type Conditions map[string]Condition

// Condition is one condition in an object's status.
type Condition struct {
	// Status is True, False or Unknown.
	Status string    `json:"status"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// Status returns that of a condition, which is Unknown if the object lacks it.
func (c Conditions) Status(conditionType string) string {
	return cmp.Or(c[conditionType].Status, "Unknown")
}

// RoleMapping is a row of mapRoles in the aws-auth ConfigMap.
type RoleMapping struct {
	Role   string   `json:"role"`
	Groups []string `json:"groups,omitempty"`
}
