package rego

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	opa "github.com/open-policy-agent/opa/v1/rego"
)

// What a custom rule may take on one cluster.
var (
	timeLimit          = 20 * time.Second
	memoryLimit uint64 = 1 << 30
)

// The beginnings of the errors for those limits.
var (
	errTime   = errors.New("it did not finish")
	errMemory = errors.New("it took more than")
)

// heapUsers is held for reading while a cluster is judged. Go measures only the
// whole heap, so a rule's own memory is known only with the write lock held.
var heapUsers sync.RWMutex

// evaluateWithLimits runs a custom rule. The caller holds heapUsers for reading.
func (e *evaluator) evaluateWithLimits(ctx context.Context, rule *Rule) (opa.ResultSet, error) {
	attempt := func() (opa.ResultSet, error) {
		if earlier := rule.limitError.Load(); earlier != nil {
			return nil, *earlier
		}
		limited, release := withLimits(ctx)
		defer release()
		return e.evaluate(limited, rule)
	}

	results, err := attempt()
	if errors.Is(err, errMemory) && rule.limitError.Load() == nil {
		// Other clusters may have grown the heap, so try once more with them paused.
		heapUsers.RUnlock()
		defer heapUsers.RLock()
		heapUsers.Lock()
		defer heapUsers.Unlock()
		runtime.GC()
		results, err = attempt()
	}
	if errors.Is(err, errMemory) || errors.Is(err, errTime) {
		rule.limitError.Store(&err)
	}
	return results, err
}

// withLimits returns a context that ends, with the reason as its cause, when a
// rule has run too long or the heap has grown too much under it.
func withLimits(ctx context.Context) (limited context.Context, release func()) {
	ctx, stopClock := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("%w within %s", errTime, timeLimit))
	ctx, cancel := context.WithCancelCause(ctx)
	allowed := memoryLimit
	ceiling := heapSize() + allowed
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(50 * time.Millisecond):
				if heapSize() > ceiling {
					cancel(fmt.Errorf("%w %d MB of memory", errMemory, allowed>>20))
				}
			}
		}
	}()
	return ctx, func() { cancel(nil); stopClock() }
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
