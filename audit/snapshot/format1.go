package snapshot

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
)

// Format1 is the first format, which saved conclusions about each cluster where
// the current one saves the observations behind them. Rule tests write it too.
type Format1 struct {
	SchemaVersion int               `json:"schemaVersion"`
	TakenAt       time.Time         `json:"takenAt"`
	Scope         Scope             `json:"scope"`
	Accounts      []*format1Account `json:"accounts"`
	Gaps          []gap.Gap         `json:"gaps"`
	NotChecked    []Note            `json:"notChecked"`
}

type format1Account struct {
	ID            string                             `json:"id"`
	Name          string                             `json:"name"`
	Partition     string                             `json:"partition"`
	Regions       []string                           `json:"regions"`
	Organization  Lookup[Membership]                 `json:"organization"`
	Roles         map[string]Lookup[Role]            `json:"roles"`
	Policies      map[string]Lookup[Policy]          `json:"policies"`
	Profiles      map[string]Lookup[InstanceProfile] `json:"instanceProfiles"`
	OIDCProviders map[string]Lookup[OIDCProvider]    `json:"oidcProviders"`
	SpotRole      State                              `json:"spotRole"`
	Clusters      []format1Cluster                   `json:"clusters"`
	Simulations   map[string]Lookup[Simulation]      `json:"simulations"`
}

type format1Cluster struct {
	Format1Conclusions
	Region string             `json:"region"`
	EKS    Lookup[format1EKS] `json:"eks"`
	Queue  Lookup[Queue]      `json:"queue"`
	Trail  struct {
		UserAgent string `json:"userAgent"`
		Refusals  []struct {
			Action string    `json:"action"`
			At     time.Time `json:"at"`
			Code   string    `json:"code"`
		} `json:"refusals"`
	} `json:"trail"`
}

type format1EKS struct {
	ControlPlane
	Associations  Lookup[[]Association]     `json:"associations"`
	AccessEntries map[string]Lookup[string] `json:"accessEntries"`
	CNIAddon      State                     `json:"cniAddon"`
}

// Format1Conclusions is the part of a format 1 cluster that cannot be turned back
// into observations. Package install takes it in place of its own inferences.
type Format1Conclusions struct {
	Name       string `json:"name"`
	Controller Lookup[struct {
		Role    string `json:"role"`
		FoundBy string `json:"foundBy"`
	}] `json:"controller"`
	NodeRoles       Lookup[[]string]   `json:"nodeRoles"`
	CNIRole         Lookup[string]     `json:"cniRole"`
	CNIRoleByTrust  bool               `json:"cniRoleByTrust,omitzero"`
	Nodes           Lookup[[]Instance] `json:"nodes"`
	NodeGroups      []Instance         `json:"nodeGroups,omitempty"`
	LaunchTemplates Lookup[[]Resource] `json:"launchTemplates"`
	Profiles        Lookup[[]string]   `json:"instanceProfiles"`
	Subnets         Lookup[[]Resource] `json:"subnets"`
	SecurityGroups  Lookup[[]Resource] `json:"securityGroups"`
	Images          Lookup[[]Image]    `json:"images"`
	// QueueName is a key of Region.Queues.
	QueueName Lookup[string] `json:"queueName"`
	// Events are the controller's.
	Events []Event `json:"events,omitempty"`
}
