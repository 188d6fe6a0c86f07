package propose

import (
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

func (a *applier) attach(r *tfplan.Resource, arn string, role *snapshot.Role, policy string) {
	a.record(r, install.Attach, arn, policy)
	if policy == "" {
		markUnknown(&role.Attached)
		return
	}
	role.Attached.Value = upsert(role.Attached.Value, policy, is(policy))
}

func (a *applier) detach(r *tfplan.Resource, arn string, role *snapshot.Role, policy string) {
	a.record(r, install.Detach, arn, policy)
	role.Attached.Value = without(role.Attached.Value, is(policy))
}

func (a *applier) record(r *tfplan.Resource, action, role, policy string) {
	a.change.Attachments = append(a.change.Attachments,
		install.AttachmentChange{Address: r.Address, Action: action, Role: role, Policy: policy})
}

// reattach moves a role from the old policies to those that an attribute lists.
func (a *applier) reattach(r *tfplan.Resource, attribute, arn string, role *snapshot.Role, old []string) (complete bool) {
	wanted, complete := a.resolveList(r, attribute, tfplan.Policy, a.arn)
	for _, policy := range without(old, func(policy string) bool { return slices.Contains(wanted, policy) }) {
		if complete {
			a.detach(r, arn, role, policy)
		} else {
			// It may be among the unknown ones: neither sure to stay nor to go.
			role.Attached.Value = without(role.Attached.Value, is(policy))
		}
	}
	for _, policy := range wanted {
		if !slices.Contains(old, policy) {
			a.attach(r, arn, role, policy)
		}
	}
	if !complete {
		a.attach(r, arn, role, "")
	}
	return complete
}

// editRoleIn changes the role that an attribute names. If the name stays
// unknown, it passes the roles that may be meant to markUnread.
func (a *applier) editRoleIn(r *tfplan.Resource, attribute string, edit func(string, *snapshot.Role), markUnread func(*snapshot.Role)) {
	name, known := a.nameIn(r, attribute, tfplan.Role)
	if known {
		arn := a.roleARN(name)
		a.editRole(arn, func(role *snapshot.Role) { edit(arn, role) })
		return
	}
	a.markPossibleRoles(r, attribute, markUnread)
}

// markPossibleRoles passes to markUnread the roles that an unknown attribute may name: the
// ones that it named before, and those that it could come from.
func (a *applier) markPossibleRoles(r *tfplan.Resource, attribute string, markUnread func(*snapshot.Role)) {
	before := r.Before.Get(attribute)
	candidates := append(before.Texts(), before.Text)
	t := a.plan.Trace(r, attribute, tfplan.Role)
	if sources, allRoles := t.Exactly(len(t.Sources)); allRoles && len(sources) > 0 {
		for _, s := range sources {
			candidates = append(candidates, s.Name())
		}
	} else if len(sources) > 0 || len(a.created) == 0 || a.plan.LooksUpLate() {
		// The name is computed or looked up late, and may be that of any role.
		candidates = lists.Keys(a.account.Roles)
	} else if nearby := a.rolesCreatedIn(r.Module); len(nearby) > 0 {
		candidates = append(candidates, nearby...)
	} else {
		// A local hides the source. With nothing looked up late, it is a new role.
		candidates = slices.AppendSeq(candidates, maps.Keys(a.created))
	}
	for _, name := range candidates {
		a.editRole(a.roleARN(name), markUnread)
	}
}

// rolesCreatedIn returns the new roles of a module that is not the root. What
// such a module hides in a local is its own role, not that of some other.
func (a *applier) rolesCreatedIn(module string) []string {
	var arns []string
	for arn, r := range a.created {
		if module != "" && r.Module == module {
			arns = append(arns, arn)
		}
	}
	slices.Sort(arns)
	return arns
}

func markAttachedUnread(role *snapshot.Role) { markUnknown(&role.Attached) }

func markInlineUnread(role *snapshot.Role) { markUnknown(&role.Inline) }

func (a *applier) detachFrom(r *tfplan.Resource, roles ...string) {
	for _, name := range roles {
		arn := a.roleARN(name)
		a.editRole(arn, func(role *snapshot.Role) { a.detach(r, arn, role, r.Before.TextOf("policy_arn")) })
	}
}

func (a *applier) destroyAttachment(r *tfplan.Resource) {
	a.detachFrom(r, r.Before.TextOf("role"))
}

func (a *applier) putAttachment(r *tfplan.Resource) {
	a.editRoleIn(r, "role", func(arn string, role *snapshot.Role) {
		policy, _ := a.arnIn(r, "policy_arn", tfplan.Policy)
		a.attach(r, arn, role, policy)
	}, markAttachedUnread)
}

func (a *applier) destroySharedAttachment(r *tfplan.Resource) {
	a.detachFrom(r, r.Before.Get("roles").Texts()...)
}

func (a *applier) putSharedAttachment(r *tfplan.Resource) {
	var old []string
	if r.Updates {
		old = r.Before.Get("roles").Texts()
	}
	wanted, complete := a.resolveList(r, "roles", tfplan.Role, (*tfplan.Resource).Name)
	a.detachFrom(r, without(old, func(name string) bool { return slices.Contains(wanted, name) })...)
	if !complete {
		a.markPossibleRoles(r, "roles", markAttachedUnread)
	}
	policy, _ := a.arnIn(r, "policy_arn", tfplan.Policy)
	for _, name := range wanted {
		if arn := a.roleARN(name); !slices.Contains(old, name) {
			a.editRole(arn, func(role *snapshot.Role) { a.attach(r, arn, role, policy) })
		}
	}
}

func (a *applier) putExclusiveAttachments(r *tfplan.Resource) {
	a.editRoleIn(r, "role_name", func(arn string, role *snapshot.Role) {
		if a.reattach(r, "policy_arns", arn, role, role.Attached.Value) {
			role.Attached = snapshot.Have(role.Attached.Value)
		}
	}, func(role *snapshot.Role) { role.Attached = snapshot.Unknown[[]string]() })
}

func policyNamed(name string) func(snapshot.Policy) bool {
	return func(p snapshot.Policy) bool { return p.Name == name }
}

func (a *applier) destroyInline(r *tfplan.Resource) {
	a.editRole(a.roleARN(r.Before.TextOf("role")), func(role *snapshot.Role) {
		role.Inline.Value = without(role.Inline.Value, policyNamed(r.Before.TextOf("name")))
	})
}

func (a *applier) putInline(r *tfplan.Resource) {
	if !r.Changes("policy") {
		return
	}
	a.editRoleIn(r, "role", func(_ string, role *snapshot.Role) {
		policy := snapshot.Policy{Name: r.Name(), Document: a.document(r, "policy")}
		role.Inline.Value = upsert(role.Inline.Value, policy, policyNamed(policy.Name))
	}, markInlineUnread)
}

// putInlineBlocks applies the inline_policy blocks of a role.
func (a *applier) putInlineBlocks(r *tfplan.Resource, role *snapshot.Role) {
	var old []tfplan.Value
	if r.Updates {
		old = r.Before.Get("inline_policy").Items
	}
	blocks := r.After.Get("inline_policy")
	for _, block := range old {
		if !slices.ContainsFunc(blocks.Items, block.Equal) {
			role.Inline.Value = without(role.Inline.Value, policyNamed(block.TextOf("name")))
		}
	}
	if blocks.HasUnknown() {
		a.warnUnknown(r, "inline_policy")
	}
	if blocks.Unknown {
		markInlineUnread(role)
	}
	for _, block := range blocks.Items {
		policy := snapshot.Policy{Name: block.TextOf("name"), Document: block.TextOf("policy")}
		if block.HasSensitive() {
			policy.Document = ""
			a.warnSensitive(r, "inline_policy")
		}
		switch {
		case block.Get("name").Unknown:
			markInlineUnread(role)
		case policy.Name == "":
			// An empty block is how a role says that it has no inline policies.
		case !slices.ContainsFunc(old, block.Equal):
			role.Inline.Value = upsert(role.Inline.Value, policy, policyNamed(policy.Name))
		}
	}
}

func (a *applier) putExclusiveInline(r *tfplan.Resource) {
	a.editRoleIn(r, "role_name", func(_ string, role *snapshot.Role) {
		names, complete := a.resolveList(r, "policy_names", tfplan.InlinePolicy, (*tfplan.Resource).Name)
		role.Inline.Value = without(role.Inline.Value, func(p snapshot.Policy) bool { return !slices.Contains(names, p.Name) })
		if !complete {
			markInlineUnread(role)
		}
	}, func(role *snapshot.Role) { role.Inline = snapshot.Unknown[[]snapshot.Policy]() })
}
