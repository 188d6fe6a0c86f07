package propose

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// editQueue changes a queue, if it is one that was read or that the plan makes.
func (a *applier) editQueue(arn string, edit func(*snapshot.Queue)) {
	if queue := a.queues[arn]; queue != nil {
		edit(queue)
		a.attachWarningsTo(arn)
	}
}

// storeQueues puts the queues in their regions, if those are in scope.
func (a *applier) storeQueues() {
	for arn, queue := range a.queues {
		parsed, _ := iam.ParseARN(arn)
		if region := a.account.Regions[parsed.Region]; region != nil {
			snapshot.Put(&region.Queues, parsed.Resource, *queue)
		}
	}
}

// markPossibleQueues passes to markUnread the queues that an unknown attribute may name:
// the one that it named before, and new ones unless it comes from something else.
func (a *applier) markPossibleQueues(r *tfplan.Resource, attribute, before string, markUnread func(*snapshot.Queue)) {
	sources := a.plan.Trace(r, attribute, tfplan.Queue).Sources
	for _, arn := range lists.Keys(a.queues) {
		made := a.created[arn]
		if arn == before || (made != nil && (len(sources) == 0 || slices.ContainsFunc(sources, func(s tfplan.Source) bool { return s.Resource == made }))) {
			a.editQueue(arn, markUnread)
		}
	}
}

func (a *applier) destroyQueue(r *tfplan.Resource) {
	a.editQueue(r.Before.TextOf("arn"), func(queue *snapshot.Queue) {
		queue.Attributes = snapshot.Missing[snapshot.QueueAttributes]()
	})
}

func (a *applier) putQueue(r *tfplan.Resource) {
	arn := a.arn(r)
	if r.Creates && arn != "" {
		if a.queues[arn] == nil || !a.queues[arn].Rules.Tried() {
			a.queues[arn] = &snapshot.Queue{ARN: arn, Rules: snapshot.Have([]snapshot.EventRule{})}
		}
		a.queues[arn].Attributes = snapshot.Have(snapshot.QueueAttributes{})
		a.created[arn] = r
		if old := r.Before.TextOf("arn"); old != "" && old != arn {
			a.change.Renamed[old] = arn
		}
	}
	a.editQueue(arn, func(queue *snapshot.Queue) {
		if r.Sets("policy") {
			queue.Attributes.Value.Policy = a.document(r, "policy")
		}
		if r.Changes("kms_master_key_id") {
			queue.Attributes.Value.KMSKey, _ = a.arnIn(r, "kms_master_key_id", tfplan.Key)
		}
		if len(a.pendingWarnings) > 0 {
			markAttributesUnread(queue)
		}
	})
}

func markAttributesUnread(queue *snapshot.Queue) {
	queue.Attributes = snapshot.Unknown[snapshot.QueueAttributes]()
}

// queueAt returns the ARN of the queue with the given URL.
func (a *applier) queueAt(r *tfplan.Resource, url string) string {
	return a.regionalARN(r, "sqs", iam.NameOf(url))
}

func (a *applier) destroyQueuePolicy(r *tfplan.Resource) {
	a.editQueue(a.queueAt(r, r.Before.TextOf("queue_url")), func(queue *snapshot.Queue) { queue.Attributes.Value.Policy = "" })
}

func (a *applier) putQueuePolicy(r *tfplan.Resource) {
	url, known := a.nameIn(r, "queue_url", tfplan.Queue)
	if !known {
		a.markPossibleQueues(r, "queue_url", a.queueAt(r, r.Before.TextOf("queue_url")), markAttributesUnread)
		return
	}
	a.editQueue(a.queueAt(r, url), func(queue *snapshot.Queue) {
		if !queue.Attributes.Found() || !r.Changes("policy") {
			return
		}
		queue.Attributes.Value.Policy = a.document(r, "policy")
		if len(a.pendingWarnings) > 0 {
			markAttributesUnread(queue)
		}
	})
}

func ruleAt(arn string) func(snapshot.EventRule) bool {
	return func(rule snapshot.EventRule) bool { return rule.ARN == arn }
}

func (a *applier) plannedRule(r *tfplan.Resource) snapshot.EventRule {
	rule := snapshot.EventRule{
		ARN:     a.arn(r),
		Enabled: r.After.TextOf("state") != "DISABLED" && r.After.TextOf("is_enabled") != "false",
		Pattern: a.document(r, "event_pattern"),
	}
	// state and the older is_enabled mirror each other; an update may change just one.
	if r.Updates && r.Changes("state") && r.After.TextOf("state") != "" {
		rule.Enabled = r.After.TextOf("state") != "DISABLED"
	} else if r.Updates && r.Changes("is_enabled") {
		rule.Enabled = r.After.TextOf("is_enabled") != "false"
	}
	if pattern := r.After.Get("event_pattern"); pattern.Text == "" && !pattern.Unknown {
		// It runs on a schedule, and delivers no event.
		rule.Enabled = false
	}
	for _, attribute := range []string{"state", "is_enabled"} {
		if r.After.Get(attribute).Unknown && r.Sets(attribute) {
			rule.Enabled, rule.Pattern = true, ""
			a.warnUnknown(r, attribute)
		}
	}
	return rule
}

