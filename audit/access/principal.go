// Package access decides requests for the principals that rules and explain work
// with. It parses their policies for package iam, and uses the answers of AWS's
// policy simulator where SCPs cannot be read. It does no I/O.
package access

import (
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// State is found, absent or unread.
type State string

// Principal is a role as it acts for one cluster, with how it is assumed.
type Principal struct {
	Session
	Trust Layer `json:"trust"`
	// Sizes are those of its identity policies.
	Sizes       []PolicySize `json:"sizes"`
	PodIdentity PodIdentity  `json:"pod_identity"`
}

// Session is a session of a role: all that iam.decide needs.
type Session struct {
	ARN  string `json:"arn"`
	Name string `json:"name"`
	// State is absent for a role that is referred to but does not exist.
	State State `json:"state"`
	// Tags are the role's, overridden by the session's.
	Tags        map[string]string `json:"tags"`
	TagsUnread  bool              `json:"tags_unread"`
	UnknownTags []string          `json:"unknown_tags"`
	Context     iam.Context       `json:"context"`
	// OnInstance says that the role's credentials come from an EC2 instance.
	OnInstance bool `json:"on_instance"`
	// Layers are its identity policies and their limits.
	Layers []Layer `json:"layers"`
	// Endpoints are the VPC endpoints through which its calls go.
	Endpoints []Endpoint `json:"endpoints"`
	// SCPsUnread leaves the organization's answer to the IAM simulator.
	SCPsUnread bool `json:"scps_unread"`
}

// Layer is a set of policies of which one must allow a request. A policy with an
// empty document could not be read.
type Layer struct {
	// Kind is identity, boundary, session, scp, tag-policy, trust, resource,
	// key-policy, key-grant or endpoint-policy.
	Kind iam.LayerKind `json:"kind"`
	// Target is the root, unit or account that a level of SCPs is attached to.
	Target   string            `json:"target"`
	Policies []snapshot.Policy `json:"policies"`
	// Context holds the keys that a request has by meeting the layer: those of an
	// endpoint's network, or of a resource's owner.
	Context iam.Context `json:"context"`
	// RCPs are the resource control policies over the role, queue or key that the
	// layer belongs to. They count wherever the layer does.
	RCPs []snapshot.PolicyLevel `json:"rcps"`
}

// Endpoint is a VPC endpoint with its policy.
type Endpoint struct {
	Layer
	// Service is the prefix of the actions that go through it, and Region is where
	// they go. An empty one stands for any.
	Service string `json:"service"`
	Region  string `json:"region"`
}

// PolicySize is a policy's length as IAM's quotas count it.
type PolicySize struct {
	Name string `json:"name"`
	// ARN is empty for an inline policy.
	ARN        string `json:"arn"`
	Characters int    `json:"characters"`
}

// PodIdentity is the association that gives a pod the role.
type PodIdentity struct {
	State State `json:"state"`
	// ClusterARN is that of the EKS cluster that has the association.
	ClusterARN     string `json:"cluster_arn"`
	Namespace      string `json:"namespace"`
	ServiceAccount string `json:"service_account"`
	// SessionTags is empty if the association turns them off.
	SessionTags map[string]string `json:"session_tags"`
	// Via is the role that EKS assumes in order to chain to this one, if any.
	Via      string `json:"via"`
	ViaTrust Layer  `json:"via_trust"`
	// ViaSession is the session of that role. It is left out if there is none.
	ViaSession *Session `json:"via_session,omitzero"`
}

// Admission is a caller and the trust or resource policy that it has to get past.
type Admission struct {
	Layer  Layer      `json:"layer"`
	Caller iam.Caller `json:"caller"`
	// Session is set if the caller is a role whose own policies count too.
	Session *Session `json:"session"`
}
