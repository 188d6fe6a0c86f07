package propose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

// editEncryption changes the settings of r's region, if that is in scope.
func (a *applier) editEncryption(r *tfplan.Resource, edit func(*snapshot.Encryption)) {
	name := a.regionOf(r)
	if name == "" {
		a.doubt(r, wholeAccount, "was not judged, since the plan does not show its region.", "Write the region into the provider block.")
	}
	if region := a.account.Regions[name]; region != nil {
		edit(&region.Encryption)
		a.attachWarningsTo(encryptionSubject(name))
	}
}

// editKey changes a key, if it is one that was read or that the plan makes.
func (a *applier) editKey(arn string, edit func(*snapshot.Key)) {
	parsed, _ := iam.ParseARN(arn)
	region := a.account.Regions[parsed.Region]
	if region == nil || !region.Encryption.Keys[arn].Metadata.Found() {
		return
	}
	key := region.Encryption.Keys[arn]
	key.Grants = maps.Clone(key.Grants)
	edit(&key)
	region.Encryption.Keys[arn] = key
	a.attachWarningsTo(arn)
}

// keyAt returns the ARN of a key that r names by ID or ARN.
func (a *applier) keyAt(r *tfplan.Resource, key string) string {
	if _, isARN := iam.ParseARN(key); isARN {
		return key
	}
	return a.regionalARN(r, "kms", "key/"+key)
}

// editKeyIn changes the key that r's key_id names. If that stays unknown, it passes
// every key of the region to markUnread.
func (a *applier) editKeyIn(r *tfplan.Resource, edit, markUnread func(*snapshot.Key)) {
	if key, known := a.arnIn(r, "key_id", tfplan.Key); known {
		a.editKey(a.keyAt(r, key), edit)
		return
	}
	a.editEncryption(r, func(e *snapshot.Encryption) {
		for _, arn := range lists.Keys(e.Keys) {
			a.editKey(arn, markUnread)
		}
	})
}

func (a *applier) destroyKey(r *tfplan.Resource) {
	a.editKey(r.Before.TextOf("arn"), func(key *snapshot.Key) { key.Metadata.Value.State = "PendingDeletion" })
}

func (a *applier) putKey(r *tfplan.Resource) {
	arn := a.arn(r)
	if r.Creates {
		spec := cmp.Or(r.After.TextOf("customer_master_key_spec"), snapshot.SymmetricKey)
		a.editEncryption(r, func(e *snapshot.Encryption) {
			snapshot.Put(&e.Keys, arn, snapshot.Key{
				Metadata: snapshot.Have(snapshot.KeyMetadata{Spec: spec}), Aliases: snapshot.Have([]string{}), IsPlanned: true,
			})
		})
		a.editKey(arn, a.resetKeyPolicy)
		if old := r.Before.TextOf("arn"); old != "" && arn != "" {
			a.change.Renamed[old] = arn
		}
	}
	a.editKey(arn, func(key *snapshot.Key) {
		if r.Sets("policy") {
			setKeyPolicy(key, a.document(r, "policy"))
		}
		if r.Changes("tags") || r.Changes("tags_all") {
			key.Tags = plannedTags(r)
		}
		switch enabled := r.After.Get("is_enabled"); {
		case enabled.Unknown:
			a.warnUnknown(r, "is_enabled")
			markUnknown(&key.Metadata)
		case r.Changes("is_enabled") && enabled.Text == "false":
			key.Metadata.Value.State = "Disabled"
		case r.Changes("is_enabled"):
			key.Metadata.Value.State = snapshot.KeyEnabled
		}
	})
}

// setKeyPolicy replaces the default policy. An empty document is unknown.
func setKeyPolicy(key *snapshot.Key, document string) {
	isDefault := func(p snapshot.Policy) bool { return p.Name == snapshot.DefaultKeyPolicy }
	key.Policies = snapshot.Have(upsert(key.Policies.Value, snapshot.Policy{Name: snapshot.DefaultKeyPolicy, Document: document}, isDefault))
}

// resetKeyPolicy gives a key the policy that leaves every decision to IAM.
func (a *applier) resetKeyPolicy(key *snapshot.Key) {
	setKeyPolicy(key, fmt.Sprintf(`{"Statement":{"Effect":"Allow","Principal":{"AWS":%q},"Action":"kms:*","Resource":"*"}}`, a.account.ARN("iam", "", "root")))
}

