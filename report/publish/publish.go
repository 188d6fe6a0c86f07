// Package publish sends a report to S3, Security Hub, SNS and CloudWatch.
//
// Everything is kept by account, so runs over different accounts never meet.
// Security Hub and SNS each have their own record of what is pending or was
// sent. So the baseline moves on while one of them is down, and a later run,
// retry or not, delivers exactly what is missing.
package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/securityhub"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/karpaudit/karpaudit/internal/parallel"
	"github.com/karpaudit/karpaudit/report"
)

// Sinks says where reports go. A zero field turns its sink off.
type Sinks struct {
	// Reports is a folder. Without it there is no baseline, so nothing is ever
	// archived, and what was notified is forgotten when the process ends.
	Reports     *Location
	SecurityHub bool
	TopicARN    string
	// MetricsNamespace turns on metrics, which are written to Log.
	MetricsNamespace string
	Log              io.Writer
}

// Publisher publishes one report at a time.
type Publisher struct {
	store    store
	hub      *hub
	notifier *notifier
	metrics  metrics
}

// New returns a Publisher that calls AWS with cfg.
func New(cfg aws.Config, sinks Sinks) *Publisher {
	p := &Publisher{store: store{sinks.Reports}, metrics: metrics{sinks.Log, sinks.MetricsNamespace}}
	if sinks.SecurityHub {
		p.hub = &hub{client: securityhub.NewFromConfig(cfg), sts: sts.NewFromConfig(cfg), region: cfg.Region, store: p.store}
	}
	if sinks.TopicARN != "" {
		p.notifier = &notifier{client: sns.NewFromConfig(cfg), topic: sinks.TopicARN, store: p.store, unsaved: map[string]announced{}}
	}
	return p
}

// Publish compares each account's part of r with its baseline and sends it to
// every sink, whichever of them fail. It adds to r the gaps that only a baseline
// shows. After an error it is safe to call again.
func (p *Publisher) Publish(ctx context.Context, r *report.Report) error {
	accounts := splitByAccount(r)
	prepareErr := p.prepare(ctx, accounts)
	for _, a := range accounts {
		r.Gaps = append(r.Gaps, a.report.Gaps...)
	}
	r.Finish()
	// A stale finding would reopen what the later scan archived, and nothing would close it again.
	accounts = slices.DeleteFunc(accounts, func(a *account) bool { return a.superseded })

	var (
		sinks                 sync.WaitGroup
		s3Err, hubErr, snsErr error
	)
	sinks.Go(func() { s3Err = forEachAccount(ctx, accounts, p.store.save) })
	if p.hub != nil {
		sinks.Go(func() { hubErr = p.hub.deliver(ctx, accounts) })
	}
	if p.notifier != nil {
		sinks.Go(func() { snsErr = p.notifier.notify(ctx, accounts) })
	}
	metricsErr := p.metrics.writeGauges(accounts)
	sinks.Wait()

	err := errors.Join(sinkError("S3", errors.Join(prepareErr, s3Err)),
		sinkError("Security Hub", hubErr), sinkError("SNS", snsErr), sinkError("metrics", metricsErr))
	if err != nil {
		return err
	}
	return sinkError("metrics", p.metrics.writeHeartbeat())
}

func (p *Publisher) prepare(ctx context.Context, accounts []*account) error {
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	return forEachAccount(ctx, accounts, func(ctx context.Context, a *account) error {
		err := p.store.compare(ctx, a)
		if err == nil && p.hub != nil {
			err = p.hub.queueResolved(ctx, a)
		}
		a.canReplaceBaseline = err == nil
		return err
	})
}

const accountsAtOnce = 8

// forEachAccount goes on after a failure. It returns the first few errors only, since
// one cause usually fails every account alike.
func forEachAccount(ctx context.Context, accounts []*account, do func(context.Context, *account) error) error {
	return joinFirstErrors(parallel.Errors(accountsAtOnce, accounts, func(a *account) error { return do(ctx, a) }))
}

func joinFirstErrors(errs []error) error {
	const shown = 3
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) > shown {
		errs = append(errs[:shown], fmt.Errorf("and %d more errors", len(errs)-shown))
	}
	return errors.Join(errs...)
}

// withHalfTheTime keeps a step that hangs from starving those after it.
func withHalfTheTime(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Until(deadline)/2)
}

func sinkError(sink string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", sink, err)
}
