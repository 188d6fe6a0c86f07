package collect

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// allowedAmong puts the questions to a simulator that denies one resource, and says
// which of them it allowed.
func allowedAmong(t *testing.T, questions []snapshot.Question, denied string, faults ...awstest.Fault) []bool {
	t.Helper()
	server := serve(t, newMember().Account)
	server.Inject(faults...)
	server.Simulator = func(q snapshot.Question) snapshot.Simulation {
		return snapshot.Simulation{Allowed: q.Resource != denied, AllowedByOrganization: q.Resource != denied}
	}
	c := newTestCollector(t, server, Options{})
	s := collectWith(t, c)
	c.Simulate(t.Context(), s, s.Accounts[0], QuestionSet{Questions: questions, Calls: 10})
	return lists.Map(questions, func(q snapshot.Question) bool { return s.Accounts[0].Simulations[q.Key()].Value.AllowedByOrganization })
}

func TestOneDeniedResourceLeavesTheOthersOfItsCallAllowed(t *testing.T) {
	t.Parallel()
	questions := questionsFor(newMember())
	questions[1].Action, questions[1].Resource = questions[0].Action, questions[0].Resource+"0"
	same(t, "allowed", []bool{true, false, true}, allowedAmong(t, questions, questions[1].Resource))
}

func TestActionsThatAWSWillNotMixAreSentSingly(t *testing.T) {
	t.Parallel()
	invalid := awstest.Fault{Kind: awstest.Invalid, Action: "iam:Simulate*", Mentions: "ec2:CreateTags", Times: 1}
	same(t, "allowed", []bool{true, true, true}, allowedAmong(t, questionsFor(newMember()), "", invalid))
}

func TestCallThatRunsOutOfRetriesDoesNotEndTheAsking(t *testing.T) {
	t.Parallel()
	throttled := awstest.Fault{Kind: awstest.Throttle, Action: "iam:Simulate*", Times: 8}
	same(t, "allowed", []bool{true, true, true}, allowedAmong(t, questionsFor(newMember()), "", throttled))
}
