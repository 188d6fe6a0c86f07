package collect

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

func (r regionReader) queue(ctx context.Context, name string) snapshot.Queue {
	queue := snapshot.Queue{ARN: r.arn("sqs", r.account.id, name)}
	parallel.Do(
		func() { queue.Attributes = r.queueAttributes(ctx, name) },
		func() { queue.Rules = listing(r.rulesTargeting(ctx, queue.ARN)) })
	return queue
}

// queueAttributes spells out the queue's URL, because SecurityAudit does not
// allow sqs:GetQueueUrl.
func (r regionReader) queueAttributes(ctx context.Context, name string) snapshot.Lookup[snapshot.QueueAttributes] {
	domain := "amazonaws.com"
	if r.partition == "aws-cn" {
		domain += ".cn"
	}
	out, err := sqs.NewFromConfig(r.cfg).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl:       aws.String(fmt.Sprintf("https://sqs.%s.%s/%s/%s", r.cfg.Region, domain, r.account.id, name)),
		AttributeNames: []types.QueueAttributeName{types.QueueAttributeNamePolicy, types.QueueAttributeNameKmsMasterKeyId},
	})
	if err != nil {
		return failed[snapshot.QueueAttributes](err)
	}
	return snapshot.Have(snapshot.QueueAttributes{
		Policy: out.Attributes[string(types.QueueAttributeNamePolicy)],
		KMSKey: out.Attributes[string(types.QueueAttributeNameKmsMasterKeyId)],
	})
}

// rulesTargeting looks on the default bus, the only one that gets AWS's own events.
func (r regionReader) rulesTargeting(ctx context.Context, queueARN string) ([]snapshot.EventRule, error) {
	client := eventbridge.NewFromConfig(r.cfg)
	var names []string
	for input := (&eventbridge.ListRuleNamesByTargetInput{TargetArn: &queueARN}); ; {
		page, err := client.ListRuleNamesByTarget(ctx, input)
		if err != nil {
			return nil, err
		}
		names = append(names, page.RuleNames...)
		if input.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
			break
		}
	}
	rules, err := parallel.Map(lists.Names(names), func(name string) (snapshot.EventRule, error) {
		var out *eventbridge.DescribeRuleOutput
		var targets snapshot.Lookup[[]snapshot.EventTarget]
		var err error
		parallel.Do(
			func() { out, err = client.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name}) },
			func() { targets = listing(listTargets(ctx, client, name, queueARN)) })
		if err != nil {
			return snapshot.EventRule{}, unlessMissing(err)
		}
		rule := snapshot.EventRule{ARN: aws.ToString(out.Arn), Enabled: out.State != eventtypes.RuleStateDisabled, Pattern: aws.ToString(out.EventPattern), Targets: targets}
		if rule.Pattern == "" {
			return snapshot.EventRule{}, nil // it runs on a schedule, and carries no event
		}
		return rule, nil
	})
	return lists.Filter(rules, func(rule snapshot.EventRule) bool { return rule.ARN != "" }), err
}

// listTargets returns those of a rule's targets that name the queue.
func listTargets(ctx context.Context, client *eventbridge.Client, rule, queueARN string) ([]snapshot.EventTarget, error) {
	var targets []snapshot.EventTarget
	for input := (&eventbridge.ListTargetsByRuleInput{Rule: &rule}); ; {
		page, err := client.ListTargetsByRule(ctx, input)
		if err != nil {
			return nil, unlessMissing(err)
		}
		for _, target := range page.Targets {
			if aws.ToString(target.Arn) == queueARN {
				targets = append(targets, eventTargetOf(target))
			}
		}
		if input.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
			return targets, nil
		}
	}
}

func eventTargetOf(target eventtypes.Target) snapshot.EventTarget {
	var template string
	if target.InputTransformer != nil {
		template = aws.ToString(target.InputTransformer.InputTemplate)
	}
	return snapshot.EventTarget{
		ID: aws.ToString(target.Id), Role: aws.ToString(target.RoleArn),
		Input: snapshot.TargetInputOf(aws.ToString(target.Input), aws.ToString(target.InputPath), template),
	}
}
