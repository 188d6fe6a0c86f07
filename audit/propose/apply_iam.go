package propose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

func (a *applier) destroyPolicy(r *tfplan.Resource) {
	snapshot.Put(&a.account.Policies, r.Before.TextOf("arn"), snapshot.Missing[snapshot.Policy]())
}

func (a *applier) putPolicy(r *tfplan.Resource) {
	if r.Changes("policy") {
		arn := a.arn(r)
		snapshot.Put(&a.account.Policies, arn, snapshot.Have(snapshot.Policy{Name: r.Name(), Document: a.document(r, "policy")}))
		a.attachWarningsTo(arn)
	}
}

func (a *applier) indexRole(arn string) {
	if tfplan.Locate(arn).Account == a.account.ID {
		a.roleARNs[strings.ToLower(iam.NameOf(arn))] = arn
	}
}

// roleARN returns the ARN of a role that is listed, read or new, or "".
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
	snapshot.Put(&a.account.Roles, arn, snapshot.Missing[snapshot.Role]())
	// An access entry is bound to the role's unique ID, so it does not admit a
	// new role of the same name.
	a.removeAccessEntries(arn)
}

func (a *applier) putRole(r *tfplan.Resource) {
	if r.Creates {
		a.createRole(r)
	}
	arn := a.roleARN(r.Name())
	if !a.account.Roles[arn].Found() && r.Changes("assume_role_policy") {
		a.listedTrusts[arn] = a.document(r, "assume_role_policy")
	}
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
		a.warn(arn, "%s: a role named %s exists, so the apply will fail unless it is imported or deleted first. It was judged as replaced.",
			r.Address, r.Name())
	} else {
		a.removeAccessEntries(arn)
	}
	for _, name := range []string{r.Before.TextOf("name"), r.Name()} {
		if old := a.roleARN(name); old != "" && old != arn {
			a.change.Renamed[old] = arn
		}
	}
	if namesake := a.roleARN(r.Name()); namesake != "" {
		snapshot.Put(&a.account.Roles, namesake, snapshot.Missing[snapshot.Role]())
	}
	a.indexRole(arn)
	a.created[arn] = r
	snapshot.Put(&a.account.Roles, arn, snapshot.Have(snapshot.Role{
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
		return snapshot.Unknown[snapshot.Tags]()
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
	snapshot.Put(&a.account.Profiles, r.Before.TextOf("arn"), snapshot.Missing[snapshot.InstanceProfile]())
}

func (a *applier) putProfile(r *tfplan.Resource) {
	arn := a.arn(r)
	profile := a.account.Profiles[arn]
	if r.Creates {
		profile = snapshot.Have(snapshot.InstanceProfile{})
	}
	if !profile.Tried() {
		return
	}
	if r.Changes("tags_all") || r.Changes("tags") {
		profile.Value.Tags = plannedTags(r)
	}
	if r.Changes("role") {
		name, known := a.nameIn(r, "role", tfplan.Role)
		profile.Value.Role = a.roleARN(name)
		if !known || (name != "" && profile.Value.Role == "") {
			// The name of a role that was not read does not give its path.
			markUnknown(&profile)
			a.pendingWarnings = append(a.pendingWarnings, r.Address+": the profile's new role was not read.")
		}
	}
	snapshot.Put(&a.account.Profiles, arn, profile)
	a.attachWarningsTo(arn)
}

// renameRolesInProfiles puts the successor of a renamed role in its instance
// profiles, as Karpenter does once the EC2NodeClass names it.
func (a *applier) renameRolesInProfiles() {
	for _, arn := range lists.Keys(a.account.Profiles) {
		profile := a.account.Profiles[arn]
		profile.Value.Role = cmp.Or(a.change.Renamed[profile.Value.Role], profile.Value.Role)
		if r := a.created[profile.Value.Role]; r != nil && !r.HasKnownName() {
			// Whether the role may be passed depends on its name.
			profile = snapshot.Unknown[snapshot.InstanceProfile]()
			a.pendingWarnings = nil
			a.warnUnknown(r, "name")
			a.attachWarningsTo(arn)
		}
		a.account.Profiles[arn] = profile
	}
}

// updateListings replaces a listing only if it changes, since package install
// keeps what it has parsed of one. Roles in account.Roles override their listing.
func (a *applier) updateListings() {
	roles := lists.Map(a.live.RoleList.Value, func(role snapshot.ListedRole) snapshot.ListedRole {
		if trust, changed := a.listedTrusts[role.ARN]; changed {
			role.Trust = trust
		}
		return role
	})
	if !slices.Equal(roles, a.live.RoleList.Value) {
		a.account.RoleList.Value = roles
	}

	if !a.live.ProfileList.Found() {
		return
	}
	byARN := map[string]snapshot.ListedProfile{}
	for _, profile := range a.live.ProfileList.Value {
		byARN[profile.ARN] = profile
	}
	for arn, profile := range a.account.Profiles {
		if profile.Found() {
			byARN[arn] = snapshot.ListedProfile{ARN: arn, Role: profile.Value.Role, CreatedAt: profile.Value.CreatedAt}
		} else if profile.State == snapshot.Absent {
			delete(byARN, arn)
		}
	}
	a.account.ProfileList.Value = lists.Map(lists.Keys(byARN), func(arn string) snapshot.ListedProfile { return byARN[arn] })
}

func (a *applier) destroyProvider(r *tfplan.Resource) {
	snapshot.Put(&a.account.OIDCProviders, r.Before.TextOf("arn"), snapshot.Missing[snapshot.OIDCProvider]())
}

func (a *applier) putProvider(r *tfplan.Resource) {
	arn, clients := a.arn(r), r.After.Get("client_id_list")
	switch {
	case arn == "":
		// It may be any of those that are missing.
		a.warnUnknown(r, "url")
		for _, other := range lists.Keys(a.account.OIDCProviders) {
			if a.account.OIDCProviders[other].State == snapshot.Absent {
				a.account.OIDCProviders[other] = snapshot.Unknown[snapshot.OIDCProvider]()
				a.attachWarningsTo(other)
			}
		}
	case !r.Changes("client_id_list"):
	case clients.HasUnknown():
		snapshot.Put(&a.account.OIDCProviders, arn, snapshot.Unknown[snapshot.OIDCProvider]())
		a.warnUnknown(r, "client_id_list")
		a.attachWarningsTo(arn)
	default:
		snapshot.Put(&a.account.OIDCProviders, arn, snapshot.Have(snapshot.OIDCProvider{ClientIDs: clients.Texts()}))
	}
}
