package snapshot

// AutoModeConfig is how a cluster has set up EKS Auto Mode.
type AutoModeConfig struct {
	// ClusterRole is the ARN of the role with which EKS launches its nodes.
	ClusterRole string `json:"clusterRole,omitempty"`
	// BuiltInPools are those that are turned on, and NodeRole is the ARN of their nodes' role.
	BuiltInPools []string `json:"builtInPools,omitempty"`
	NodeRole     string   `json:"nodeRole,omitempty"`
}

// AutoModeResources are what EKS Auto Mode has launched in a region, in the order of
// Karpenter's own. They are read only where a cluster has it turned on.
type AutoModeResources struct {
	Nodes           Lookup[[]Instance]       `json:"nodes,omitzero"`
	LaunchTemplates Lookup[[]LaunchTemplate] `json:"launchTemplates,omitzero"`
}

// OfAutoMode is the Name of a query for the instances or launch templates of Auto Mode.
const OfAutoMode = "those of EKS Auto Mode"

// AccessPoliciesQuery has a role's ARN for its Name.
const AccessPoliciesQuery QueryKind = "eks:ListAssociatedAccessPolicies"

// IsAutoMode reports whether it is the class of EKS Auto Mode.
func (c NodeClass) IsAutoMode() bool { return c.Kind == KindAutoModeClass }

// IsAutoMode reports whether EKS Auto Mode launches the pool's nodes.
func (p NodePool) IsAutoMode() bool { return p.Class.Kind == KindAutoModeClass }
