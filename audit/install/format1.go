package install

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A snapshot of format 1 lacks the observations behind its conclusions, so those
// are taken as they were saved.

// usesSavedConclusions is false under a proposed change, which may overturn them.
// What can then be inferred from the saved roles and associations comes first.
func (a *resolution) usesSavedConclusions(c *cluster) bool {
	return c.saved != nil && a.settings.Change == noChange
}

func (a *resolution) format1Clusters(region string, saved []snapshot.Format1Conclusions) []*cluster {
	clusters := make([]*cluster, 0, len(saved))
	for i := range saved {
		old, c := &saved[i], a.newCluster(region, saved[i].Name)
		in := c.install
		c.saved, clusters = old, append(clusters, c)
		in.Nodes = snapshot.WithValue(old.Nodes, a.nodesToResolve(old.Nodes.Value))
		in.NodeGroups = old.NodeGroups
		in.LaunchTemplates = snapshot.WithValue(old.LaunchTemplates, lists.Map(old.LaunchTemplates.Value, func(r snapshot.Resource) snapshot.LaunchTemplate {
			return snapshot.LaunchTemplate{Resource: r}
		}))
		in.Profiles = snapshot.WithValue(old.Profiles, lists.Filter(old.Profiles.Value, func(arn string) bool {
			profile := a.account.Profiles[arn]
			_, regionInPath := karpenter.ParseProfileARN(arn)
			madeByHand := profile.Value.Tags.Found() && classNameOf(profile.Value.Tags.Value) == "" && regionInPath == ""
			return profile.State != snapshot.Absent && !madeByHand
		}))
	}
	// Any other cluster is one that a plan brings in.
	for _, name := range lists.Keys(a.account.Regions[region].EKS) {
		if !slices.ContainsFunc(saved, func(old snapshot.Format1Conclusions) bool { return old.Name == name }) {
			c := a.newCluster(region, name)
			in := c.install
			in.Nodes.State, in.LaunchTemplates.State, in.Profiles.State = snapshot.Found, snapshot.Found, snapshot.Found
			clusters = append(clusters, c)
		}
	}
	return clusters
}

func savedFact[T any](saved snapshot.Lookup[T]) Fact[T] {
	return Fact[T]{State: saved.State, Value: saved.Value, Source: FromFormat1}
}

func (a *resolution) savedController(c *cluster) Fact[string] {
	saved := c.saved.Controller
	return Fact[string]{State: saved.State, Value: a.renamed(saved.Value.Role), Source: Source(saved.Value.FoundBy)}
}

func (a *resolution) savedNodeRoles(c *cluster) Fact[[]string] {
	roles := savedFact(c.saved.NodeRoles)
	roles.Value = lists.Set(lists.Map(roles.Value, a.renamed))
	if a.before == nil {
		return roles
	}
	// A plan may have put other roles in the instance profiles.
	inUse := idsOf(c.install.Nodes.Value, profileOf)
	stillHeld := lists.Map(inUse, func(arn string) string { return a.account.Profiles[arn].Value.Role })
	for _, arn := range lists.Keys(a.before.account.Profiles) {
		was, now := a.renamed(a.before.account.Profiles[arn].Value.Role), a.account.Profiles[arn]
		used := slices.Contains(inUse, arn) || (len(inUse) == 0 && slices.Contains(roles.Value, was))
		if !used || now.Value.Role == was {
			continue
		}
		kept := lists.Filter(roles.Value, func(role string) bool { return role != was || slices.Contains(stillHeld, was) })
		roles.Value = lists.Names(append(kept, now.Value.Role))
		if now.State == snapshot.Unread {
			roles.State = snapshot.Unread
		} else if len(roles.Value) == 0 && roles.State == snapshot.Found {
			roles.State = snapshot.Absent
		}
	}
	return roles
}

func (a *resolution) savedCNIRole(c *cluster) Fact[string] {
	role := savedFact(c.saved.CNIRole)
	if c.saved.CNIRoleByTrust {
		role.Source = FromIRSA
	}
	return role
}

func (a *resolution) savedQueue(c *cluster) Fact[snapshot.Queue] {
	name := c.saved.QueueName
	if !name.Found() {
		return Fact[snapshot.Queue]{State: name.State}
	}
	return found(a.account.Regions[c.install.Region].Queues[name.Value], FromFormat1)
}

// savedQueueGuesses leaves out the names that the first release ruled out.
func (a *resolution) savedQueueGuesses(c *cluster, guesses []string) []string {
	held := a.account.Regions[c.install.Region].Queues
	return lists.Filter(append(slices.Clone(guesses), c.saved.QueueName.Value), func(name string) bool { return held[name].ARN != "" })
}
