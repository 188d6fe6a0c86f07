package install

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeClassTags works out the user's own tags on each class's launches. A
// launch template holds exactly those; nodes and profiles only suggest them.
func (a *resolution) describeClassTags(c *cluster) {
	in := c.install
	templates := c.templatesByPool()
	started := func(node *snapshot.Instance) bool { return !a.settings.IsStarting(node) }
	for _, pool := range in.Pools {
		class, nodes := pool.Class, c.members[pool]
		switch requested, agreed := templateTags(templates[pool.Name]); {
		case class.Tags.Source != "": // known without inferring
		case agreed:
			class.Tags = tagsFromTemplate(requested, lists.Prefer(nodes, started))
		case len(nodes) > 0:
			class.Tags = tagsFromNodes(lists.Prefer(nodes, started), a.profileTags(c, class))
		}
	}
	ofClass := lists.GroupBy(c.templates, func(t snapshot.LaunchTemplate) string { return classNameOf(t.Tags) })
	for _, class := range lists.Filter(in.Classes, func(class *Class) bool { return class.Tags.Source == "" }) {
		if requested, agreed := templateTags(ofClass[class.Name]); agreed && c.saved == nil {
			class.Tags = tagsFromTemplate(requested, nil)
		} else {
			class.Tags = a.tagsWithoutNodes(c, class)
		}
	}
}

// templateTags returns the user's tags on the newest of some templates, and
// false if there is none or the newest ones differ.
func templateTags(newestFirst []snapshot.LaunchTemplate) (map[string]string, bool) {
	if len(newestFirst) == 0 {
		return nil, false
	}
	tagsOf := func(t snapshot.LaunchTemplate) map[string]string {
		return maps.Collect(userTagsOf(&snapshot.Instance{Tags: t.Tags}))
	}
	tags := tagsOf(newestFirst[0])
	differs := slices.ContainsFunc(newestFirst, func(t snapshot.LaunchTemplate) bool {
		return t.CreatedAt.Equal(newestFirst[0].CreatedAt) && !maps.Equal(tags, tagsOf(t))
	})
	return tags, !differs
}

func tagsFromTemplate(requested map[string]string, nodes []*snapshot.Instance) ClassTags {
	tags := ClassTags{Source: FromLaunchTemplate, Requested: requested}
	if len(nodes) == 0 {
		return tags
	}
	// A key that every node has is among the first one's.
	for key := range userTagsOf(nodes[0]) {
		lacksIt := func(node *snapshot.Instance) bool { return !hasUserTag(node, key) }
		if !hasTag(requested, key) && !slices.ContainsFunc(nodes, lacksIt) {
			tags.AddedAfterLaunch = append(tags.AddedAfterLaunch, key)
		}
	}
	slices.Sort(tags.AddedAfterLaunch)
	return tags
}

// tagsFromNodes follows the newest node where most of the others agree with it.
// Otherwise one was tagged by hand or the class has changed, and nothing tells which.
func tagsFromNodes(nodes []*snapshot.Instance, onProfile map[string]string) ClassTags {
	tags := ClassTags{Source: FromNodes, Requested: map[string]string{}}
	latest := maps.Collect(userTagsOf(newest(nodes)))
	carrying, likeLatest := map[string]int{}, map[string]int{}
	for _, node := range nodes {
		for key, value := range userTagsOf(node) {
			carrying[key]++
			if other, ok := latest[key]; ok && other == value {
				likeLatest[key]++
			}
		}
	}
	for _, key := range lists.Keys(carrying) {
		value, onLatest := latest[key]
		agreeing := likeLatest[key]
		if !onLatest {
			agreeing = len(nodes) - carrying[key]
		}
		switch {
		case agreeing*2 <= len(nodes):
			tags.Unknown = append(tags.Unknown, key)
		case onLatest:
			tags.Requested[key] = value
			if !hasTag(onProfile, key) {
				tags.Unconfirmed = append(tags.Unconfirmed, key)
			}
		}
	}
	return tags
}

// profileTags returns the user's tags on a profile that Karpenter made for the
// class, which are the class's as they were at that time.
func (a *resolution) profileTags(c *cluster, class *Class) map[string]string {
	if !slices.Contains(c.install.Profiles.Value, class.Profile.Value) {
		return nil
	}
	return maps.Collect(userTagsOf(&snapshot.Instance{Tags: a.profile(class.Profile.Value).Value.Tags.Value}))
}

// tagsWithoutNodes leaves open every other key that the controller's policies look
// at, since the class may set any of them.
func (a *resolution) tagsWithoutNodes(c *cluster, class *Class) ClassTags {
	requested := a.profileTags(c, class)
	unknown := lists.Filter(a.policyTagKeys(c), func(key string) bool {
		return (karpenter.IsUserTag(key) || key == karpenter.NameTag) && !hasTag(requested, key)
	})
	return ClassTags{Source: Assumed, Requested: requested, Unconfirmed: lists.Keys(requested), Unknown: unknown}
}

// userTagsOf yields the tags that neither Karpenter nor AWS wrote.
func userTagsOf(node *snapshot.Instance) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for key, value := range node.Tags {
			if hasUserTag(node, key) && !yield(key, value) {
				return
			}
		}
	}
}

func hasDefaultName(node *snapshot.Instance) bool {
	name := node.Tags[karpenter.NameTag]
	host, _, _ := strings.Cut(name, ".")
	privateHost, _, _ := strings.Cut(node.PrivateDNSName, ".")
	return host == node.ID || host == privateHost || strings.HasPrefix(name, karpenter.ProvisionerTag+"/")
}

// hasUserTag also counts a Name that is not the one Karpenter gives.
func hasUserTag(node *snapshot.Instance, key string) bool {
	_, has := node.Tags[key]
	return has && (karpenter.IsUserTag(key) || (key == karpenter.NameTag && !hasDefaultName(node)))
}
