package input

import (
	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Key is a customer managed KMS key that launches or the interruption queue need.
type Key struct {
	Resource
	// State is absent if the key or its alias does not exist in the cluster's region.
	State State `json:"state"`
	// KeyState and Spec are in KMS's words, such as Enabled and SYMMETRIC_DEFAULT.
	KeyState string `json:"key_state"`
	Spec     string `json:"spec"`
	// Source is region-default, image, or where the class's disks were seen.
	Source install.Source `json:"source"`
	// Classes names those that need it, and HasNodes says that one of them has launched a node with it.
	Classes  []string `json:"classes"`
	HasNodes bool     `json:"has_nodes"`
	// OnlyDecrypts says that it is an image's key, and no new disk's.
	OnlyDecrypts bool `json:"only_decrypts"`
	// OutsideScan says that it is in an account which the scan does not cover.
	OutsideScan bool         `json:"outside_scan"`
	Policy      access.Layer `json:"policy"`
	// Grants holds those that may be the controller's, each written as a policy.
	Grants access.Layer `json:"grants"`
}

// FailedLaunch is an instance that EC2 ended before it ran.
type FailedLaunch struct {
	ID string `json:"id"`
	// Reason is EC2's code, and BlamesKey says that it has no other cause.
	Reason    string `json:"reason"`
	BlamesKey bool   `json:"blames_key"`
}

func describeFailedLaunch(launch snapshot.FailedLaunch) FailedLaunch {
	return FailedLaunch{ID: launch.ID, Reason: launch.Reason, BlamesKey: launch.Reason == snapshot.InvalidKeyReason}
}

func describeKey(key *install.Key) Key {
	arn, _ := iam.ParseARN(key.ARN)
	metadata := key.Metadata.Value
	described := Key{
		Resource: Resource{ID: key.ARN, ARN: key.ARN, Region: arn.Region, Count: 1, Tags: key.Tags.Value, TagsUnread: !key.Tags.Found(), Context: iam.Context{}},
		State:    stateOf(key.Metadata.State), KeyState: metadata.State, Spec: metadata.Spec,
		Source: key.Source, Classes: key.Classes, HasNodes: key.HasNodes, OnlyDecrypts: key.OnlyDecrypts, OutsideScan: key.Owner == nil,
		Policy: access.Layer{Kind: iam.KeyPolicy, Target: arn.Resource, Policies: key.Policies.Value},
		Grants: access.Layer{Kind: iam.KeyGrant, Target: arn.Resource},
	}
	setKnown(described.Context, "kms:KeySpec", metadata.Spec)
	if key.Aliases.Found() {
		described.Context["kms:ResourceAliases"] = key.Aliases.Value
	}
	if !key.Policies.Found() {
		described.Policy.Policies = []snapshot.Policy{{Name: "key policy"}}
	}
	if key.Owner != nil {
		described.Policy = ownedBy(key.Owner, described.Policy)
	}
	allRead := key.Metadata.Found()
	for _, grantee := range lists.Keys(key.Grants) {
		allRead = allRead && key.Grants[grantee].Found()
		for _, grant := range key.Grants[grantee].Value {
			described.Grants.Policies = append(described.Grants.Policies, grantAsPolicy(grant, grantee))
		}
	}
	if !allRead {
		described.Grants.Policies = append(described.Grants.Policies, snapshot.Policy{Name: "the key's grants"})
	}
	return described
}

func grantAsPolicy(grant snapshot.KeyGrant, grantee string) snapshot.Policy {
	type statement struct {
		Effect, Resource string
		Action           []string
		Principal        struct{ AWS string }
		Condition        struct {
			StringEquals map[string]string `json:",omitempty"`
		}
	}
	allow := statement{Effect: "Allow", Resource: "*", Action: lists.Map(grant.Operations, func(operation string) string { return "kms:" + operation })}
	allow.Principal.AWS = grantee
	for name, value := range grant.EncryptionContext {
		snapshot.Put(&allow.Condition.StringEquals, "kms:EncryptionContext:"+name, value)
	}
	document, _ := json.Marshal(struct{ Statement statement }{allow}, json.Deterministic(true)) // on an error it is empty, and so unread
	return snapshot.Policy{Name: "grant " + grant.ID, Document: string(document)}
}
