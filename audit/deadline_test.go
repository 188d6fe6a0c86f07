package audit

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/report"
)

func stoppedDemo(t *testing.T, judgingTime time.Duration) (context.Context, *audit) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	stop()
	a, err := open(ctx, Options{Snapshot: Demo(), JudgingTime: judgingTime})
	if err != nil {
		t.Fatal(err)
	}
	return ctx, a
}

func TestStoppedScanStillJudgesWhatItRead(t *testing.T) {
	t.Parallel()
	ctx, a := stoppedDemo(t, time.Hour)
	if r := a.report(a.live, a.judge(ctx, a.clustersOf(a.live), withFixes)); !r.Complete || r.Summary.Failed == 0 {
		t.Errorf("complete: %t; summary: %+v", r.Complete, r.Summary)
	}
}

func TestClustersThatTimeLeftUnjudgedAreGaps(t *testing.T) {
	t.Parallel()
	ctx, a := stoppedDemo(t, time.Nanosecond)
	<-a.judging.Done()
	r := a.report(a.live, a.judge(ctx, a.clustersOf(a.live), withFixes))
	if r.Complete || r.Summary.Passed > 0 || len(r.Gaps) != len(r.Clusters) {
		t.Errorf("complete: %t; summary: %+v; gaps: %v", r.Complete, r.Summary, r.Gaps)
	}
}

func TestFixThatTimeLeftUnprovenIsNotOffered(t *testing.T) {
	t.Parallel()
	ctx, a := stoppedDemo(t, time.Hour)
	clusters := a.judge(ctx, a.clustersOf(a.live), withoutFixes)
	for _, c := range clusters {
		proveFixes(ctx, c)
	}
	stuck, found := lists.Find(a.report(a.live, clusters).Findings, func(f report.Finding) bool { return f.Rule == "cannot-terminate" })
	if !found || len(stuck.Fix.Statements) > 0 || !strings.Contains(stuck.Fix.Summary, "No statement is offered") {
		t.Errorf("fix: %+v", stuck.Fix)
	}
}

func TestRedactionThatTimeLeftUnverifiedIsAGap(t *testing.T) {
	t.Parallel()
	ctx, a := stoppedDemo(t, time.Nanosecond)
	<-a.judging.Done()
	if _, gaps := a.redacted(ctx, []byte("key")); len(gaps) != 1 || gaps[0].Operation != "--redact" {
		t.Errorf("gaps: %v", gaps)
	}
}