func (a *applier) destroyRule(r *tfplan.Resource) {
	for _, queue := range a.queues {
		queue.Rules.Value = without(queue.Rules.Value, ruleAt(r.Before.TextOf("arn")))
	}
}

func (a *applier) putRule(r *tfplan.Resource) {
	if !slices.ContainsFunc([]string{"event_pattern", "state", "is_enabled"}, r.Changes) {
		return
	}
	rule := a.plannedRule(r)
	a.rules[rule.ARN] = rule
	a.attachWarningsTo(rule.ARN)
	for _, queue := range a.queues {
		if former, feeds := lists.Find(queue.Rules.Value, ruleAt(rule.ARN)); feeds {
			rule.Targets = former.Targets
			queue.Rules.Value = upsert(queue.Rules.Value, rule, ruleAt(rule.ARN))
		}
	}
}

// targetWithID matches every target if the plan does not give the ID.
func targetWithID(id string) func(snapshot.EventTarget) bool {
	return func(target snapshot.EventTarget) bool { return id == "" || target.ID == id }
}

// destroyTarget takes the rule off the queue, unless another of its targets names the queue too.
func (a *applier) destroyTarget(r *tfplan.Resource) {
	a.editQueue(r.Before.TextOf("arn"), func(queue *snapshot.Queue) {
		isRule := ruleAt(a.ruleARN(r, r.Before, r.Before.TextOf("rule")))
		rule, _ := lists.Find(queue.Rules.Value, isRule)
		rule.Targets.Value = without(rule.Targets.Value, targetWithID(r.Before.TextOf("target_id")))
		if len(rule.Targets.Value) > 0 {
			queue.Rules.Value = upsert(queue.Rules.Value, rule, isRule)
		} else {
			queue.Rules.Value = without(queue.Rules.Value, isRule)
		}
	})
}

func (a *applier) putTarget(r *tfplan.Resource) {
	// Only the default bus gets AWS's own events.
	if !slices.ContainsFunc([]string{"arn", "role_arn", "input", "input_path", "input_transformer"}, r.Changes) || customBus(r.After) != "" {
		return
	}
	if r.Updates {
		a.destroyTarget(r)
	}
	markRulesUnread := func(queue *snapshot.Queue) { markUnknown(&queue.Rules) }
	arn, known := a.arnIn(r, "arn", tfplan.Queue)
	if !known {
		a.markPossibleQueues(r, "arn", r.Before.TextOf("arn"), markRulesUnread)
		return
	}
	a.editQueue(arn, func(queue *snapshot.Queue) {
		name, ruleKnown := a.nameIn(r, "rule", tfplan.EventRule)
		role, roleKnown := a.arnIn(r, "role_arn", tfplan.Role)
		if !ruleKnown || !roleKnown {
			markRulesUnread(queue)
			return
		}
		ruleARN := a.ruleARN(r, r.After, name)
		rule, seen := a.rules[ruleARN]
		if !seen {
			rule = snapshot.EventRule{ARN: ruleARN, Enabled: true}
			a.pendingWarnings = append(a.pendingWarnings, r.Address+": its rule is not in the plan, and was not read.")
		}
		former, _ := lists.Find(queue.Rules.Value, ruleAt(ruleARN))
		target := snapshot.EventTarget{ID: r.After.TextOf("target_id"), Role: role, Input: a.plannedInput(r)}
		sameID := func(other snapshot.EventTarget) bool { return target.ID != "" && other.ID == target.ID }
		// Targets that were not read are already taken to have no role and no input.
		if rule.Targets = former.Targets; rule.Targets.Found() || target.Role != "" || target.Input != snapshot.WholeEvent {
			rule.Targets = snapshot.Have(upsert(former.Targets.Value, target, sameID))
		}
		queue.Rules.Value = upsert(queue.Rules.Value, rule, ruleAt(ruleARN))
	})
}

func (a *applier) plannedInput(r *tfplan.Resource) snapshot.TargetInput {
	constant, path, template := r.After.Get("input"), r.After.Get("input_path"), r.After.Block("input_transformer").Get("input_template")
	if constant.Unknown || path.Unknown || template.Unknown {
		a.warnUnknown(r, "its input")
		return snapshot.RebuiltEvent
	}
	return snapshot.TargetInputOf(constant.Text, path.Text, template.Text)
}
