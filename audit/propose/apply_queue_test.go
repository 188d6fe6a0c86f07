package propose

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

func TestApplyQueue(t *testing.T) {
	const newQueue = queueARN + "-2"
	liveQueue := Object{"arn": queueARN, "name": "events"}
	liveRule := Object{"arn": spotRule, "name": "spot", "event_pattern": "spot", "state": "ENABLED", "is_enabled": true}
	liveTarget := Object{"arn": queueARN, "rule": "spot", "event_bus_name": "default"}
	livePolicyOfQueue := Object{"queue_url": queueURL, "policy": "old"}
	madeQueue := Object{"arn": Unknown, "url": Unknown, "name": "events-2", "policy": Unknown}
	rule := func(key string) Entry {
		return Create(`aws_cloudwatch_event_rule.r["`+key+`"]`, Object{"arn": Unknown, "name": Unknown, "name_prefix": "k-", "event_pattern": key})
	}
	target := func(key string) Entry {
		return Create(`aws_cloudwatch_event_target.t["`+key+`"]`, Object{"arn": Unknown, "rule": Unknown}).
			From("arn", "aws_sqs_queue.q.arn").From("rule", "aws_cloudwatch_event_rule.r", "each.key")
	}

	runScenarios(t, []scenario{{
		name:    "a rule is disabled by either attribute",
		entries: []Entry{Update("aws_cloudwatch_event_rule.r", liveRule, Object{"is_enabled": false, "event_pattern": "new"})},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.Rules.Value[0] = snapshot.EventRule{ARN: spotRule, Pattern: "new"}
		},
	}, {
		name:    "a target and the queue's policy are destroyed",
		entries: []Entry{Destroy("aws_cloudwatch_event_target.t", liveTarget), Destroy("aws_sqs_queue_policy.p", livePolicyOfQueue)},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.Rules.Value, c.Queue.Value.Attributes.Value.Policy = nil, ""
		},
	}, {
		name:    "a re-keyed target keeps its rule",
		entries: []Entry{Create("aws_cloudwatch_event_target.new", liveTarget), Destroy("aws_cloudwatch_event_target.old", liveTarget)},
		notes:   []string{nothingChanges},
	}, {
		name:    "a target is set to send a part of the event",
		entries: []Entry{Update("aws_cloudwatch_event_target.t", liveTarget, Object{"input_path": "$.detail"})},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.Rules.Value[0].Targets = snapshot.Have([]snapshot.EventTarget{{Input: snapshot.ReplacedEvent}})
		},
	}, {
		name:    "a target on another bus gets no interruptions",
		entries: []Entry{Create("aws_cloudwatch_event_target.t", Merge(liveTarget, Object{"event_bus_name": "orders"}))},
		notes:   []string{nothingChanges},
	}, {
		name:    "an unknown policy is not taken for none",
		entries: []Entry{Update("aws_sqs_queue_policy.p", livePolicyOfQueue, Object{"policy": Unknown})},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.Attributes = snapshot.Unknown[snapshot.QueueAttributes]()
		},
		notes: []string{"policy is known only"},
	}, {
		name:    "the queue is encrypted",
		entries: []Entry{Update("aws_sqs_queue.q", liveQueue, Object{"kms_master_key_id": "alias/aws/sqs"})},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.Attributes.Value.KMSKey = "alias/aws/sqs"
		},
	}, {
		name:    "a queue that the controller still names is missed",
		entries: []Entry{Destroy("aws_sqs_queue.q", liveQueue)},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.Attributes = snapshot.Missing[snapshot.QueueAttributes]()
		},
	}, {
		name:    "interruption handling is turned off",
		entries: []Entry{Destroy("aws_sqs_queue.q", liveQueue), Update("aws_iam_policy.p", livePolicy, Object{"policy": controllerPolicy("*")})},
		want: func(a *snapshot.Account, c *outcome) {
			a.Policies[ownPolicy], c.Queue = managed("karpenter", controllerPolicy("*")), snapshot.Missing[snapshot.Queue]()
		},
		notes: []string{"queue-setting"},
	}, {
		name: "interruption handling is turned on",
		given: func(a *snapshot.Account) {
			a.Policies[ownPolicy] = managed("karpenter", controllerPolicy("*"))
			a.Regions[region].Queues = nil
			for _, name := range karpenter.UsualQueueNames("shop") {
				snapshot.Put(&a.Regions[region].Queues, name, snapshot.Queue{Attributes: snapshot.Missing[snapshot.QueueAttributes]()})
			}
		},
		entries: []Entry{
			Create("aws_sqs_queue.q", madeQueue), rule("a"), rule("b"), target("b"),
			Create("aws_sqs_queue_policy.p", Object{"queue_url": Unknown, "policy": "new"}).From("queue_url", "aws_sqs_queue.q.url"),
			Update("aws_iam_policy.p", livePolicy, Object{"policy": allow("sqs:*", newQueue)}),
		},
		want: func(a *snapshot.Account, c *outcome) {
			a.Policies[ownPolicy] = managed("karpenter", allow("sqs:*", newQueue))
			arn := "arn:aws:events:eu-west-1:" + accountID + ":rule/" + generated("k-", rule("b").Address)
			c.Queue = snapshot.Have(snapshot.Queue{
				ARN: newQueue, Attributes: snapshot.Have(snapshot.QueueAttributes{Policy: "new"}),
				Rules: snapshot.Have([]snapshot.EventRule{{ARN: arn, Enabled: true, Pattern: "b"}}),
			})
		},
	}, {
		name: "a renamed queue takes the old one's place",
		entries: []Entry{
			Replace("aws_sqs_queue.q", liveQueue, madeQueue),
			Update("aws_cloudwatch_event_target.t", liveTarget, Object{"arn": Unknown}).From("arn", "aws_sqs_queue.q.arn"),
		},
		want: func(_ *snapshot.Account, c *outcome) {
			c.Queue.Value.ARN, c.Queue.Value.Attributes.Value.Policy = newQueue, ""
		},
		notes: []string{"queue-setting"},
	}, {
		name:    "another application's queue is ignored",
		entries: []Entry{Create("aws_sqs_queue.q", madeQueue), rule("a"), target("a")},
		notes:   []string{nothingChanges},
	}})
}
