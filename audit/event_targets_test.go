package audit

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
)

// sendingThroughRole closes the queue to EventBridge, and gives each target a role
// that may call one action.
func sendingThroughRole(action string) *accounttest.Cluster {
	c := newStaging()
	trust := accounttest.Document(`{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},"Action":"sts:AssumeRole"}`)
	role := c.PutRole("sender", trust, accounttest.Allowing(action))
	queue := c.Region.Queues[c.Queue]
	queue.Attributes.Value.Policy = ""
	for i := range queue.Rules.Value {
		queue.Rules.Value[i].Targets = snapshot.Have([]snapshot.EventTarget{{ID: "queue", Role: role}})
	}
	c.Region.Queues[c.Queue] = queue
	return c
}

func TestRoleOfAnEventTargetIsReadAndJudged(t *testing.T) {
	serve(t, sendingThroughRole("sqs:SendMessage"))
	wantVerdicts(t, scan(t, onlyStaging))
	serve(t, sendingThroughRole("sns:Publish"))
	wantVerdicts(t, scan(t, onlyStaging), "fail interruption-broken")
}

func TestDeniedEventTargetsMatterOnlyBehindAClosedQueue(t *testing.T) {
	denied := awstest.Fault{Kind: awstest.Deny, Action: "events:ListTargetsByRule"}
	serve(t, newStaging()).Inject(denied)
	r := scan(t, onlyStaging)
	if wantVerdicts(t, r); !r.Complete {
		t.Errorf("gaps: %v", r.Gaps)
	}
	serve(t, sendingThroughRole("sqs:SendMessage")).Inject(denied)
	wantVerdicts(t, scan(t, onlyStaging), "unknown interruption-broken")
}
