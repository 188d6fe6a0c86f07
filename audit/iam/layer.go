package iam

// Layer is a set of policies of one kind that IAM reads together: a Deny in any
// of them applies, and an Allow in one of them is enough.
type Layer struct {
	Kind LayerKind
	// Target is the root, unit or account that a level of SCPs or RCPs is attached to.
	Target   string
	Policies []NamedPolicy
	// Context holds the keys that a request has by meeting the layer: those of an
	// endpoint's network, or of a resource's owner.
	Context Context
}

// NamedPolicy is a policy under the name that its owner knows it by.
type NamedPolicy struct {
	Name string
	// Policy is nil if it could not be read, and might then allow or deny anything.
	Policy *Policy
}

// LayerKind names a type of policy.
type LayerKind string

// The types of policy.
const (
	Identity LayerKind = "identity"
	Boundary LayerKind = "boundary"
	Session  LayerKind = "session"
	SCP      LayerKind = "scp"
	Trust    LayerKind = "trust"
	Resource LayerKind = "resource"

	KeyPolicy      LayerKind = "key-policy"
	KeyGrant       LayerKind = "key-grant"
	RCP            LayerKind = "rcp"
	EndpointPolicy LayerKind = "endpoint-policy"
	TagPolicy      LayerKind = "tag-policy"
)

// LayerTraits is how one kind of layer takes part in a decision.
type LayerTraits struct {
	// Label is what messages call the layer.
	Label string `json:"label"`
	// NamesPrincipals is set if its statements have a Principal element.
	NamesPrincipals bool `json:"names_principals"`
	// Grants is false for a layer that only limits what another grants.
	Grants bool `json:"grants"`
	// Shared is set for a guardrail that governs many roles, so that a repair
	// should exempt the one role and leave the rest as they are.
	Shared bool `json:"shared"`
	// Simulated is set if iam:SimulatePrincipalPolicy takes the layer into account.
	Simulated bool `json:"-"`

	// onlyDenies is set if the layer needs no Allow.
	onlyDenies bool
	// standsInFor is the kind whose Allow this one's can replace, even across
	// accounts. Such a layer has no Deny, and needs no Allow.
	standsInFor LayerKind
	// needsResource is set if a statement without a Resource element has no effect.
	needsResource bool
	// wildcardNeedsIAM is set if {"AWS": "*"} leaves out the web identities that "*" matches.
	wildcardNeedsIAM bool

	// The rest holds only for a role in the resource's own account. Across
	// accounts, every layer must allow the request.

	// bypassedBy is how directly the resource's policy must name the role for this
	// layer to need no Allow. The zero value means that it always needs one.
	bypassedBy principalMatch
	// identitySuffices is set if the role's identity policies can grant without it.
	identitySuffices bool
}

// layerTraits is the one description of each kind of layer. It follows the IAM
// guide's pages on policy evaluation logic and on the Principal element, and the
// guides to KMS, Organizations and PrivateLink.
var layerTraits = map[LayerKind]LayerTraits{
	Identity: {Label: "identity policy", Grants: true, Simulated: true, bypassedBy: byName},
	Boundary: {Label: "permissions boundary", Shared: true, Simulated: true, bypassedBy: byWildcard},
	Session:  {Label: "session policy", bypassedBy: byWildcard},
	SCP:      {Label: "SCP", Shared: true, Simulated: true},
	Trust:    {Label: "trust policy", NamesPrincipals: true, Grants: true},
	Resource: {Label: "resource policy", NamesPrincipals: true, Grants: true, identitySuffices: true},

	KeyPolicy:      {Label: "key policy", NamesPrincipals: true, Grants: true, needsResource: true},
	KeyGrant:       {Label: "KMS grants", NamesPrincipals: true, Grants: true, standsInFor: KeyPolicy},
	RCP:            {Label: "RCP", NamesPrincipals: true, Shared: true, onlyDenies: true},
	EndpointPolicy: {Label: "VPC endpoint policy", NamesPrincipals: true, Shared: true, wildcardNeedsIAM: true},
	TagPolicy:      {Label: "tag policy", Shared: true, onlyDenies: true},
}

// Traits describes the kind. One that is not known only limits, and is its own label.
func (k LayerKind) Traits() LayerTraits {
	if traits, ok := layerTraits[k]; ok {
		return traits
	}
	return LayerTraits{Label: string(k)}
}

// grantsToHolder is true of the caller's own policies that grant.
func (t LayerTraits) grantsToHolder() bool { return t.Grants && !t.NamesPrincipals }

// grantsToNamed is true of a resource's policies that grant.
func (t LayerTraits) grantsToNamed() bool { return t.Grants && t.NamesPrincipals }

func (t LayerTraits) standsIn() bool { return t.standsInFor != "" }
