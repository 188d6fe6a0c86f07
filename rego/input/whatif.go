package input

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// WithoutGuardrails returns the input with the controller under its identity policies alone.
func (in Input) WithoutGuardrails() Input {
	controller := *in.Controller
	controller.Layers = lists.Filter(controller.Layers, func(layer access.Layer) bool { return layer.Kind == iam.Identity })
	controller.SCPsUnread = false
	controller.Endpoints = lists.Map(controller.Endpoints, func(endpoint access.Endpoint) access.Endpoint {
		endpoint.Policies = []snapshot.Policy{{Document: defaultEndpointPolicy}}
		return endpoint
	})
	in.Controller = &controller
	return in
}

// WithEveryCall returns the input with each optional feature on, and with the calls
// of all the versions in the ranges.
func (in Input) WithEveryCall(versions ...karpenter.Range) Input {
	in.Karpenter.Calls, in.Karpenter.LifecycleCalls = karpenter.PossibleCalls(versions...)
	allOn := Features{}
	for feature := range in.Karpenter.Features {
		allOn[feature] = install.On
	}
	in.Cluster.Features = allOn
	in.Hypothetical.Launches = slices.Clone(in.Hypothetical.Launches)
	for i := range in.Hypothetical.Launches {
		in.Hypothetical.Launches[i].Features = allOn
	}
	return in
}
