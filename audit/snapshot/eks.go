package snapshot

import (
	"cmp"
	"strings"
	"time"
)

// EKSCluster holds what was read of one EKS cluster.
type EKSCluster struct {
	ControlPlane Lookup[ControlPlane] `json:"controlPlane,omitzero"`
	// ServiceAccounts lists, in order, all that have a Pod Identity association.
	ServiceAccounts Lookup[[]ServiceAccount] `json:"serviceAccounts,omitzero"`
	// Associations holds those that were described, by service account.
	Associations map[string]Lookup[Association] `json:"associations,omitempty"`
	// AccessEntries holds the type of each entry, by the role's ARN.
	AccessEntries map[string]Lookup[string] `json:"accessEntries,omitempty"`
	// AccessPolicies holds, by the role's ARN, the names of those that its entry has for the whole cluster.
	AccessPolicies map[string]Lookup[[]string] `json:"accessPolicies,omitempty"`
	// Addons is keyed by name.
	Addons map[string]Lookup[Addon] `json:"addons,omitempty"`
}

// ControlPlane is an EKS cluster's configuration.
type ControlPlane struct {
	// Issuer is the OIDC issuer's host and path, without the scheme.
	Issuer string `json:"issuer,omitempty"`
	// Version is that of Kubernetes, such as 1.34.
	Version string `json:"version,omitempty"`
	// IPFamily is ipv4 or ipv6.
	IPFamily string `json:"ipFamily"`
	// AuthenticationMode is API, API_AND_CONFIG_MAP or ConfigMapMode.
	AuthenticationMode string    `json:"authenticationMode"`
	AutoMode           bool      `json:"autoMode,omitzero"`
	CreatedAt          time.Time `json:"createdAt,omitzero"`
	// AutoModeConfig is empty unless AutoMode is set, and in a snapshot of format 1.
	AutoModeConfig AutoModeConfig `json:"autoModeConfig,omitzero"`
	// VPC, Subnets and SecurityGroup hold the IDs of the cluster's own.
	VPC           string   `json:"vpc,omitempty"`
	Subnets       []string `json:"subnets,omitempty"`
	SecurityGroup string   `json:"securityGroup,omitempty"`
}

// ConfigMapMode is the authentication mode in which a cluster has no access entries.
const ConfigMapMode = "CONFIG_MAP"

// The VPC CNI's add-on and service account.
const (
	CNIAddon                         = "vpc-cni"
	CNIServiceAccount ServiceAccount = "kube-system:aws-node"
)

// ServiceAccount is NAMESPACE:NAME, as in the subject of a service account's token.
type ServiceAccount string

// NewServiceAccount joins a namespace and a name.
func NewServiceAccount(namespace, name string) ServiceAccount {
	return ServiceAccount(namespace + ":" + name)
}

// Namespace returns the part before the colon.
func (s ServiceAccount) Namespace() string {
	namespace, _, _ := strings.Cut(string(s), ":")
	return namespace
}

// Name returns the part after the colon.
func (s ServiceAccount) Name() string { return string(s[strings.IndexByte(string(s), ':')+1:]) }

// Association is an EKS Pod Identity association.
type Association struct {
	Namespace      string `json:"namespace"`
	ServiceAccount string `json:"serviceAccount"`
	Role           string `json:"role"`
	// TargetRole, if set, is the role that the pod acts as; Role only chains to it.
	TargetRole         string `json:"targetRole,omitempty"`
	DisableSessionTags bool   `json:"disableSessionTags,omitzero"`
	SessionPolicy      string `json:"sessionPolicy,omitempty"`
}

// Subject returns the service account that the association is for.
func (a Association) Subject() ServiceAccount {
	return NewServiceAccount(a.Namespace, a.ServiceAccount)
}

// ActingRole returns the role whose rights the pod has.
func (a Association) ActingRole() string { return cmp.Or(a.TargetRole, a.Role) }
