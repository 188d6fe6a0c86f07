package install

import (
	"reflect"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// keyUse is one reason for which a class's launch needs a key.
type keyUse struct {
	// key is an ID, alias or ARN.
	key    string
	source Source
	// onlyDecrypts says that it is the key of a snapshot that is copied under another.
	onlyDecrypts bool
}

// describeKeys finds the customer managed keys that the classes' disks need.
func (a *resolution) describeKeys(c *cluster) {
	in := c.install
	if c.saved != nil || in.Controller.Value == "" {
		in.Keys.State = snapshot.Skipped
		return
	}
	in.Keys.State = snapshot.Found
	a.describeFailedLaunches(c)
	running := map[*Class][]*snapshot.Instance{}
	for _, pool := range in.Pools {
		running[pool.Class] = append(running[pool.Class], pool.NewestNodes...)
	}
	// Many classes share a few keys.
	described := map[keyUse]*Key{}
	for _, class := range in.Classes {
		for _, use := range a.keyUsesOf(c, class) {
			key, seen := described[use]
			if !seen {
				key = in.addKey(a.describeKey(c, use))
				described[use] = key
			}
			if key != nil {
				key.Classes = lists.Set(append(key.Classes, class.Name))
				key.HasNodes = key.HasNodes || slices.ContainsFunc(running[class], c.launchedWith(use, key.ARN))
			}
		}
	}
	// A proposal may be what opens the key, and is judged by its policies alone.
	if a.before != nil && len(in.Keys.Value) > 0 {
		in.FailedLaunches = nil
		for _, key := range in.Keys.Value {
			key.HasNodes = key.HasNodes && slices.ContainsFunc(a.formerInstall(c).Keys.Value, key.hasPoliciesOf)
		}
	}
}

// hasPoliciesOf is false of a key that a change alters: nodes that were launched
// before it show nothing of the new policy.
func (k *Key) hasPoliciesOf(former *Key) bool {
	return k.ARN == former.ARN && slices.Equal(k.Policies.Value, former.Policies.Value) && reflect.DeepEqual(k.Grants, former.Grants)
}

// launchedWith tests whether a node's launch took the key that its class needs now. The
// class or the region's default may have changed since, which only its volumes show.
func (c *cluster) launchedWith(use keyUse, arn string) func(*snapshot.Instance) bool {
	return func(node *snapshot.Instance) bool {
		volumes := c.volumes[classKeyOf(node.Tags)]
		return use.onlyDecrypts || len(volumes) == 0 || slices.ContainsFunc(volumes, func(volume snapshot.Disk) bool { return volume.KMSKey == arn })
	}
}

// addKey returns the install's entry for a key, which may be nil.
func (in *Install) addKey(key *Key) *Key {
	if key == nil {
		return nil
	}
	if same, listed := lists.Find(in.Keys.Value, func(other *Key) bool { return other.ARN == key.ARN }); listed {
		same.OnlyDecrypts = same.OnlyDecrypts && key.OnlyDecrypts
		return same
	}
	in.Keys.Value = append(in.Keys.Value, key)
	return key
}

func (a *resolution) keyUsesOf(c *cluster, class *Class) []keyUse {
	disks := slices.Clone(class.Disks.Value)
	switch {
	case class.Disks.State != snapshot.Found:
		disks = []snapshot.Disk{{Encrypted: new(true)}} // as all of Karpenter's default disks are
	case len(disks) == 0:
		disks = []snapshot.Disk{{}} // the image's own
	}
	images := class.Images.Value
	if len(images) == 0 {
		images = []snapshot.Image{{}}
	}
	var uses []keyUse
	for _, image := range images {
		for _, disk := range withDisksOf(image, disks) {
			source := class.Disks.Source
			if source == FromNodes || source == Assumed {
				disk.KMSKey, source = a.namedKeyOfVolume(c, disk.KMSKey), FromNodes
			}
			uses = append(uses, a.keyUsesOfDisk(c, disk, source, image)...)
		}
	}
	return uses
}

// withDisksOf adds the image's encrypted disks that the class does not mention. A disk
// that names no device is the image's first.
func withDisksOf(image snapshot.Image, disks []snapshot.Disk) []snapshot.Disk {
	disks = slices.Clone(disks)
	for _, device := range lists.Keys(image.EncryptedSnapshots) {
		if i := slices.IndexFunc(disks, func(disk snapshot.Disk) bool { return disk.Device == device || disk.Device == "" }); i >= 0 {
			disks[i].Device = device
		} else {
			disks = append(disks, snapshot.Disk{Device: device})
		}
	}
	return disks
}

// keyUsesOfDisk follows the EBS guide's table of encryption outcomes.
func (a *resolution) keyUsesOfDisk(c *cluster, disk snapshot.Disk, source Source, image snapshot.Image) []keyUse {
	var uses []keyUse
	encryptedSnapshot := image.EncryptedSnapshots[disk.Device]
	keepsKey := encryptedSnapshot != "" && disk.KMSKey == "" && image.Owner == a.account.ID
	if encryptedSnapshot != "" {
		uses = append(uses, keyUse{key: a.snapshotKey(c, image, encryptedSnapshot), source: FromImage, onlyDecrypts: !keepsKey})
	}
	switch {
	case keepsKey:
	case disk.KMSKey != "":
		uses = append(uses, keyUse{key: disk.KMSKey, source: source})
	case encryptedSnapshot != "" || isTrue(disk.Encrypted) || a.encryptsByDefault(c):
		uses = append(uses, keyUse{key: a.defaultKey(c), source: FromRegionDefault})
	}
	return uses
}

// namedKeyOfVolume returns the key that a class must name, given that of a running
// node's volume. It is "" if the volume may just have got the region's default, since
// the next one then gets whatever the default is by now.
func (a *resolution) namedKeyOfVolume(c *cluster, arn string) string {
	if arn == "" {
		return ""
	}
	region, live, liveDefault := c.install.Region, &a.observations, a.defaultKey(c)
	if a.before != nil {
		live = &a.before.observations
		liveDefault = live.encryption(region).DefaultKey.Value
	}
	if arn == live.keyARN(region, liveDefault).Value || a.ownerOf(arn).key(region, arn).Metadata.Value.AWSManaged {
		return ""
	}
	return a.renamed(arn)
}

func (a *resolution) defaultKey(c *cluster) string {
	region := c.install.Region
	key := observe(&a.observations, snapshot.Query{Kind: snapshot.DefaultKeyQuery, Region: region}, a.encryption(region).DefaultKey)
	needForKeys(a, c, "The default key for disks", key)
	return key.Value
}

// encryptsByDefault is asked only where the default key is one that could be closed.
func (a *resolution) encryptsByDefault(c *cluster) bool {
	if key := a.defaultKey(c); key == "" || snapshot.IsAWSAlias(key) {
		return false
	}
	region := c.install.Region
	on := observe(&a.observations, snapshot.Query{Kind: snapshot.EncryptionByDefaultQuery, Region: region}, a.encryption(region).ByDefault)
	needForKeys(a, c, "Encryption by default", on)
	return on.Value
}

func (a *resolution) snapshotKey(c *cluster, image snapshot.Image, id string) string {
	region := c.install.Region
	key := observe(&a.observations, snapshot.Query{Kind: snapshot.SnapshotKeyQuery, Region: region, Name: id}, a.encryption(region).SnapshotKeys[id])
	needForKeys(a, c, "The keys of encrypted images", key)
	if key.State == snapshot.Absent {
		a.note(region, "", "The key of the image "+image.ID+": its snapshots are not shared with this account")
	}
	return key.Value
}

// needForKeys records the outcome of a read that shows which keys are in use.
func needForKeys[T any](a *resolution, c *cluster, what string, lookup snapshot.Lookup[T]) {
	a.needUnlessDenied(c, gap.Keys, what, lookup.Failures)
	switch keys := &c.install.Keys; {
	case lookup.IsInDoubt():
		keys.State = snapshot.Unread
	case lookup.State == snapshot.Unread && keys.Found():
		keys.State = snapshot.Skipped
	}
}
