package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Selected is a type of resource that a class selects, and cannot launch without.
type Selected string

// The types, as a message names them.
const (
	SelectedSubnet         Selected = "subnet"
	SelectedSecurityGroup  Selected = "security group"
	SelectedImage          Selected = "AMI"
	SelectedPlacementGroup Selected = "placement group"
)

// notFoundByReason holds the reasons in a class's conditions that say a selector matched nothing.
var notFoundByReason = map[string]Selected{
	"SubnetsNotFound": SelectedSubnet, "SecurityGroupsNotFound": SelectedSecurityGroup,
	"AMINotFound": SelectedImage, "PlacementGroupNotFound": SelectedPlacementGroup,
}

// emptySelectors returns the types of which a class is known to select nothing: by its
// status or, if a change has made that stale, by what was read from EC2.
func (a *resolution) emptySelectors(c *cluster, spec snapshot.NodeClass) []Selected {
	var empty []Selected
	for _, condition := range spec.Conditions {
		if selected, known := notFoundByReason[condition.Reason]; known && condition.Status == "False" {
			empty = append(empty, selected)
		}
	}
	// An AWSNodeTemplate's selectors have a syntax of their own, which is not matched here.
	if spec.Proposed && (spec.Kind == snapshot.KindEC2NodeClass || spec.IsAutoMode()) {
		region := c.install.Region
		held := a.account.Regions[region]
		if a.selectsNoneOf(held.Subnets, spec.Subnets) {
			empty = append(empty, SelectedSubnet)
		}
		if a.selectsNoneOf(held.SecurityGroups, spec.SecurityGroups) {
			empty = append(empty, SelectedSecurityGroup)
		}
		mayFindImage := func(term snapshot.SelectorTerm) bool {
			return term.ID == "" || a.image(region, term.ID).State != snapshot.Absent
		}
		if !spec.DefaultImages && len(spec.ImageParameters) == 0 && selectsNothing(spec.Images, mayFindImage) {
			empty = append(empty, SelectedImage)
		}
	}
	slices.Sort(empty)
	return empty
}

// selectsNoneOf can rule out only an ID or a term with the discovery tag, since no other
// resources are listed. A plan may yet create or tag one that matches.
func (a *resolution) selectsNoneOf(held snapshot.Network, selection snapshot.Selection) bool {
	return selectsNothing(selection, func(term snapshot.SelectorTerm) bool {
		switch {
		case term.ID != "":
			return held.ByID[term.ID].State != snapshot.Absent
		case !hasTag(term.Tags, karpenter.DiscoveryTag), !held.Discoverable.Found(), a.settings.Change.IsPlan:
			return true
		}
		byTags := []snapshot.SelectorTerm{{Tags: term.Tags}}
		return slices.ContainsFunc(held.Discoverable.Value, func(r snapshot.Resource) bool { return matchesAny(byTags, "", r.Tags) })
	})
}

func selectsNothing(selection snapshot.Selection, mayMatch func(snapshot.SelectorTerm) bool) bool {
	return len(selection.Resolved) == 0 && len(selection.Terms) > 0 && !slices.ContainsFunc(selection.Terms, mayMatch)
}
