package karpenter

import (
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// PossibleCalls returns the Calls and LifecycleCalls that some version in one of the ranges makes.
func PossibleCalls(ranges ...Range) (calls, lifecycleCalls []Call) {
	possible := func(call Call) bool { return slices.ContainsFunc(ranges, call.Versions.overlaps) }
	return lists.Filter(data().Calls, possible), lists.Filter(data().LifecycleCalls, possible)
}

// PossibleEras returns the eras of the versions in the ranges, the oldest first.
func PossibleEras(ranges ...Range) []Era {
	return lists.Filter(data().Eras, func(era Era) bool { return slices.ContainsFunc(ranges, era.Versions.overlaps) })
}
