package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeTargets completes the rules that feed the install's queue.
func (a *resolution) describeTargets(c *cluster) {
	in := c.install
	former := a.formerInstall(c).Queue.Value
	in.QueueFedBeforeChange = isFed(former)
	enabled := lists.Filter(former.Rules.Value, func(rule snapshot.EventRule) bool { return rule.Enabled })
	in.EventPatternsBeforeChange = lists.Map(enabled, func(rule snapshot.EventRule) string { return rule.Pattern })
	rules := slices.Clone(in.Queue.Value.Rules.Value)
	in.Queue.Value.Rules.Value = rules
	refused := false
	for i := range rules {
		if !rules[i].Enabled {
			continue
		}
		targets := &rules[i].Targets
		// A scanner that lacks the permission leaves no gap. The rule says where the targets would matter.
		broken := lists.Filter(targets.Failures, func(f snapshot.Failure) bool { return f.Refusal == "" })
		a.need(c, gap.Queue, broken)
		refused = refused || len(broken) < len(targets.Failures)

		targets.Value = slices.Clone(targets.Value)
		for j, target := range targets.Value {
			if target.Role != "" {
				targets.Value[j].Role = a.roleARN(target.Role)
			}
		}
	}
	if refused {
		a.note(in.Region, in.Name, "The scanner is denied events:ListTargetsByRule, so the roles and input settings of the interruption rules' targets were not checked.")
	}
}

// targetRoles returns the roles through which enabled rules send to the queue.
func (in *Install) targetRoles() []string {
	var roles []string
	for _, rule := range in.Queue.Value.Rules.Value {
		if rule.Enabled {
			roles = append(roles, lists.Map(rule.Targets.Value, func(target snapshot.EventTarget) string { return target.Role })...)
		}
	}
	return roles
}
