package access

import (
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Sample is a verdict that AWS's simulator can check.
type Sample struct {
	Question snapshot.Question
	Allowed  bool
}

type sampleKey struct {
	role, action string
	verdict      iam.Verdict
}

// KeepSamples makes the evaluator keep the first request of each role, action and verdict.
func (e *Evaluator) KeepSamples() { e.samples = map[sampleKey]Sample{} }

// Samples returns the requests that were kept.
func (e *Evaluator) Samples() []Sample { return slices.Collect(maps.Values(e.samples)) }

func (e *Evaluator) sample(p *ParsedPrincipal, request iam.Request, path []iam.Layer, decision iam.Decision) {
	verdict := decision.Verdict
	if e.samples == nil || verdict == iam.Unknown {
		return
	}
	key := sampleKey{p.ID, strings.ToLower(request.Action), verdict}
	if _, have := e.samples[key]; !have && canSimulate(request, slices.Concat(p.Layers, path), decision.Reasons) {
		e.samples[key] = Sample{Question: questionOf(p, request), Allowed: verdict == iam.Allowed}
	}
}

// canSimulate reports whether the simulator would be deciding the same question.
// It cannot be asked about "some resource" or "any tags".
func canSimulate(request iam.Request, layers []iam.Layer, reasons []iam.Reason) bool {
	// A layer that it ignores matters if it may grant the request, or does deny it.
	mayGrant := func(layer iam.Layer) bool { return !layer.Kind.Traits().Simulated && layer.Kind.Traits().Grants }
	decides := func(reason iam.Reason) bool { return !reason.Layer.Traits().Simulated }
	return request.Resource != "" && !request.AnyRequestTags && !slices.ContainsFunc(layers, mayGrant) && !slices.ContainsFunc(reasons, decides)
}
