package propose

import (
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

const checkSelectors = "Check that every node class's selectors still match a subnet and a security group, then waive this finding."

// destroyNetworkResource handles a subnet or a security group.
func (a *applier) destroyNetworkResource(r *tfplan.Resource) {
	if id := r.Before.TextOf("id"); id != "" {
		a.doubt(r, id, "is destroyed, and Karpenter launches with it.", checkSelectors)
	}
}

func (a *applier) putNetworkResource(r *tfplan.Resource) {
	id := r.Before.TextOf("id")
	if !r.Updates || id == "" || (!r.Changes("tags_all") && !r.Changes("tags")) {
		return
	}
	tags := plannedTags(r)
	if !tags.Found() {
		a.doubt(r, id, "gets tags that are sensitive or known only after apply, and Karpenter launches with it.", checkSelectors)
		return
	}
	// Only the keys that Terraform has in its state are removed.
	old := slices.Concat(lists.Keys(r.Before.Get("tags_all").Fields), lists.Keys(r.Before.Get("tags").Fields))
	a.retag(r, id, old, tags.Value)
}

func (a *applier) destroyTag(r *tfplan.Resource) {
	a.retag(r, r.Before.TextOf("resource_id"), []string{r.Before.TextOf("key")}, nil)
}

func (a *applier) putTag(r *tfplan.Resource) {
	id, key, value := r.After.TextOf("resource_id"), r.After.Get("key"), r.After.Get("value")
	switch {
	case id == "": // it is on something new
	case key.Unknown || value.Unknown || value.Sensitive:
		a.doubt(r, id, "sets a tag that is sensitive or known only after apply on something that Karpenter launches with.", checkSelectors)
	default:
		a.retag(r, id, nil, snapshot.Tags{key.Text: value.Text})
	}
}

// retag changes the tags of a subnet or security group, wherever it is held.
func (a *applier) retag(r *tfplan.Resource, id string, removed []string, added snapshot.Tags) {
	wasDiscoverable := false
	edit := func(resource snapshot.Resource) snapshot.Resource {
		if iam.NameOf(resource.ARN) != id {
			return resource
		}
		tags := snapshot.Tags{}
		maps.Copy(tags, resource.Tags)
		maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(removed, key) })
		maps.Copy(tags, added)
		was := resource.Tags[karpenter.DiscoveryTag]
		wasDiscoverable = wasDiscoverable || (was != "" && was != tags[karpenter.DiscoveryTag])
		resource.Tags = tags
		return resource
	}
	for _, region := range a.account.Regions {
		for _, network := range []*snapshot.Network{&region.Subnets, &region.SecurityGroups} {
			if held := network.ByID[id]; held.Found() {
				network.ByID = maps.Clone(network.ByID)
				network.ByID[id] = snapshot.Have(edit(held.Value))
			}
			network.Discoverable.Value = lists.Map(network.Discoverable.Value, edit)
		}
		region.Format1Clusters = lists.Map(region.Format1Clusters, func(c snapshot.Format1Conclusions) snapshot.Format1Conclusions {
			c.Subnets.Value, c.SecurityGroups.Value = lists.Map(c.Subnets.Value, edit), lists.Map(c.SecurityGroups.Value, edit)
			return c
		})
	}
	if wasDiscoverable {
		a.doubt(r, id, "takes the tag "+karpenter.DiscoveryTag+" off "+id+", which Karpenter launches with.", checkSelectors)
	}
}
