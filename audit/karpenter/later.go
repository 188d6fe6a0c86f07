package karpenter

import "slices"

// LaterCall is a call that only the later versions in a Range make.
type LaterCall struct {
	// Since is the first version that makes it.
	Since string `json:"since"`
	Call  Call   `json:"call"`
}

// LaterCalls returns the calls that begin within r, the earliest first.
func LaterCalls(r Range) []LaterCall {
	calls := slices.Concat(data().Calls, data().LifecycleCalls)
	slices.SortStableFunc(calls, func(x, y Call) int { return int(x.Versions.from - y.Versions.from) })
	var later []LaterCall
	for _, call := range calls {
		if r.from < call.Versions.from && call.Versions.from <= r.to {
			later = append(later, LaterCall{Since: call.Versions.String(), Call: call})
		}
	}
	return later
}
