package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A class's status holds the IDs that its selectors came to. Without a status they are
// matched against the resources in sight. If they match none, the launch is judged on a
// resource of which nothing is known; emptySelectors says whether that none is certain.

func (a *resolution) selectSubnets(c *cluster, selection snapshot.Selection) Fact[[]snapshot.Resource] {
	held := a.account.Regions[c.install.Region].Subnets
	return a.selectNetwork(c, networkKind{query: snapshot.SubnetQuery, part: gap.Subnets, held: held}, selection, &c.install.Subnets)
}

func (a *resolution) selectSecurityGroups(c *cluster, selection snapshot.Selection) Fact[[]snapshot.Resource] {
	held := a.account.Regions[c.install.Region].SecurityGroups
	return a.selectNetwork(c, networkKind{query: snapshot.SecurityGroupQuery, part: gap.SecurityGroups, held: held}, selection, &c.install.SecurityGroups)
}

func (a *resolution) selectNetwork(c *cluster, kind networkKind, selection snapshot.Selection, ofInstall *Fact[[]snapshot.Resource]) Fact[[]snapshot.Resource] {
	query := func(name string) snapshot.Query {
		return snapshot.Query{Kind: kind.query, Region: c.install.Region, Name: name}
	}
	selected := readAll(a, c, kind.part, FromKubernetes, selectedIDs(selection), func(id string) snapshot.Lookup[snapshot.Resource] {
		return observe(&a.observations, query(id), kind.held.ByID[id])
	})
	if len(selection.Resolved) == 0 {
		inSight := ofInstall.Value
		byDiscoveryTag := slices.ContainsFunc(selection.Terms, func(term snapshot.SelectorTerm) bool { return hasTag(term.Tags, karpenter.DiscoveryTag) })
		// A snapshot that was taken without these manifests may not hold them.
		if byDiscoveryTag && (a.planning || kind.held.Discoverable.Tried()) {
			discoverable := observe(&a.observations, query(snapshot.Discoverable), kind.held.Discoverable)
			a.need(c, kind.part, discoverable.Failures)
			inSight = slices.Concat(inSight, discoverable.Value)
		}
		selected.Value = append(selected.Value, lists.Filter(inSight, func(r snapshot.Resource) bool { return matchesAny(selection.Terms, "", r.Tags) })...)
	}
	return addToInstall(ofInstall, selected, resourceID)
}

func (a *resolution) selectImages(c *cluster, spec snapshot.NodeClass) Fact[[]snapshot.Image] {
	in := c.install
	selected := readAll(a, c, gap.Images, FromKubernetes, selectedIDs(spec.Images), func(id string) snapshot.Lookup[snapshot.Image] { return a.image(in.Region, id) })
	if len(spec.Images.Resolved) == 0 {
		selected.Value = append(selected.Value, lists.Filter(in.Images.Value, func(image snapshot.Image) bool {
			return (spec.DefaultImages && image.OwnerAlias == "amazon") || matchesAny(spec.Images.Terms, image.Name, image.Tags)
		})...)
	}
	return addToInstall(&in.Images, selected, imageID)
}

func selectedIDs(selection snapshot.Selection) []string {
	if len(selection.Resolved) > 0 {
		return selection.Resolved
	}
	return lists.Names(lists.Map(selection.Terms, func(term snapshot.SelectorTerm) string { return term.ID }))
}

// matchesAny passes over the terms that name an ID. Names and values may hold wildcards.
func matchesAny(terms []snapshot.SelectorTerm, name string, tags snapshot.Tags) bool {
	return slices.ContainsFunc(terms, func(term snapshot.SelectorTerm) bool {
		for key, pattern := range term.Tags {
			if value, tagged := tags[key]; !tagged || (pattern != "" && !iam.Match(pattern, value)) {
				return false
			}
		}
		return term.ID == "" && (term.Name == "" || iam.Match(term.Name, name))
	})
}

// addToInstall returns a class's resources, each once, after adding them to the install's.
func addToInstall[T any](ofInstall *Fact[[]T], ofClass Fact[[]T], idOf func(T) string) Fact[[]T] {
	byID := func(items []T) []T {
		groups := lists.GroupBy(items, idOf)
		return lists.Map(lists.Keys(groups), func(id string) T { return groups[id][0] })
	}
	ofInstall.Value, ofClass.Value = byID(slices.Concat(ofInstall.Value, ofClass.Value)), byID(ofClass.Value)
	if ofClass.State == snapshot.Unread {
		ofInstall.State = snapshot.Unread
	}
	return ofClass
}
