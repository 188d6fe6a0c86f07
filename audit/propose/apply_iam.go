package propose

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

func (a *applier) destroyPolicy(r *tfplan.Resource) {
	set(&a.account.Policies, r.Before.TextOf("arn"), snapshot.Missing[snapshot.Policy]())
}

func (a *applier) putPolicy(r *tfplan.Resource) {
	if r.Changes("policy") {
		arn := a.arn(r)
		set(&a.account.Policies, arn, snapshot.Have(snapshot.Policy{Name: r.Name(), Document: a.document(r, "policy")}))
		a.attachWarningsTo(arn)
	}
}

func (a *applier) indexRole(arn string) {
	a.roleARNs[strings.ToLower(iam.NameOf(arn))] = arn
}

// roleARN returns the key in the account's roles for a name or an ARN, or "".
func (a *applier) roleARN(nameOrARN string) string {
	if arn := a.roleARNs[strings.ToLower(iam.NameOf(nameOrARN))]; namesRole(nameOrARN, arn) {
		return arn
	}
	return ""
}

// editRole changes a role, if it is one that was read or that the plan makes.
func (a *applier) editRole(arn string, edit func(*snapshot.Role)) {
	if role := a.account.Roles[arn]; role.Found() {
		edit(&role.Value)
		a.account.Roles[arn] = role
		a.attachWarningsTo(arn)
	}
}

func (a *applier) destroyRole(r *tfplan.Resource) {
	arn := a.roleARN(r.Before.TextOf("name"))
	if arn == "" {
		return
	}
	a.account.Roles[arn] = snapshot.Missing[snapshot.Role]()
	// An access entry is bound to the role's unique ID, so it does not admit a
	// new role of the same name.
	for _, cluster := range a.account.Clusters {
		if entries := cluster.EKS.Value.AccessEntries; entries[arn].Found() {
			entries[arn] = snapshot.Missing[string]()
		}
	}
}

func (a *applier) putRole(r *tfplan.Resource) {
	if r.Creates {
		a.createRole(r)
	}
	arn := a.roleARN(r.Name())
	a.editRole(arn, func(role *snapshot.Role) {
		if r.Changes("assume_role_policy") {
			role.Trust = a.document(r, "assume_role_policy")
		}
		if r.Changes("permissions_boundary") {
			role.Boundary = optional(a.arnIn(r, "permissions_boundary", tfplan.Policy))
			if boundary := role.Boundary.Value; boundary != "" && !a.account.Policies[boundary].Found() {
				a.pendingWarnings = append(a.pendingWarnings, r.Address+": its new boundary "+boundary+" does not exist, or was not read.")
			}
		}
		if r.Changes("tags_all") || r.Changes("tags") {
			role.Tags = plannedTags(r)
		}
		if r.Sets("inline_policy") {
			a.putInlineBlocks(r, role)
		}
		if r.Sets("managed_policy_arns") {
			var old []string
			if r.Updates {
				old = r.Before.Get("managed_policy_arns").Texts()
			}
			a.reattach(r, "managed_policy_arns", arn, role, old)
		}
	})
}

// createRole makes an empty role. Attachments that the plan leaves unchanged
// are not carried over to a replacement, as indeed they are not by Terraform.
func (a *applier) createRole(r *tfplan.Resource) {
	arn := a.arn(r)
	if a.account.Roles[a.roleARN(r.Name())].Found() {
		a.warn("%s: a role named %s exists, so the apply will fail unless it is imported or deleted first. It was judged as replaced.",
			r.Address, r.Name())
	}
	for _, name := range []string{r.Before.TextOf("name"), r.Name()} {
		if old := a.roleARN(name); old != "" && old != arn {
			a.renamed[old] = arn
		}
	}
	a.indexRole(arn)
	a.created[arn] = r
	set(&a.account.Roles, arn, snapshot.Have(snapshot.Role{
		Attached: snapshot.Have([]string{}),
		Inline:   snapshot.Have([]snapshot.Policy{}),
	}))
}

// plannedTags returns a resource's tags with the provider's default ones.
func plannedTags(r *tfplan.Resource) snapshot.Lookup[snapshot.Tags] {
	own, all := r.After.Get("tags"), r.After.Get("tags_all")
	// The provider leaves tags_all unknown when there are no tags of either sort.
	untagged := all.Unknown && !own.Unknown && len(own.Fields) == 0
	if own.HasSensitive() || all.HasSensitive() || own.HasUnknown() || (all.HasUnknown() && !untagged) {
		return snapshot.Lookup[snapshot.Tags]{}
	}
	tags := snapshot.Tags{}
	for _, source := range []tfplan.Value{all, own} {
		for key, v := range source.Fields {
			tags[key] = v.Text
		}
	}
	return snapshot.Have(tags)
}

