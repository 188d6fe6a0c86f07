// Package parallel runs independent work at once, and shared work once.
package parallel

import (
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Unlimited gives every item its own goroutine. It suits calls that a rate
// limiter already holds back.
const Unlimited = -1

// Each calls do for every item, at most limit at a time, and waits for all.
func Each[T any](limit int, items []T, do func(T)) {
	Errors(limit, items, func(item T) error { do(item); return nil })
}

// Errors is Each for work that can fail. It goes on after a failure, and returns
// each item's error, or nil, in the items' order.
func Errors[T any](limit int, items []T, do func(T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error { errs[i] = do(item); return nil })
	}
	_ = group.Wait() // no task returns an error
	return errs
}

// Do runs the tasks at once and waits for them.
func Do(tasks ...func()) { Each(Unlimited, tasks, func(task func()) { task() }) }

// Map calls convert for every item at once. It returns every result, in the
// items' order, and every error, joined.
func Map[T, R any](items []T, convert func(T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i], errs[i] = convert(item) })
	}
	group.Wait()
	return results, errors.Join(errs...)
}

// Memo computes each key's value once, however many goroutines ask for it. The
// zero Memo is ready to use.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

// Get returns what compute returned the first time that key was asked for.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	result, ok := m.results[key]
	if !ok {
		if m.results == nil {
			m.results = map[K]func() (V, error){}
		}
		result = sync.OnceValues(compute)
		m.results[key] = result
	}
	m.mu.Unlock()
	return result()
}
