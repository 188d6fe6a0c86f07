package snapshot

import (
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Event is a call that CloudTrail recorded. Of calls that differ only in their
// time, a snapshot holds the newest.
type Event struct {
	// Role is the ARN of the caller's role. A pod that trades its token for a role
	// has none yet, so for that call it is the role that was asked for.
	Role string `json:"role"`
	// Action is the call, such as ec2:TerminateInstances.
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	// UserAgent is kept only if it is Karpenter's.
	UserAgent string `json:"userAgent,omitempty"`
	// InvokedBy is the service that made the call with the caller's rights, as EC2
	// calls KMS during a launch.
	InvokedBy string `json:"invokedBy,omitempty"`
	// ServiceAccount is the one whose token was traded, if any.
	ServiceAccount ServiceAccount `json:"serviceAccount,omitempty"`
	// Target is the ID of the instance, or the ARN of the role, that the request names.
	Target string `json:"target,omitempty"`
	// Cluster is the one that Karpenter's request names, or else that others of its session do.
	Cluster string `json:"cluster,omitempty"`
	// Subject tells Karpenter's calls of one action apart: a launch's CLASS/POOL, the
	// class of a validation or profile, or a parameter's name.
	Subject string `json:"subject,omitempty"`
	// ErrorCode is empty if the call succeeded.
	ErrorCode string `json:"errorCode,omitempty"`
	// InFleet says that CreateFleet itself succeeded, and listed the error in its reply.
	InFleet bool   `json:"inFleet,omitzero"`
	Denial  Denial `json:"denial,omitzero"`
}

// PodIdentityService is the service that assumes a role for a pod.
const PodIdentityService = "pods.eks.amazonaws.com"

// RoleEvents is what CloudTrail shows of one role, in every service.
type RoleEvents struct {
	// Events are the newest first.
	Events []Event `json:"events,omitempty"`
	// CutShort says that a search was given up among calls so recent that a refusal
	// may stand unseen.
	CutShort bool `json:"cutShort,omitzero"`
}

// Denial is what a refusal's message says, where it says anything. The text itself
// is never kept, since it may hold an encoded authorization message.
type Denial struct {
	// Action may differ from the call's, as iam:PassRole does from ec2:RunInstances.
	Action string `json:"action,omitempty"`
	// Resource is an ARN.
	Resource string `json:"resource,omitempty"`
	// Layer is the type of policy that decided.
	Layer iam.LayerKind `json:"layer,omitempty"`
	// Explicit tells a Deny from the lack of an Allow.
	Explicit bool `json:"explicit,omitzero"`
}

// Concerns reports whether the role made the call, or was the one asked for.
func (e Event) Concerns(role string) bool { return e.Role == role || e.Target == role }

// Refused reports whether AWS denied the call for lack of permission.
func (e Event) Refused() bool {
	return strings.HasSuffix(e.ErrorCode, "UnauthorizedOperation") || strings.Contains(e.ErrorCode, "AccessDenied") || e.LacksSpotRole()
}

// LacksSpotRole reports whether EC2 had to create its role for spot instances with the
// caller's rights, and could not.
func (e Event) LacksSpotRole() bool {
	return strings.HasSuffix(e.ErrorCode, "ServiceLinkedRoleCreationNotPermitted")
}

// PassedDryRun reports whether the call was a dry run that would have succeeded.
func (e Event) PassedDryRun() bool { return strings.HasSuffix(e.ErrorCode, "DryRunOperation") }
