package install

import (
	"slices"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// imageSlot is a place for one image: a class has one for each variant at a time.
type imageSlot struct {
	classKey
	variant string
}

func slotOf(node *snapshot.Instance) imageSlot {
	return imageSlot{classKeyOf(node.Tags), karpenter.ImageVariant(node.Type, node.Architecture)}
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
// Templates that are newer than every node name the images of the next launch.
func (images imagesInUse) current(class classKey, nodes []*snapshot.Instance, request launchRequest, known []snapshot.Image) []string {
	var ids []string
	if !images.launchedSince(class, request.at) {
		ids = slices.Clone(request.images)
	}
	next := lists.Filter(known, func(image snapshot.Image) bool { return slices.Contains(ids, image.ID) })
	for slot, members := range lists.GroupBy(nodes, slotOf) {
		replaces := func(image snapshot.Image) bool {
			return image.Architecture == "" || karpenter.VariantOfImage(image.Name, image.Architecture) == slot.variant
		}
		if slot.classKey != class || slices.ContainsFunc(next, replaces) {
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

func (images imagesInUse) launchedSince(class classKey, at time.Time) bool {
	for slot, node := range images {
		if slot.classKey == class && !node.LaunchedAt.Before(at) {
			return true
		}
	}
	return false
}
