package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/publish"
)

// function is what lasts from one invocation to the next.
type function struct {
	defaults                request
	waivers, rules, reports *publish.Location
	publisher               *publish.Publisher
	log                     *slog.Logger

	scan    func(context.Context, audit.Options) (*report.Report, error)
	members func(context.Context, audit.Options) ([]audit.Member, error)
}

// reply counts what this scan found.
type reply struct {
	Complete bool `json:"complete"`
	Clusters int  `json:"clusters"`
	Failed   int  `json:"failed"`
	Unknown  int  `json:"unknown"`
	Waived   int  `json:"waived"`
	Gaps     int  `json:"gaps"`
}

func newFunction(ctx context.Context, log io.Writer) (*function, error) {
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	f := &function{defaults: s.Scan, log: slog.New(slog.NewJSONHandler(log, nil)), scan: audit.Scan, members: audit.Members}
	if f.waivers, err = optionalLocation(cfg, "WAIVERS", s.Waivers); err != nil {
		return nil, err
	}
	if f.rules, err = optionalLocation(cfg, "RULES", s.Rules); err != nil {
		return nil, err
	}
	if f.reports, err = optionalLocation(cfg, "REPORTS", s.Reports); err != nil {
		return nil, err
	}
	if f.reports == nil && (s.SecurityHub || s.TopicARN != "") {
		f.log.Warn("without " + envPrefix + "REPORTS there is no baseline: nothing is archived, and notifications repeat")
	}
	f.publisher = publish.New(cfg, publish.Sinks{
		Reports: f.reports, SecurityHub: s.SecurityHub, TopicARN: s.TopicARN, MetricsNamespace: s.MetricsNamespace, Log: log,
	})
	return f, nil
}

// optionalLocation returns nil for a setting that is empty.
func optionalLocation(cfg aws.Config, setting, url string) (*publish.Location, error) {
	if url == "" {
		return nil, nil
	}
	location, err := publish.ParseLocation(cfg, url)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", envPrefix, setting, err)
	}
	return location, nil
}

func (f *function) handle(ctx context.Context, event []byte) (any, error) {
	// Ending just ahead of Lambda leaves an error that names what hung.
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-250*time.Millisecond))
		defer cancel()
	}
	req, err := f.defaults.overriddenBy(event)
	if err != nil {
		return nil, err
	}
	opts, err := req.options()
	if err != nil {
		return nil, err
	}
	if req.Split {
		return f.splitIntoBatches(ctx, opts, req.BatchSize)
	}
	if req.Batch != "" {
		if opts.Members, err = f.readBatch(ctx, req.Batch); err != nil {
			return nil, err
		}
	}
	return f.audit(ctx, opts)
}

// audit publishes nothing unless it has its waivers, its rules and a report:
// anything less would raise waived findings or close real ones.
func (f *function) audit(ctx context.Context, opts audit.Options) (*reply, error) {
	waivers, err := readWaivers(ctx, f.waivers)
	if err != nil {
		return nil, err
	}
	if opts.Rules, err = readRules(ctx, f.rules); err != nil {
		return nil, err
	}
	opts.Timeout, opts.JudgingTime = divideTime(ctx)
	r, err := f.scan(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := r.Waive(waivers, r.ScannedAt); err != nil {
		return nil, fmt.Errorf("%s: %w", f.waivers, err)
	}
	f.logReport(r)
	// Most batches have none.
	if !r.FoundKarpenter() && opts.Members == nil {
		f.log.Warn("no Karpenter was found: check the accounts, regions and cluster names")
	}
	if err := f.publisher.Publish(ctx, r); err != nil {
		return nil, err
	}
	s := r.Summary
	return &reply{Complete: r.Complete, Clusters: s.Clusters, Failed: s.Failed, Unknown: s.Unknown, Waived: s.Waived, Gaps: len(r.Gaps)}, nil
}

// divideTime keeps a third of the time left, up to three minutes, back from reading.
// Half of that is for judging, and half for publishing.
func divideTime(ctx context.Context) (reading, judging time.Duration) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0, 0
	}
	left := time.Until(deadline)
	reserve := min(left/3, 3*time.Minute)
	return max(left-reserve, time.Millisecond), reserve / 2
}

// logReport makes a function with no sink useful, and one whose sinks fail.
func (f *function) logReport(r *report.Report) {
	for _, x := range r.Findings {
		f.log.Info("finding", "id", x.ID, "rule", x.Rule, "severity", x.Severity, "status", x.Status,
			"account", x.Account, "region", x.Region, "cluster", x.Cluster, "message", x.Message)
	}
	for _, g := range r.Gaps {
		f.log.Warn("gap", "account", g.Account, "region", g.Region, "cluster", g.Cluster, "operation", g.Operation, "error", g.Error)
	}
	for _, warning := range r.Warnings {
		f.log.Warn(warning)
	}
}
