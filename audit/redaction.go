package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/redact"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// redacted returns the live snapshot with its names replaced. Both are judged, and it is a
// gap if their findings differ, as a rare wildcard can make them.
func (a *audit) redacted(ctx context.Context, key []byte) (*snapshot.Snapshot, []report.Gap) {
	unchanged := func(name string) string { return name }
	s, redactor := redact.Snapshot(a.live.snapshot, key)
	original, shared := a.offline(a.live.snapshot, unchanged), a.offline(s, redactor.Text)
	before := original.countFindings(ctx, redactor.Text)
	shared.copyAnswers(ctx, a.live.snapshot, redactor)
	after := shared.countFindings(ctx, unchanged)

	if a.judging.Err() != nil {
		return s, []report.Gap{{Kind: gap.Setting, Operation: "--redact", Error: "the snapshot is redacted, but the run was stopped before its findings were compared"}}
	}
	var changed []string
	for _, kind := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[kind] != after[kind] {
			changed = append(changed, kind.rule)
		}
	}
	if len(changed) == 0 {
		return s, nil
	}
	return s, []report.Gap{{
		Kind: gap.Setting, Operation: "--redact",
		Error: fmt.Sprintf("the snapshot is redacted, but no longer gives the same result for %s", text.List(lists.Set(changed), "and")),
	}}
}

// offline returns an audit of a snapshot as it would be saved. rename gives the names that
// the snapshot has for those in the flags.
func (a *audit) offline(s *snapshot.Snapshot, rename func(string) string) *audit {
	other := &audit{resolver: a.resolver, engine: a.engine, judging: a.judging, versions: map[string]karpenter.Range{}}
	other.options.Context = convertContext(a.options.Context, rename)
	for cluster, version := range a.versions {
		other.versions[rename(cluster)] = version
	}
	other.live = other.resolve(s, other.versions, nil)
	other.proposed = other.live
	return other
}

func convertContext(keys iam.Context, convert func(string) string) iam.Context {
	converted := iam.Context{}
	for key, values := range keys {
		converted[redact.ConditionKey(key, convert)] = lists.Map(values, func(value string) string { return redact.ConditionValue(key, value, convert) })
	}
	return converted
}

// copyAnswers gives a redacted snapshot the simulator's answers. Only judging shows its
// questions, and with their names restored they are those of the original.
func (a *audit) copyAnswers(ctx context.Context, original *snapshot.Snapshot, redactor *redact.Redactor) {
	pending := lists.Filter(a.clustersOf(a.live), func(c *judgedCluster) bool { return c.observed().SCPsUnread() })
	for range maxRounds {
		pending = lists.Filter(a.judge(ctx, pending, withFixes), func(c *judgedCluster) (answered bool) {
			answers := original.Account(redactor.Restore(c.observed().ID)).Simulations
			for _, question := range c.Questions {
				if answer, ok := answers[restoreQuestion(question, redactor).Key()]; ok {
					snapshot.Put(&c.observed().Simulations, question.Key(), redactor.Answer(answer))
					answered = true
				}
			}
			return answered
		})
	}
}

func restoreQuestion(q snapshot.Question, redactor *redact.Redactor) snapshot.Question {
	q.Role, q.Resource, q.Context = redactor.Restore(q.Role), redactor.Restore(q.Resource), convertContext(q.Context, redactor.Restore)
	slices.Sort(q.Context["aws:TagKeys"])
	return q
}

// A findingKind is as much of a finding as redaction must leave the same.
type findingKind struct {
	rule, cluster string
	status        report.Status
	severity      report.Severity
	resources     int
}

func (a *audit) countFindings(ctx context.Context, rename func(string) string) map[findingKind]int {
	counts := map[findingKind]int{}
	r := a.report(a.live, a.judge(ctx, a.clustersOf(a.live), withoutFixes))
	for _, g := range r.Gaps {
		counts[findingKind{rule: "the gaps", cluster: rename(g.Cluster)}] = 1
	}
	for _, f := range r.Findings {
		counts[findingKind{f.Rule, rename(f.Cluster), f.Status, f.Severity, len(f.Resources)}]++
	}
	return counts
}
