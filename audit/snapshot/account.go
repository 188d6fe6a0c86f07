package snapshot

import (
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Account holds what was read in one account. The IAM maps are keyed by ARN and
// hold only what was asked for; a missing key reads as Unread.
type Account struct {
	ID        string `json:"id"`
	Name      string `json:"name,omitempty"`
	Partition string `json:"partition"`
	// Organization is Absent for an account that belongs to none.
	Organization Lookup[Membership] `json:"organization"`
	// TagPolicy is the effective tag policy's document.
	TagPolicy Lookup[string] `json:"tagPolicy,omitzero"`
	// RoleList and ProfileList hold all of the account's, ordered by ARN. An entry
	// in Roles or Profiles says more, and wins.
	RoleList      Lookup[[]ListedRole]               `json:"roleList,omitzero"`
	Roles         map[string]Lookup[Role]            `json:"roles"`
	Policies      map[string]Lookup[Policy]          `json:"policies"`
	ProfileList   Lookup[[]ListedProfile]            `json:"instanceProfileList,omitzero"`
	Profiles      map[string]Lookup[InstanceProfile] `json:"instanceProfiles"`
	OIDCProviders map[string]Lookup[OIDCProvider]    `json:"oidcProviders"`
	// ProfileQuota is how many instance profiles IAM lets the account have.
	ProfileQuota Lookup[int] `json:"instanceProfileQuota,omitzero"`
	// SpotRole says whether the role named SpotRoleName exists.
	SpotRole Lookup[struct{}] `json:"spotRole,omitzero"`
	// Regions holds those in scope, by name.
	Regions map[string]*Region `json:"regions"`
	// Simulations are the IAM simulator's answers, by Question.Key.
	Simulations map[string]Lookup[Simulation] `json:"simulations,omitempty"`
}

// ARN returns the ARN of a resource in the account. The region is empty for IAM.
func (a *Account) ARN(service, region, resource string) string {
	return iam.ARN{Partition: a.Partition, Service: service, Region: region, Account: a.ID, Resource: resource}.String()
}

// SCPsUnread reports whether policies that could not be read may bind the account.
func (a *Account) SCPsUnread() bool {
	return a.Organization.State == Unread || a.Organization.Found() && a.Organization.Value.SCPs.State == Unread
}

// Membership is an account's place in its organization.
type Membership struct {
	ID                string `json:"id"`
	ManagementAccount string `json:"managementAccount"`
	// Path is the value of aws:PrincipalOrgPaths, or empty if it was not read.
	Path string `json:"path,omitempty"`
	// SCPs runs from the root down to the account. It is Absent where none
	// applies: in the management account, or with the policy type turned off.
	SCPs Lookup[[]PolicyLevel] `json:"scps"`
	// RCPs are the resource control policies, likewise, without the full Allow that
	// is fixed at every level. They hold their own failures.
	RCPs Lookup[[]PolicyLevel] `json:"rcps,omitzero"`
	// NoTagPolicies says that the organization is known to have that type turned off.
	NoTagPolicies bool `json:"noTagPolicies,omitzero"`
}

// WithoutSCPs returns an account's place in its organization with the SCPs left out,
// and the RCPs that are read along with them.
func WithoutSCPs(place Lookup[Membership]) Lookup[Membership] {
	if place.State != Absent {
		place.Value.SCPs = Lookup[[]PolicyLevel]{State: Skipped}
		place.Value.RCPs = place.Value.SCPs
		return Have(place.Value)
	}
	return place
}

// PolicyLevel is the policies of one type that are attached to a root, unit or account.
type PolicyLevel struct {
	Target   string   `json:"target"`
	Policies []Policy `json:"policies"`
}

// Member is an account to scan, with what its organization says of it.
type Member struct {
	ID           string             `json:"id"`
	Name         string             `json:"name,omitempty"`
	Organization Lookup[Membership] `json:"organization"`
}

// Policy is a policy document as text, so that one that cannot be parsed is
// still on record. An empty Document was not read, or is not known yet.
type Policy struct {
	Name     string `json:"name"`
	Document string `json:"document"`
	// Inline marks a proposed policy whose file says that it is one. It is not saved.
	Inline bool `json:"-"`
}

// ListedRole is what the listing of roles tells of one.
type ListedRole struct {
	ARN   string `json:"arn"`
	Trust string `json:"trust"`
}

// Role is an IAM role.
type Role struct {
	Trust string `json:"trust"`
	// Attached holds keys of Account.Policies, as does Boundary.
	Attached Lookup[[]string] `json:"attached"`
	Inline   Lookup[[]Policy] `json:"inline"`
	Boundary Lookup[string]   `json:"boundary"`
	Tags     Lookup[Tags]     `json:"tags"`
	// LastUsed is zero if the role was never used, or if that is not known.
	LastUsed time.Time `json:"lastUsed,omitzero"`
}

// ListedProfile is what the listing of instance profiles tells of one.
type ListedProfile struct {
	ARN       string    `json:"arn"`
	Role      string    `json:"role,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// InstanceProfile is an IAM instance profile.
type InstanceProfile struct {
	// Role is the ARN of the role in the profile, or empty if it has none.
	Role      string       `json:"role"`
	CreatedAt time.Time    `json:"createdAt"`
	Tags      Lookup[Tags] `json:"tags"`
}

// OIDCProvider is an IAM OpenID Connect provider.
type OIDCProvider struct {
	ClientIDs []string `json:"clientIds"`
}

// RoleARN returns the ARN for a role given by name or ARN, without looking it up.
func (a *Account) RoleARN(nameOrARN string) string {
	if _, isARN := iam.ParseARN(nameOrARN); isARN {
		return nameOrARN
	}
	return a.ARN("iam", "", "role/"+strings.TrimPrefix(nameOrARN, "/"))
}
