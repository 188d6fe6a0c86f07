package audit

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// defaultJudgingTime leaves time to write the report within two seconds.
const defaultJudgingTime = time.Second

var errOutOfTime = errors.New("the scan was stopped before this was checked")

func (o Options) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, o.Timeout)
}

// judgingContext returns a context that outlasts the one for reading by JudgingTime,
// so that a scan which is stopped still judges what it has read.
func (o Options) judgingContext(reading context.Context) context.Context {
	judging, cancel := context.WithCancelCause(context.WithoutCancel(reading))
	grace := cmp.Or(o.JudgingTime, defaultJudgingTime)
	context.AfterFunc(reading, func() {
		time.AfterFunc(grace, func() { cancel(errOutOfTime) })
	})
	return judging
}
