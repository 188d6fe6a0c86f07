package input

import (
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
)

// Refusal is a call that AWS denied to the controller.
type Refusal struct {
	// Action is the call, such as ec2:RunInstances.
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	Code   string    `json:"code"`
	// Source is where it was seen: cloudtrail or kubernetes.
	Source install.Source `json:"source"`
	// Object is the class or claim whose status shows it, such as "NodeClaim a", or empty.
	Object string `json:"object"`
	// InvokedBy is the service that made the call with the controller's rights, or empty.
	InvokedBy string `json:"invoked_by"`
	// DeniedAction is the one that AWS's message names, such as iam:PassRole, or else Action.
	DeniedAction string `json:"denied_action"`
	// Resource is the ARN that the message names, or empty.
	Resource string `json:"resource"`
	// Layer is the type of policy that the message blames, or empty: identity, boundary,
	// session, scp, trust, resource, rcp or endpoint-policy.
	Layer iam.LayerKind `json:"layer"`
	// Explicit says that the message blames a Deny, and not the lack of an Allow.
	Explicit bool `json:"explicit"`
	// State is standing if it is still a sign of a fault. Otherwise it is outlived,
	// node-gone, other-caller or, in a snapshot of format 1, unverified.
	State install.RefusalState `json:"state"`
}

func describeRefusal(refusal install.Refusal) Refusal {
	denial := refusal.Denial
	return Refusal{
		Action: refusal.Action, At: refusal.At, Code: refusal.ErrorCode, State: refusal.State, Source: refusal.Source, InvokedBy: refusal.InvokedBy,
		Object:       strings.TrimSpace(refusal.Object.String()),
		DeniedAction: denial.Action, Resource: denial.Resource, Layer: denial.Layer, Explicit: denial.Explicit,
	}
}