func (a *applier) destroyKeyPolicy(r *tfplan.Resource) {
	a.editKey(a.keyAt(r, r.Before.TextOf("key_id")), a.resetKeyPolicy)
}

func (a *applier) putKeyPolicy(r *tfplan.Resource) {
	a.editKeyIn(r, func(key *snapshot.Key) { setKeyPolicy(key, a.document(r, "policy")) }, func(key *snapshot.Key) { setKeyPolicy(key, "") })
}

func (a *applier) destroyAlias(r *tfplan.Resource) {
	a.pointAlias(r, r.Before.TextOf("arn"), snapshot.Missing[string]())
}

func (a *applier) putAlias(r *tfplan.Resource) {
	target := snapshot.Unknown[string]()
	if key, known := a.arnIn(r, "target_key_id", tfplan.Key); known {
		target = snapshot.Have(a.keyAt(r, key))
	}
	a.pointAlias(r, a.arn(r), target)
}

func (a *applier) pointAlias(r *tfplan.Resource, alias string, target snapshot.Lookup[string]) {
	parsed, _ := iam.ParseARN(alias)
	a.editEncryption(r, func(e *snapshot.Encryption) {
		// An alias that nothing was seen to use is left out, so that it counts as no change.
		if e.AliasTargets[alias].Tried() {
			e.AliasTargets[alias] = target
		}
		for arn, key := range e.Keys {
			if slices.Contains(key.Aliases.Value, parsed.Resource) || arn == target.Value {
				key.Aliases.Value = without(key.Aliases.Value, is(parsed.Resource))
			}
			if arn == target.Value {
				key.Aliases.Value = append(key.Aliases.Value, parsed.Resource)
			}
			e.Keys[arn] = key
		}
	})
}

func (a *applier) destroyDefaultKey(r *tfplan.Resource) {
	a.editEncryption(r, func(e *snapshot.Encryption) { e.DefaultKey = snapshot.Have(snapshot.DefaultEBSKey) })
}

func (a *applier) putDefaultKey(r *tfplan.Resource) {
	key := optional(a.arnIn(r, "key_arn", tfplan.Key))
	a.editEncryption(r, func(e *snapshot.Encryption) { e.DefaultKey = key })
}

func (a *applier) destroyEncryptionByDefault(r *tfplan.Resource) {
	a.editEncryption(r, func(e *snapshot.Encryption) { e.ByDefault = snapshot.Have(false) })
}

func (a *applier) putEncryptionByDefault(r *tfplan.Resource) {
	on := snapshot.Have(r.After.TextOf("enabled") != "false")
	if r.After.Get("enabled").Unknown {
		a.warnUnknown(r, "enabled")
		markUnknown(&on)
	}
	a.editEncryption(r, func(e *snapshot.Encryption) { e.ByDefault = on })
}

func (a *applier) destroyGrant(r *tfplan.Resource) {
	a.editKey(a.keyAt(r, r.Before.TextOf("key_id")), func(key *snapshot.Key) {
		for grantee, grants := range key.Grants {
			grants.Value = without(grants.Value, func(grant snapshot.KeyGrant) bool { return grant.ID == r.Before.TextOf("grant_id") })
			key.Grants[grantee] = grants
		}
	})
}

func (a *applier) putGrant(r *tfplan.Resource) {
	if !r.Creates {
		return // all that matters here forces a replacement
	}
	markUnread := func(key *snapshot.Key) {
		key.IsPlanned = false
		for grantee, grants := range key.Grants {
			markUnknown(&grants)
			key.Grants[grantee] = grants
		}
	}
	grantee, known := a.arnIn(r, "grantee_principal", tfplan.Role)
	if !known || r.After.Get("operations").HasUnknown() || r.After.Get("constraints").HasUnknown() {
		a.editKeyIn(r, markUnread, markUnread)
		return
	}
	grant := snapshot.KeyGrant{ID: r.Address, Operations: r.After.Get("operations").Texts()}
	for _, constraint := range []string{"encryption_context_equals", "encryption_context_subset"} {
		for name, value := range r.After.Block("constraints").Get(constraint).Fields {
			snapshot.Put(&grant.EncryptionContext, name, value.Text)
		}
	}
	a.editKeyIn(r, func(key *snapshot.Key) {
		if held := key.Grants[grantee]; held.Tried() || key.IsPlanned {
			if !held.Tried() {
				held.State = snapshot.Found
			}
			held.Value = append(slices.Clip(held.Value), grant)
			snapshot.Put(&key.Grants, grantee, held)
		}
	}, markUnread)
}
