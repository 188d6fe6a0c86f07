package input

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Change is what a proposed change does that the resulting account does not show.
type Change struct {
	// StaleReferences are what has to change in Kubernetes too, and was not seen to.
	StaleReferences []install.StaleReference `json:"stale_references"`
	// Doubts are the parts of a plan whose outcome cannot be told.
	Doubts []install.Doubt `json:"doubts"`
	// Recreated holds the ARNs of the roles and instance profiles that it deletes and creates again.
	Recreated []string `json:"recreated"`
	// Writes are what it asks IAM to store for the cluster's roles.
	Writes []Write `json:"writes"`
	// ControllerBefore is the controller's role with the policies that it has today. It
	// is left out unless nodes run under a KMS key.
	ControllerBefore *access.Principal `json:"controller_before,omitempty"`
}

// Write is something that a change alters and that one of IAM's quotas limits.
type Write struct {
	// Kind is managed, inline or trust for policies, or attachments.
	Kind string `json:"kind"`
	Role string `json:"role"`
	// Name is that of a managed policy, and otherwise the role's.
	Name string `json:"name"`
	// Size is in characters, of all the role's inline policies together, or it is the
	// number of attachments.
	Size       int `json:"size"`
	SizeBefore int `json:"size_before"`
	// RepeatedSid is one that two statements of a policy have, or empty.
	RepeatedSid string `json:"repeated_sid"`
}

func (v *View) change(c *install.Install) *Change {
	proposed := v.resolved.Settings.Change
	if proposed == nil || proposed.Before == nil {
		return nil
	}
	change := &Change{StaleReferences: c.StaleReferences, Doubts: c.Doubts, Recreated: proposed.Recreated}
	for _, role := range c.Roles() {
		change.Writes = append(change.Writes, v.writes(role, proposed.Before)...)
	}
	if role := c.Controller.Value; role != "" && slices.ContainsFunc(c.Keys.Value, func(key *install.Key) bool { return key.HasNodes }) {
		change.ControllerBefore = new(v.WithPolicies(proposed.Before).Principal(c, role))
	}
	return change
}

func (v *View) writes(arn string, before *snapshot.Account) []Write {
	var writes []Write
	compare := func(kind, name string, layer iam.LayerKind, was, now []string) {
		write := Write{Kind: kind, Role: arn, Name: name, Size: sizeOf(now), SizeBefore: sizeOf(was)}
		written := lists.Filter(now, func(document string) bool { return !slices.Contains(was, document) })
		for _, document := range written {
			if policy, _ := v.parser.Parse(layer, document); write.RepeatedSid == "" {
				write.RepeatedSid = policy.RepeatedSid()
			}
		}
		if len(lists.Names(written)) > 0 {
			writes = append(writes, write)
		}
	}
	documents := func(role snapshot.Role) []string {
		return lists.Map(role.Inline.Value, func(p snapshot.Policy) string { return p.Document })
	}

	name, was, now := iam.NameOf(arn), before.Roles[arn].Value, v.account.Roles[arn].Value
	for _, policy := range lists.Names(append([]string{now.Boundary.Value}, now.Attached.Value...)) {
		managed := v.managedPolicy(policy)
		compare("managed", managed.Name, iam.Identity, []string{before.Policies[policy].Value.Document}, []string{managed.Document})
	}
	compare("inline", name, iam.Identity, documents(was), documents(now))
	compare("trust", name, iam.Trust, []string{was.Trust}, []string{now.Trust})
	if count, countBefore := len(now.Attached.Value), len(was.Attached.Value); count > countBefore {
		writes = append(writes, Write{Kind: "attachments", Role: arn, Name: name, Size: count, SizeBefore: countBefore})
	}
	return writes
}

func sizeOf(documents []string) (size int) {
	for _, document := range documents {
		size += iam.Size([]byte(document))
	}
	return size
}
