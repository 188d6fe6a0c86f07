package input

import (
	"cmp"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Queue is the interruption queue.
type Queue struct {
	ARN string `json:"arn"`
	// State is absent if the queue is referred to but does not exist.
	State  State        `json:"state"`
	Policy access.Layer `json:"policy"`
	KMSKey string       `json:"kms_key"`
	// Key is left out unless KMSKey is a customer managed key, or may be one.
	Key              *Key `json:"key,omitzero"`
	HasAWSManagedKey bool `json:"has_aws_managed_key"`
	// Rules are the EventBridge rules that target the queue.
	Rules      []EventRule `json:"rules"`
	RulesState State       `json:"rules_state"`
	// InSettings says that the controller's settings were read, and name it.
	InSettings bool `json:"in_settings"`
	// FedBeforeChange says that rules fed the cluster's queue before the plan or policy being judged.
	FedBeforeChange bool `json:"fed_before_change"`
	// PatternsBeforeChange are the patterns of those rules that were enabled.
	PatternsBeforeChange []string `json:"patterns_before_change"`
}

// EventRule is an EventBridge rule.
type EventRule struct {
	ARN     string `json:"arn"`
	Enabled bool   `json:"enabled"`
	// Pattern is empty if it is not known.
	Pattern string `json:"pattern"`
	// Targets are those that name the queue. If they were not read, one that has
	// no role and sends the whole event stands in.
	Targets []EventTarget `json:"targets"`
	// TargetsState is unread only if reading them failed.
	TargetsState State `json:"targets_state"`
}

// EventTarget is a target by which a rule sends to the queue.
type EventTarget struct {
	// Role is left out if EventBridge sends as itself.
	Role *access.Principal `json:"role,omitzero"`
	// Input is whole, replaced (by something that is not the event) or rebuilt (from a template).
	Input string `json:"input"`
}

func (v *View) queue(c *install.Install) *Queue {
	if c.Queue.State != snapshot.Found {
		return nil
	}
	live := c.Queue.Value
	queue := &Queue{
		ARN:                  live.ARN,
		State:                stateOf(live.Attributes.State),
		Policy:               ownedBy(v.account, access.Layer{Kind: iam.Resource}),
		KMSKey:               live.Attributes.Value.KMSKey,
		Rules:                lists.Map(live.Rules.Value, func(rule snapshot.EventRule) EventRule { return v.eventRule(c, rule) }),
		RulesState:           stateOf(live.Rules.State),
		InSettings:           c.Queue.Source == install.FromKubernetes,
		FedBeforeChange:      c.QueueFedBeforeChange,
		PatternsBeforeChange: c.EventPatternsBeforeChange,
	}
	queue.HasAWSManagedKey = snapshot.IsAWSAlias(queue.KMSKey) || (c.QueueKey != nil && c.QueueKey.Metadata.Value.AWSManaged)
	if c.QueueKey != nil && !queue.HasAWSManagedKey {
		queue.Key = new(describeKey(c.QueueKey))
	}
	if document := live.Attributes.Value.Policy; document != "" || !live.Attributes.Found() {
		queue.Policy.Policies = []snapshot.Policy{{Name: "queue policy", Document: document}}
	}
	return queue
}

func (v *View) eventRule(c *install.Install, live snapshot.EventRule) EventRule {
	rule := EventRule{ARN: live.ARN, Enabled: live.Enabled, Pattern: live.Pattern, TargetsState: stateOf(snapshot.Found)}
	if len(live.Targets.Failures) > 0 {
		rule.TargetsState = stateOf(snapshot.Unread)
	}
	targets := live.Targets.Value
	if !live.Targets.Found() {
		targets = []snapshot.EventTarget{{}}
	}
	for _, target := range targets {
		described := EventTarget{Input: cmp.Or(string(target.Input), "whole")}
		if target.Role != "" && live.Enabled {
			described.Role = new(v.Principal(c, target.Role))
		}
		rule.Targets = append(rule.Targets, described)
	}
	return rule
}

// targetRoles returns the roles through which rules send to the queue.
func (q *Queue) targetRoles() []access.Principal {
	var roles []access.Principal
	for _, rule := range q.Rules {
		for _, target := range rule.Targets {
			if target.Role != nil {
				roles = append(roles, *target.Role)
			}
		}
	}
	return roles
}
