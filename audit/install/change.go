package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Change is what a proposal did to an account that the observations do not show.
type Change struct {
	// Before is the account without it. A controller, its host and its queue stay
	// what they were there unless the proposal puts others in their place.
	Before *snapshot.Account
	// NewlyAssociated are the roles that it gives to a pod by Pod Identity. They have
	// had no chance to be used, so past use says nothing against them.
	NewlyAssociated []string
	// Renamed holds the new ARN of each role or queue that it replaces, by the old one.
	Renamed map[string]string
	// NewRoles holds the ARNs of the roles that it creates, and Recreated those of the
	// roles and instance profiles that it deletes and creates under the same ARN.
	NewRoles, Recreated []string
	Doubts              []Doubt
	// IsPlan says that it is a Terraform plan, and Attachments is what that attaches
	// and detaches.
	IsPlan      bool
	Attachments []AttachmentChange
}

// Relinks reports whether the change gives a role to a pod, or changes who may assume it.
func (c *Change) Relinks(role string, after *snapshot.Account) bool {
	return c.Before != nil && (slices.Contains(c.NewlyAssociated, role) || c.Before.Roles[role].Value.Trust != after.Roles[role].Value.Trust)
}

// Doubt is a part of a plan whose outcome cannot be told.
type Doubt struct {
	// Subject is the ARN, name or ID of what it is about. If it is empty, every install is in doubt.
	Subject string `json:"subject"`
	// Cause tells doubts apart. It is usually a Terraform address.
	Cause   string `json:"cause"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	// IsUnlikely says that the plan was judged by the usual outcome, and only cannot rule out another.
	IsUnlikely bool `json:"unlikely"`
}

// AttachmentChange is a managed policy that a plan attaches to a role or detaches from it.
type AttachmentChange struct {
	// Address is the Terraform address of the resource that makes the change.
	Address string `json:"address"`
	// Action is Attach or Detach. A replacement at one address gives both.
	Action string `json:"action"`
	// Role is a key of Account.Roles.
	Role string `json:"role"`
	// Policy is a key of Account.Policies, or empty if it is not known yet.
	Policy string `json:"policy"`
}

// The actions of an AttachmentChange, in Terraform's words.
const (
	Attach = "create"
	Detach = "delete"
)
