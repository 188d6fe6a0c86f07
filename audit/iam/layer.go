package iam

// Layer is a set of policies of one kind that IAM reads together: a Deny in any
// of them applies, and an Allow in one of them is enough.
type Layer struct {
	Kind LayerKind
	// Target is the root, unit or account that a level of SCPs is attached to.
	Target   string
	Policies []NamedPolicy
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

	// The rest holds only for a role in the resource's own account. Across
	// accounts, every layer must allow the request.

	// bypassedBy is how directly the resource's policy must name the role for this
	// layer to need no Allow. The zero value means that it always needs one.
	bypassedBy principalMatch
	// identitySuffices is set if the role's identity policies can grant without it.
	identitySuffices bool
}

// layerTraits is the one description of each kind of layer. It follows the IAM
// guide's pages on policy evaluation logic and on the Principal element.
var layerTraits = map[LayerKind]LayerTraits{
	Identity: {Label: "identity policy", Grants: true, Simulated: true, bypassedBy: byName},
	Boundary: {Label: "permissions boundary", Shared: true, Simulated: true, bypassedBy: byWildcard},
	Session:  {Label: "session policy", bypassedBy: byWildcard},
	SCP:      {Label: "SCP", Shared: true, Simulated: true},
	Trust:    {Label: "trust policy", NamesPrincipals: true, Grants: true},
	Resource: {Label: "resource policy", NamesPrincipals: true, Grants: true, identitySuffices: true},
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
