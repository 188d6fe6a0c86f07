package install

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	// Karpenter writes a new instance into its claim within seconds, and collects one
	// without a claim within minutes.
	claimDelay = 10 * time.Minute
	// It asks EC2 to terminate an instance as soon as the node is drained.
	terminationDelay = 5 * time.Minute
	// maxCited bounds the claims that are cited for one call.
	maxCited = 5
)

// describeClaims finds the nodes that no claim owns, and the refusals in Karpenter's own status.
func (a *resolution) describeClaims(c *cluster) {
	in, objects := c.install, c.kube.Value
	if !objects.Claims.Found() && len(objects.Classes.Value) == 0 {
		return
	}
	nodes := lists.GroupBy(in.Nodes.Value, func(node *snapshot.Instance) string { return node.ID })
	if karpenter.HasClaims(in.Version.Running) {
		in.Unclaimed = lists.Filter(objects.Unclaimed.Value, func(id string) bool {
			return nodes[id] != nil && !a.isWithin(claimDelay, nodes[id][0].LaunchedAt)
		})
	}

	cited := map[string]int{}
	add := func(object snapshot.ObjectRef, action, target, code string, at time.Time) {
		if cited[action]++; cited[action] <= maxCited {
			event := snapshot.Event{
				At: cmp.Or(at, a.settings.Now), Role: in.Controller.Value, Action: action, Target: target, ErrorCode: code, Denial: snapshot.Denial{Action: action},
			}
			in.Refusals = append(in.Refusals, Refusal{Event: event, State: Standing, Source: FromKubernetes, Object: object})
		}
	}
	for _, class := range objects.Classes.Value {
		validation := class.Conditions["ValidationSucceeded"]
		if call, refused := strings.CutSuffix(validation.Reason, "AuthCheckFailed"); refused && validation.Status == "False" {
			add(class.ObjectRef, "ec2:"+call, "", validation.Reason, validation.Since)
		}
	}
	for _, claim := range lists.Filter(objects.Claims.Value, func(claim snapshot.NodeClaim) bool { return claim.AutoMode == in.IsAutoMode() }) {
		if launch := claim.Conditions["Launched"]; launch.Status != "True" && (launch.Reason == "Unauthorized" || launch.Reason == "AMIAuthorizationFailure") {
			add(claim.ObjectRef, karpenter.LaunchAction, "", launch.Reason, launch.Since)
		}
		if since, stuck := waitsForTermination(claim); stuck && !claim.AutoMode && nodes[claim.Instance] != nil && !a.isWithin(terminationDelay, since) {
			add(claim.ObjectRef, "ec2:TerminateInstances", claim.Instance, "StuckTerminating", since)
		}
	}
}

// waitsForTermination reports since when a deleted claim has had nothing left to wait for
// but EC2. Before 1.6 a registered node's conditions do not tell that from draining.
func waitsForTermination(claim snapshot.NodeClaim) (since time.Time, stuck bool) {
	conditions := claim.Conditions
	if claim.DeletedAt.IsZero() || claim.Kind != snapshot.KindNodeClaim || conditions.Status("InstanceTerminating") == "True" {
		return since, false
	}
	if conditions.Status("Registered") != "True" {
		return claim.DeletedAt, true
	}
	since = slices.MaxFunc([]time.Time{claim.DeletedAt, conditions["VolumesDetached"].Since}, time.Time.Compare)
	return since, conditions.Status("Drained") == "True" && conditions.Status("VolumesDetached") != "Unknown"
}

// IsUnclaimed reports whether a node is among Unclaimed.
func (in *Install) IsUnclaimed(id string) bool {
	_, isAmong := slices.BinarySearch(in.Unclaimed, id)
	return isAmong
}
