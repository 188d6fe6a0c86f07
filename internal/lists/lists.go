// Package lists holds the operations on slices that package slices lacks. None
// of them changes its argument.
package lists

import (
	"cmp"
	"maps"
	"slices"
)

// Filter returns the items that keep accepts.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Prefer returns the items that better accepts, or all of them if it accepts none.
func Prefer[T any](items []T, better func(T) bool) []T {
	if best := Filter(items, better); len(best) > 0 {
		return best
	}
	return items
}

// Map returns the result of convert for each item.
func Map[T, R any](items []T, convert func(T) R) []R {
	converted := make([]R, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Find returns the first item that matches.
func Find[T any](items []T, matches func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return item, false
}

// GroupBy returns the items under their keys, each group in the items' order.
func GroupBy[T any, K comparable](items []T, keyOf func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		key := keyOf(item)
		groups[key] = append(groups[key], item)
	}
	return groups
}

// Set returns the items sorted and without repeats.
func Set[T cmp.Ordered](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }

// Names returns the names sorted, without repeats or empty ones.
func Names(names []string) []string {
	return Filter(Set(names), func(name string) bool { return name != "" })
}

// Keys returns a map's keys in order.
func Keys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
