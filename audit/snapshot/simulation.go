package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Question is one request to put to iam:SimulatePrincipalPolicy.
type Question struct {
	Role     string
	Action   string
	Resource string
	// Context must hold every known key: the simulator takes the rest as absent.
	Context map[string][]string
}

// Key identifies the question in Account.Simulations.
func (q Question) Key() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", q.Role, q.Action, q.Resource, q.Context))
	return hex.EncodeToString(sum[:12])
}

// Simulation is the simulator's answer to a Question.
type Simulation struct {
	// Allowed covers identity policies, the boundary and SCPs together.
	Allowed               bool `json:"allowed"`
	AllowedByOrganization bool `json:"allowedByOrganization"`
	// OrganizationOmitted says that the reply told nothing of SCPs.
	OrganizationOmitted bool `json:"organizationOmitted,omitzero"`
	// Borrowed says that this is the answer to another question, with the same role, action
	// and type of resource. OtherKeys are the condition keys in which the two differ.
	Borrowed  bool     `json:"borrowed,omitzero"`
	OtherKeys []string `json:"otherKeys,omitempty"`
	// MissingKeys is only in snapshots of format 1. It is not used, since AWS never
	// lists the keys that an SCP tests.
	MissingKeys []string `json:"missingKeys,omitempty"`
}
