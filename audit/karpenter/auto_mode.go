package karpenter

import (
	_ "embed"
	"sync"
)

// AutoMode stands in for the version of EKS Auto Mode, which AWS does not publish. It is
// no version's Range, and selects auto_mode.yaml in place of karpenter.yaml.
var AutoMode = Range{-1, -1}

// FromAutoMode is the Source of AutoMode.
const FromAutoMode Source = "auto-mode"

// The tags that name the pool and the class of what Auto Mode launches.
const (
	AutoModePoolTag  = "eks:kubernetes-node-pool-name"
	AutoModeClassTag = "eks:kubernetes-node-class-name"
)

// AutoModeRoles is what EKS Auto Mode asks of the cluster role and the node roles.
type AutoModeRoles struct {
	// Service assumes the cluster role, with SessionTags.
	Service     string            `json:"service" yaml:"service"`
	SessionTags map[string]string `json:"session_tags" yaml:"session_tags"`
	// PolicyPrefix starts the names of the policies that AWS manages for the cluster role.
	// LaunchPolicy is the one that allows launches.
	PolicyPrefix string `json:"policy_prefix" yaml:"policy_prefix"`
	LaunchPolicy string `json:"launch_policy" yaml:"launch_policy"`
	// A node role needs an access entry of NodeEntryType, with NodeAccessPolicy.
	NodeEntryType    string `json:"node_entry_type" yaml:"node_entry_type"`
	NodeAccessPolicy string `json:"node_access_policy" yaml:"node_access_policy"`
}

//go:embed auto_mode.yaml
var autoModeSource []byte

var autoModeData = sync.OnceValue(func() dataFile { return decode[dataFile]("auto_mode.yaml", autoModeSource) })

func dataOf(r Range) dataFile {
	if r == AutoMode {
		return autoModeData()
	}
	return data()
}

// AutoModeRolesOf returns what Auto Mode asks of a cluster's roles.
func AutoModeRolesOf(cluster string) AutoModeRoles {
	roles := *autoModeData().AutoMode
	roles.SessionTags = Names{Cluster: cluster}.Tags(roles.SessionTags)
	return roles
}

// OwnershipAt is OwnershipOf for what the versions in r launch.
func OwnershipAt(r Range, cluster string) Ownership {
	ownership := OwnershipOf(cluster)
	if r == AutoMode {
		ownership.NameKeys, ownership.MarkerKeys = []string{EKSClusterTag}, []string{AutoModePoolTag, AutoModeClassTag}
	}
	return ownership
}
