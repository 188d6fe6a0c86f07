package input

import (
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Peer is an install as the account's other ones see it.
type Peer struct {
	// Name is the one in Karpenter's tags.
	Name   string `json:"name"`
	Region string `json:"region"`
	// Controller and Queue are ARNs, or empty if none is known.
	Controller string `json:"controller"`
	Queue      string `json:"queue"`
	// NodeRoles holds the ARNs of its node roles.
	NodeRoles []string `json:"node_roles"`
	// LeftoverProfiles counts its instance profiles if neither the cluster nor a controller exists.
	LeftoverProfiles int `json:"leftover_profiles"`
}

func (v *View) peers() []Peer {
	return lists.Map(v.ownControllers(), func(in *install.Install) Peer {
		peer := Peer{Name: in.NameSetting, Region: in.Region, Controller: in.Controller.Value, Queue: in.Queue.Value.ARN, NodeRoles: in.NodeRoles.Value}
		if in.EKS.State == snapshot.Absent && in.Controller.State == snapshot.Absent {
			peer.LeftoverProfiles = in.ProfileCount()
		}
		return peer
	})
}
