package karpenter

import (
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// FeatureBehind returns the feature without which no version in r sends an action,
// or "". resourceType, such as placement-group, is empty if it is not known.
func FeatureBehind(r Range, action, resourceType string) Feature {
	calls := lists.Filter(slices.Concat(data().Calls, data().LifecycleCalls), func(call Call) bool {
		return call.Action == action && call.Versions.overlaps(r)
	})
	calls = lists.Prefer(calls, func(call Call) bool { return slices.Contains(slices.Concat(call.Creates, call.Uses), resourceType) })
	if features := lists.Set(lists.Map(calls, func(call Call) Feature { return call.Feature })); len(features) == 1 {
		return features[0]
	}
	return ""
}