func (a *applier) destroyProfile(r *tfplan.Resource) {
	arn := r.Before.TextOf("arn")
	if _, audited := a.account.Profiles[arn]; audited {
		a.account.Profiles[arn] = snapshot.Missing[snapshot.InstanceProfile]()
	}
}

func (a *applier) putProfile(r *tfplan.Resource) {
	arn, old := a.arn(r), r.Before.TextOf("arn")
	_, audited := a.live.Profiles[arn]
	if _, replacesAudited := a.live.Profiles[old]; !audited && !replacesAudited {
		return
	}
	profile := a.account.Profiles[arn]
	if r.Creates {
		profile.State = snapshot.Found
	}
	if r.Changes("tags_all") || r.Changes("tags") {
		profile.Value.Tags = plannedTags(r)
	}
	if r.Changes("role") {
		name, known := a.nameIn(r, "role", tfplan.Role)
		profile.Value.Role = a.roleARN(name)
		if !known || (name != "" && profile.Value.Role == "") {
			// The name of a role that was not read does not give its path.
			profile.State = snapshot.Unread
			a.pendingWarnings = append(a.pendingWarnings, r.Address+": the profile's new role was not read.")
		}
	}
	a.account.Profiles[arn] = profile
	a.attachWarningsTo("")

	if !audited {
		arn = old
	}
	if was := a.live.Profiles[arn].Value.Role; r.Changes("role") && (was != profile.Value.Role || !profile.Found()) {
		a.moveNodes(arn, was, profile)
	}
}

// moveNodes gives the clusters that use a profile its new role.
func (a *applier) moveNodes(arn, oldRole string, profile snapshot.Lookup[snapshot.InstanceProfile]) {
	for _, cluster := range a.account.Clusters {
		uses := len(cluster.Nodes.Value) == 0 && slices.Contains(cluster.NodeRoles.Value, oldRole)
		stillNeeded := false
		for _, node := range cluster.Nodes.Value {
			uses = uses || node.Profile == arn
			stillNeeded = stillNeeded || (node.Profile != arn && a.account.Profiles[node.Profile].Value.Role == oldRole)
		}
		if !uses {
			continue
		}
		roles := &cluster.NodeRoles
		if !stillNeeded {
			roles.Value = without(roles.Value, is(oldRole))
		}
		if role := profile.Value.Role; role != "" {
			roles.Value = upsert(roles.Value, role, is(role))
		}
		if !profile.Found() {
			roles.State = snapshot.Unread
		}
	}
}

func (a *applier) destroyProvider(r *tfplan.Resource) {
	if arn := r.Before.TextOf("arn"); a.auditsProvider(arn) {
		set(&a.account.OIDCProviders, arn, snapshot.Missing[snapshot.OIDCProvider]())
	}
}

func (a *applier) putProvider(r *tfplan.Resource) {
	arn, clients := a.arn(r), r.After.Get("client_id_list")
	switch {
	case arn == "":
		// It may be any of those that are missing.
		for other, provider := range a.account.OIDCProviders {
			if provider.State == snapshot.Absent {
				a.account.OIDCProviders[other] = snapshot.Lookup[snapshot.OIDCProvider]{}
				a.warnUnknown(r, "url")
			}
		}
	case !a.auditsProvider(arn) || !r.Changes("client_id_list"):
	case clients.HasUnknown():
		set(&a.account.OIDCProviders, arn, snapshot.Lookup[snapshot.OIDCProvider]{})
		a.warnUnknown(r, "client_id_list")
	default:
		set(&a.account.OIDCProviders, arn, snapshot.Have(snapshot.OIDCProvider{ClientIDs: clients.Texts()}))
	}
	a.attachWarningsTo("")
}

func (a *applier) auditsProvider(arn string) bool {
	_, audited := a.account.OIDCProviders[arn]
	return audited || slices.ContainsFunc(a.account.Clusters, func(c *snapshot.Cluster) bool {
		return strings.HasSuffix(arn, ":oidc-provider/"+c.EKS.Value.Issuer)
	})
}
