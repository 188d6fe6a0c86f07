package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Key is a KMS key that launches or the interruption queue need.
type Key struct {
	// ARN is an alias's if that leads to no key, or could not be read.
	ARN    string
	Source Source
	// Classes names those that need it, and HasNodes says that one of them has launched a node with it.
	Classes  []string
	HasNodes bool
	// OnlyDecrypts says that it is an image's key, and no new disk's.
	OnlyDecrypts bool
	// Key holds only the grants that may be the controller's.
	snapshot.Key
	// Owner is nil for a key in an account that the scan does not cover.
	Owner *snapshot.Account
}

// describeKey returns nil for a key that AWS manages, which every role of the account
// may use through EC2, and for one that may well be that.
func (a *resolution) describeKey(c *cluster, use keyUse) *Key {
	if use.key == "" {
		return nil
	}
	if snapshot.IsAWSAlias(use.key) {
		c.install.UsesAWSManagedKey = true
		return nil
	}
	key := a.findKey(c.install.Region, use.key)
	key.Source, key.OnlyDecrypts = use.source, use.onlyDecrypts
	// A volume or snapshot shows AWS's key by its ARN, like any other.
	mayBeAWSManaged := (use.source == FromNodes || use.source == FromImage) && slices.ContainsFunc(key.Metadata.Failures, lacksPermission)
	switch {
	case key.Metadata.Value.AWSManaged:
		c.install.UsesAWSManagedKey = true
		return nil
	case mayBeAWSManaged:
		needForKeys(a, c, "The keys of the nodes' disks", key.Metadata)
		return nil
	}
	a.readKeyAccess(c, key, gap.Keys, c.install.Controller.Value)
	return key
}

func (a *resolution) describeQueueKey(c *cluster) {
	in := c.install
	name := in.Queue.Value.Attributes.Value.KMSKey
	if name == "" || snapshot.IsAWSAlias(name) || c.saved != nil || in.Controller.Value == "" {
		return
	}
	if in.QueueKey = a.findKey(in.Region, name); !in.QueueKey.Metadata.Value.AWSManaged {
		a.readKeyAccess(c, in.QueueKey, gap.Queue, append(in.targetRoles(), in.Controller.Value)...)
	}
}

// findKey takes a key's ID, alias or ARN.
func (a *resolution) findKey(region, name string) *Key {
	owner := a.ownerOf(name)
	arn := owner.keyARN(region, name)
	key := &Key{ARN: arn.Value, Owner: owner.account}
	key.Metadata = snapshot.WithValue(arn, snapshot.KeyMetadata{})
	if arn.Found() {
		key.Key = owner.key(region, arn.Value)
	}
	return key
}

// readKeyAccess reads what else decides whether the roles may use a key.
func (a *resolution) readKeyAccess(c *cluster, key *Key, part gap.Part, roles ...string) {
	if owner := a.ownerOf(key.ARN); key.Metadata.Found() {
		key.Grants = owner.grants(c.install.Region, key.ARN, append(lists.Names(roles), a.account.ARN("iam", "", "root"))...)
		owner.organization()
		if owner.account != a.account {
			a.needUnlessDenied(c, gap.SCPs, "Resource control policies of "+owner.account.ID, owner.account.Organization.Value.RCPs.Failures)
		}
	}
	// Aliases, tags and grants seldom decide, and a verdict that they would is unknown.
	a.need(c, part, slices.Concat(key.Metadata.Failures, key.Policies.Failures))
}

func lacksPermission(f snapshot.Failure) bool { return f.Refusal == snapshot.NotGranted }

// ownerOf returns the observations of the account that a key is in. They have no
// account if the scan does not cover it.
func (a *resolution) ownerOf(key string) *observations {
	arn, isARN := iam.ParseARN(key)
	if !isARN || arn.Account == a.account.ID {
		return &a.observations
	}
	if a.others[arn.Account] == nil {
		other, _ := lists.Find(a.settings.Accounts, func(account *snapshot.Account) bool { return account.ID == arn.Account })
		snapshot.Put(&a.others, arn.Account, &observations{account: other})
	}
	return a.others[arn.Account]
}

func (o *observations) covers(region string) bool {
	return o.account != nil && o.account.Regions[region] != nil
}

func (o *observations) encryption(region string) *snapshot.Encryption {
	return &o.account.Regions[region].Encryption
}

// keyARN takes a key's ID, alias or ARN. Unless it finds the key, its value is the ARN
// that was looked for.
func (o *observations) keyARN(region, key string) snapshot.Lookup[string] {
	arn, isARN := iam.ParseARN(key)
	switch {
	case isARN && arn.Region != region:
		// Neither EBS nor SQS takes a key of another region.
		return snapshot.Lookup[string]{State: snapshot.Absent, Value: key}
	case !isARN && snapshot.IsAlias(key):
		key = o.account.ARN("kms", region, key)
	case !isARN:
		key = o.account.ARN("kms", region, "key/"+strings.TrimPrefix(key, "key/"))
	}
	switch {
	case !o.covers(region), snapshot.IsAWSAlias(key):
		return snapshot.WithValue(snapshot.Unknown[string](), key)
	case !snapshot.IsAlias(key):
		return snapshot.Have(key)
	}
	target := observe(o, snapshot.Query{Kind: snapshot.KeyQuery, Region: region, Name: key}, o.encryption(region).AliasTargets[key])
	return snapshot.WithValue(target, cmp.Or(target.Value, key))
}

func (o *observations) key(region, arn string) snapshot.Key {
	if !o.covers(region) {
		return snapshot.Key{}
	}
	key := o.encryption(region).Keys[arn]
	key.Metadata = observe(o, snapshot.Query{Kind: snapshot.KeyQuery, Region: region, Name: arn}, key.Metadata)
	return key
}

func (o *observations) grants(region, arn string, grantees ...string) map[string]snapshot.Lookup[[]snapshot.KeyGrant] {
	grants := map[string]snapshot.Lookup[[]snapshot.KeyGrant]{}
	held := o.encryption(region).Keys[arn]
	for _, grantee := range grantees {
		if held.IsPlanned && !held.Grants[grantee].Tried() {
			continue
		}
		query := snapshot.Query{Kind: snapshot.KeyGrantsQuery, Region: region, Name: arn, Grantee: grantee}
		grants[grantee] = observe(o, query, held.Grants[grantee])
	}
	return grants
}

// WantedElsewhere is Wanted for what the account's installs use in the other accounts
// of Settings.Accounts, by their IDs. None of those may be changing.
func (r *Resolver) WantedElsewhere(account *snapshot.Account, settings Settings) map[string][]snapshot.Query {
	a := r.newResolution(account, settings)
	a.planning = true
	a.run()
	wanted := map[string][]snapshot.Query{}
	for id, other := range a.others {
		if len(other.wanted) > 0 {
			wanted[id] = other.wanted
		}
	}
	return wanted
}
