package install

import (
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// imageSlot is a place for one image: a class has one for each variant at a time.
type imageSlot struct{ class, pool, variant string }

func slotOf(node *snapshot.Instance) imageSlot {
	slot := imageSlot{class: classNameOf(node.Tags), variant: karpenter.ImageVariant(node.Type, node.Architecture)}
	if slot.class == "" {
		// A provisioner's nodes do not name their node template.
		_, slot.pool = karpenter.PoolOf(node.Tags)
	}
	return slot
}

// imagesInUse holds the newest node of each slot. Its image is the one that the
// next launch uses, and those of older nodes are retired.
type imagesInUse map[imageSlot]*snapshot.Instance

func currentImages(nodes []*snapshot.Instance) imagesInUse {
	images := imagesInUse{}
	for _, node := range nodes {
		if slot := slotOf(node); images[slot] == nil || node.LaunchedAt.After(images[slot].LaunchedAt) {
			images[slot] = node
		}
	}
	return images
}

// current returns the IDs of the images that a pool with these nodes launches now.
func (images imagesInUse) current(class string, nodes []*snapshot.Instance) []string {
	var ids []string
	for slot, members := range lists.GroupBy(nodes, slotOf) {
		if slot.class != class {
			continue
		}
		latest := images[slot]
		asRecent := lists.Filter(members, func(node *snapshot.Instance) bool { return node.LaunchedAt.Equal(latest.LaunchedAt) })
		if len(asRecent) == 0 {
			asRecent = append(asRecent, latest)
		}
		ids = append(ids, idsOf(asRecent, imageOf)...)
	}
	return lists.Names(ids)
}
