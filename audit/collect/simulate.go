package collect

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

const (
	concurrentSimulations = 4
	// maxFailedSimulations is how many calls may run out of retries before the asking ends.
	maxFailedSimulations = 5
)

// QuestionSet is what one cluster asks of the simulator.
type QuestionSet struct {
	Questions []snapshot.Question
	// Calls is about how many calls a sample of them may take. With 0, each is sent as it is.
	Calls int
}

// Simulate puts the questions to iam:SimulatePrincipalPolicy and records an
// entry for each in the account's Simulations, Unread where it got no answer.
func (c *Collector) Simulate(ctx context.Context, s *snapshot.Snapshot, account *snapshot.Account, sets ...QuestionSet) {
	sets = lists.Filter(sets, func(set QuestionSet) bool { return len(set.Questions) > 0 })
	if len(sets) == 0 {
		return
	}
	for _, set := range sets {
		for _, question := range set.Questions {
			snapshot.Put(&account.Simulations, question.Key(), snapshot.Lookup[snapshot.Simulation]{})
		}
	}
	reader, err := c.reader(ctx, account.ID)
	if err == nil {
		run := &simulatorRun{reader: reader, now: s.TakenAt, answers: account.Simulations}
		for _, set := range sets {
			run.answer(ctx, set)
		}
		err = run.err
	}
	if err == nil {
		return
	}
	c.addGaps(s, account.ID, "", err, gap.SCPs)
	if !account.SCPsUnread() {
		return
	}
	// Only now does it matter why the SCPs themselves could not be read.
	causes := account.Organization.Failures
	if len(causes) == 0 {
		causes = []snapshot.Failure{{Operation: "organizations:ListPoliciesForTarget", Error: "the account's service control policies were not read"}}
	}
	c.addFailures(s, account.ID, "", causes, gap.SCPs)
}

// A simulatorRun asks one account's questions.
type simulatorRun struct {
	reader  *accountReader
	now     time.Time
	answers simulations
	err     error
	// admitted is set once a call has worked, and ended once no more are worth making.
	admitted, ended bool
	failedCalls     int
}

func (r *simulatorRun) answer(ctx context.Context, set QuestionSet) {
	// The order of keys makes the sample the same in every scan.
	byKey := lists.GroupBy(set.Questions, snapshot.Question.Key)
	open := lists.Filter(lists.Keys(byKey), func(key string) bool { return !r.answers[key].Found() })
	questions := lists.Map(open, func(key string) snapshot.Question { return byKey[key][0] })
	if set.Calls == 0 {
		r.send(ctx, exactBatches(questions))
		return
	}
	sent := sample(mergedBatches(questions), set.Calls)
	r.send(ctx, sent)
	exact := r.extend(sent, questions)

	// What was not allowed is asked again by itself, to learn which requests it holds
	// for. If nothing was allowed, as behind a network perimeter, there is no more to learn.
	allowed := func(q snapshot.Question) bool { return r.answers[q.Key()].Value.AllowedByOrganization }
	if slices.ContainsFunc(questions, allowed) {
		doubted := lists.Filter(questions, func(q snapshot.Question) bool { return !allowed(q) && !exact[q.Key()] })
		r.send(ctx, sample(exactBatches(doubted), set.Calls))
	}
}

// extend gives each question that was not sent the answer to the closest that was.
// It returns the keys of those that were answered just as they are.
func (r *simulatorRun) extend(sent []*batch, questions []snapshot.Question) (exact map[string]bool) {
	exact = map[string]bool{}
	asked := map[requestKind][]snapshot.Question{}
	for _, b := range sent {
		for _, q := range b.questions {
			key := q.Key()
			exact[key], asked[kindOf(q)] = b.isExactFor(q) && r.answers[key].Found(), append(asked[kindOf(q)], q)
		}
	}
	for _, q := range questions {
		key := q.Key()
		if _, wasSent := exact[key]; wasSent {
			continue
		}
		other := closest(q, asked[kindOf(q)])
		if answer := r.answers[other.Key()]; answer.Found() {
			answer.Value.Borrowed, answer.Value.OtherKeys = true, keysThatDiffer(q, other)
			r.answers[key] = answer
		}
	}
	return exact
}

// send makes the first call alone, so that a scanner without the permission is refused once.
func (r *simulatorRun) send(ctx context.Context, batches []*batch) {
	type reply struct {
		*batch
		answers simulations
		err     error
	}
	for len(batches) > 0 && !r.ended {
		size := 1
		if r.admitted {
			size = min(concurrentSimulations, len(batches))
		}
		replies, _ := parallel.Map(batches[:size], func(b *batch) (reply, error) {
			answers, err := r.reader.simulate(ctx, b, r.now)
			return reply{b, answers, err}, nil
		})
		batches = slices.Clip(batches[size:])
		for _, reply := range replies {
			maps.Copy(r.answers, reply.answers)
			switch {
			case reply.err == nil:
				r.admitted = true
			case awsclient.HasCode(reply.err, "InvalidInput") && len(reply.actions()) > 1:
				// AWS does not take every mix of actions, and does not document which.
				batches = append(batches, reply.byAction()...)
			default:
				r.fail(ctx, reply.err)
			}
		}
	}
}

func (r *simulatorRun) fail(ctx context.Context, err error) {
	r.err = errors.Join(r.err, err)
	if !awsclient.HasCode(err, "InvalidInput", "PolicyEvaluation", "NoSuchEntity", "ValidationError") {
		r.failedCalls++
	}
	r.ended = r.ended || awsclient.IsDenied(err) || ctx.Err() != nil || r.failedCalls >= maxFailedSimulations
}
