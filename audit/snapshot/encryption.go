package snapshot

import (
	"maps"
	"strings"
	"time"
)

// Encryption holds what was read of a region's KMS keys and of their use by EBS.
type Encryption struct {
	// DefaultKey is the ID, alias or ARN of the key for a disk that names none.
	DefaultKey Lookup[string] `json:"defaultKey,omitzero"`
	// ByDefault says whether every new disk is encrypted.
	ByDefault Lookup[bool] `json:"byDefault,omitzero"`
	// SnapshotKeys holds the ARN of each EBS snapshot's key, by the snapshot's ID.
	SnapshotKeys map[string]Lookup[string] `json:"snapshotKeys,omitempty"`
	// AliasTargets holds keys' ARNs by the ARNs of their aliases.
	AliasTargets map[string]Lookup[string] `json:"aliasTargets,omitempty"`
	// Keys is keyed by ARN.
	Keys map[string]Key `json:"keys,omitempty"`
	// FailedLaunches are Karpenter's instances that a key may have ended, the newest
	// first. EC2 lists one for about an hour.
	FailedLaunches Lookup[[]FailedLaunch] `json:"failedLaunches,omitzero"`
}

// PutGrants records a grantee's grants on a key, without changing a map that a copy may share.
func (e *Encryption) PutGrants(arn, grantee string, grants Lookup[[]KeyGrant]) {
	key := e.Keys[arn]
	key.Grants = maps.Clone(key.Grants)
	Put(&key.Grants, grantee, grants)
	Put(&e.Keys, arn, key)
}

// Key is a KMS key. Of one that AWS manages, only the metadata is read.
type Key struct {
	Metadata Lookup[KeyMetadata] `json:"metadata"`
	// Policies holds the default policy and, for a key that RAM shares, AWS_RAM.
	Policies Lookup[[]Policy] `json:"policies,omitzero"`
	Aliases  Lookup[[]string] `json:"aliases,omitzero"`
	Tags     Lookup[Tags]     `json:"tags,omitzero"`
	// Grants holds those of some grantees, by their ARNs. A key has another for each
	// volume in use, so they are never all listed.
	Grants map[string]Lookup[[]KeyGrant] `json:"grants,omitempty"`
	// IsPlanned marks a key that a plan creates, and so has no other grant. It is not saved.
	IsPlanned bool `json:"-"`
}

// KeyMetadata is a key's state and kind, in KMS's words.
type KeyMetadata struct {
	State      string `json:"state"`
	Spec       string `json:"spec"`
	AWSManaged bool   `json:"awsManaged,omitzero"`
}

// The state and the kind of a key that EBS can use.
const (
	KeyEnabled   = "Enabled"
	SymmetricKey = "SYMMETRIC_DEFAULT"
)

// DefaultKeyPolicy is the name of the policy that every key has.
const DefaultKeyPolicy = "default"

// KeyGrant is a KMS grant.
type KeyGrant struct {
	ID         string   `json:"id"`
	Operations []string `json:"operations"`
	// EncryptionContext holds the pairs that a request must have.
	EncryptionContext map[string]string `json:"encryptionContext,omitempty"`
}

// DefaultEBSKey is the default key of a region in which none was set.
const DefaultEBSKey = "alias/aws/ebs"

// IsAlias reports whether a key is given by an alias's name or ARN.
func IsAlias(key string) bool {
	return strings.HasPrefix(key, "alias/") || strings.Contains(key, ":alias/")
}

// IsAWSAlias reports whether a key is given by one of the aliases that AWS reserves.
// Describing one that was never used would create its key.
func IsAWSAlias(key string) bool {
	return strings.HasPrefix(key, "alias/aws/") || strings.Contains(key, ":alias/aws/")
}

// FailedLaunch is an instance that EC2 ended before it ran.
type FailedLaunch struct {
	ID         string    `json:"id"`
	LaunchedAt time.Time `json:"launchedAt"`
	// Reason is EC2's code, such as Client.InvalidKMSKey.InvalidState.
	Reason string `json:"reason"`
	Tags   Tags   `json:"tags"`
}

// The reasons that EC2 gives for a launch that a key ended. The second has other causes too.
const (
	InvalidKeyReason    = "Client.InvalidKMSKey.InvalidState"
	InternalErrorReason = "Client.InternalError"
)
