package install

import "github.com/karpaudit/karpaudit/audit/snapshot"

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
	// IsPlan says that it is a Terraform plan, and Attachments is what that attaches
	// and detaches.
	IsPlan      bool
	Attachments []AttachmentChange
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
