package propose

import (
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
	// Terraform takes a role out of every profile before it deletes it, and a new role
	// of the same name is not put back.
	a.destroyed[arn] = true
	for profileARN, profile := range a.account.Profiles {
		if profile.Value.Role == arn {
			profile.Value.Role = ""
			a.account.Profiles[profileARN] = profile
		}
	}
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
		a.doubt(r, arn, "creates a role under a name that is taken, so the apply will fail. It was judged as if it replaced that role.",
			"Import the role, or give the new one another name.")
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
	a.change.NewRoles = append(a.change.NewRoles, arn)
	a.noteIfRecreated(arn)
	snapshot.Put(&a.account.Roles, arn, snapshot.Have(snapshot.Role{
		Attached: snapshot.Have([]string{}),
		Inline:   snapshot.Have([]snapshot.Policy{}),
	}))
}

func (a *applier) noteIfRecreated(arn string) {
	if a.destroyed[arn] {
		a.change.Recreated = append(a.change.Recreated, arn)
	}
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
	a.destroyed[r.Before.TextOf("arn")] = true
}

func (a *applier) putProfile(r *tfplan.Resource) {
	arn := a.arn(r)
	profile := a.account.Profiles[arn]
	if r.Creates {
		profile = snapshot.Have(snapshot.InstanceProfile{})
		a.noteIfRecreated(arn)
	}
	if !profile.Tried() {
		return
	}
	if r.Changes("tags_all") || r.Changes("tags") {
		profile.Value.Tags = plannedTags(r)
	}
	// A name that is unknown now may prove to be the old one, and then nothing is written.
	if name, known := a.nameIn(r, "role", tfplan.Role); r.Creates || !known || name != r.Before.TextOf("role") {
		profile.Value.Role = a.roleARN(name)
		if role := a.created[profile.Value.Role]; role != nil && !role.HasKnownName() {
			// Whether the role may be passed depends on its name.
			profile = snapshot.Unknown[snapshot.InstanceProfile]()
			a.warnUnknown(role, "name")
		} else if !known || (name != "" && profile.Value.Role == "") {
			// The name of a role that was not read does not give its path.
			markUnknown(&profile)
			a.pendingWarnings = append(a.pendingWarnings, r.Address+": the profile's new role was not read.")
		}
	}
	snapshot.Put(&a.account.Profiles, arn, profile)
	a.attachWarningsTo(arn)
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
		if a.destroyed[profile.Role] {
			profile.Role = ""
		}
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

const spotService = "spot.amazonaws.com"

func (a *applier) destroyLinkedRole(r *tfplan.Resource) {
	if r.Before.TextOf("aws_service_name") == spotService {
		a.account.SpotRole = snapshot.Missing[struct{}]()
	}
}

func (a *applier) putLinkedRole(r *tfplan.Resource) {
	if r.After.TextOf("aws_service_name") == spotService {
		a.account.SpotRole = snapshot.Have(struct{}{})
	}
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
