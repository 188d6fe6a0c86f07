package install

import (
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// readVolumes reads the disks of one node of each class: the newest that has started,
// since a pending one may have none yet.
func (a *resolution) readVolumes(c *cluster) {
	c.volumes = map[classKey][]snapshot.Disk{}
	if c.saved != nil {
		return
	}
	region := c.install.Region
	var failures []snapshot.Failure
	for key, nodes := range lists.GroupBy(c.install.Nodes.Value, func(node *snapshot.Instance) classKey { return classKeyOf(node.Tags) }) {
		id := newest(lists.Prefer(nodes, hasStarted)).ID
		disks := observe(&a.observations, snapshot.Query{Kind: snapshot.VolumesQuery, Region: region, Name: id}, a.account.Regions[region].Volumes[id])
		c.volumes[key], failures = disks.Value, append(failures, disks.Failures...)
	}
	slices.SortFunc(failures, func(x, y snapshot.Failure) int { return strings.Compare(x.Error, y.Error) })
	a.needUnlessDenied(c, gap.Verdicts, "The nodes' disks", failures)
}

func hasStarted(node *snapshot.Instance) bool { return node.State != "pending" }

// disksOf returns what a class's template asks for, or else what its node has. The
// node's volumes also show whether the image or the account's default encrypts a disk
// that the template does not.
func (c *cluster) disksOf(key classKey) Fact[[]snapshot.Disk] {
	requested, volumes := slices.Clone(c.requests[key].Disks), c.volumes[key]
	if len(requested) == 0 {
		if len(volumes) == 0 {
			return Fact[[]snapshot.Disk]{}
		}
		return found(volumes, FromNodes)
	}
	for i, disk := range requested {
		volume, exists := lists.Find(volumes, func(v snapshot.Disk) bool { return v.Device == disk.Device })
		switch {
		case !exists, isTrue(disk.Encrypted):
		case disk.Encrypted == nil:
			requested[i].Encrypted = volume.Encrypted
		case isTrue(volume.Encrypted):
			// Either the account's default overrides the template, or the class has changed.
			requested[i].Encrypted = nil
		}
	}
	return found(requested, FromLaunchTemplate)
}

func isTrue(b *bool) bool { return b != nil && *b }
