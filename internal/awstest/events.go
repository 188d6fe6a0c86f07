package awstest

import (
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

var queueHandlers = map[string]handler{
	"GetQueueAttributes": func(r *request) any {
		name := iam.NameOf(r.Params.Get("QueueUrl"))
		attributes := r.region().Queues[name].Attributes
		if !attributes.Found() {
			return notFound("QueueDoesNotExist", name)
		}
		return object{"Attributes": object{"Policy": attributes.Value.Policy, "KmsMasterKeyId": attributes.Value.KMSKey}}
	},
	"ListRuleNamesByTarget": func(r *request) any {
		target, _ := iam.ParseARN(r.Params.Get("TargetArn"))
		rules, next := page(r, r.region().Queues[target.Resource].Rules.Value, "NextToken", "")
		return object{"RuleNames": lists.Map(rules, func(rule snapshot.EventRule) string { return iam.NameOf(rule.ARN) }), "NextToken": next}
	},
	"DescribeRule": func(r *request) any {
		for _, queue := range r.region().Queues {
			for _, rule := range queue.Rules.Value {
				if iam.NameOf(rule.ARN) == r.Params.Get("Name") {
					return object{"Arn": rule.ARN, "EventPattern": rule.Pattern, "State": map[bool]string{true: "ENABLED", false: "DISABLED"}[rule.Enabled]}
				}
			}
		}
		return notFound(noSuchResource, r.Params.Get("Name"))
	},
	"ListTargetsByRule": func(r *request) any {
		var targets []object
		for _, name := range lists.Keys(r.region().Queues) {
			queue := r.region().Queues[name]
			rule, targetsQueue := lists.Find(queue.Rules.Value, func(rule snapshot.EventRule) bool { return iam.NameOf(rule.ARN) == r.Params.Get("Rule") })
			if targetsQueue && !rule.Targets.Found() {
				// A snapshot of format 1 shows only that the rule targets the queue.
				targets = append(targets, object{"Id": name, "Arn": queue.ARN})
			}
			for _, target := range rule.Targets.Value {
				targets = append(targets, eventTarget(queue.ARN, target))
			}
		}
		targets, next := page(r, targets, "NextToken", "")
		return object{"Targets": targets, "NextToken": next}
	},
}

func eventTarget(queueARN string, target snapshot.EventTarget) object {
	reply := object{"Id": target.ID, "Arn": queueARN, "RoleArn": target.Role}
	switch target.Input {
	case snapshot.ReplacedEvent:
		reply["InputPath"] = "$.detail"
	case snapshot.RebuiltEvent:
		reply["InputTransformer"] = object{"InputTemplate": "<aws.events.event.json>"}
	case snapshot.WholeEvent:
	}
	return reply
}
