package input

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// version returns the versions to judge a cluster at, the era of its next
// launches, and what is certain of them.
func (v *View) version(c *snapshot.Cluster, policyTagKeys []string) (karpenter.Range, karpenter.Era, Karpenter) {
	running, source := karpenter.Infer(v.traces(c, policyTagKeys))
	judged := running
	for _, name := range []string{"", c.Name} {
		if given, ok := v.settings.Versions[name]; ok {
			judged, source = given, karpenter.FromFlag
		}
	}
	described := Karpenter{Version: judged.String(), Source: source, Upgrade: running.Before(judged)}

	judged = karpenter.Nearest(judged)
	poolKey := v.poolKey(c, running)
	era := karpenter.EraOf(judged, poolKey)
	if source == karpenter.FromFlag {
		era = karpenter.EraOf(judged, "") // whoever names a version is asking about its own API
	}
	described.JudgedAs = judged.String()
	described.LeavesProvisioners = era.PoolKey != karpenter.ProvisionerTag && poolKey == karpenter.ProvisionerTag
	described.ProfilePath = karpenter.Names{Cluster: c.Name, Region: c.Region}.Fill(era.ProfilePath)
	described.PoolKey = era.PoolKey
	described.Release = karpenter.ReleaseOf(judged, c.Name)
	return judged, era, described
}

// poolKey says whether the cluster has been running node pools or provisioners.
func (v *View) poolKey(c *snapshot.Cluster, running karpenter.Range) string {
	if pools := v.pools[keyOf(c)]; len(pools) > 0 {
		key, _ := karpenter.PoolOf(pools[0].model.Tags)
		return key
	}
	return karpenter.EraOf(running, "").PoolKey
}

func (v *View) traces(c *snapshot.Cluster, policyTagKeys []string) karpenter.Traces {
	traces := karpenter.Traces{UserAgent: c.Trail.UserAgent, ProfileARNs: c.Profiles.Value, PolicyTagKeys: policyTagKeys}
	var newest time.Time
	for i := range c.Nodes.Value {
		node := &c.Nodes.Value[i]
		if node.LaunchedAt.After(newest) {
			newest, traces.InstanceTags = node.LaunchedAt, nil
		}
		if node.LaunchedAt.Equal(newest) {
			traces.InstanceTags = append(traces.InstanceTags, node.Tags)
		}
	}
	for _, template := range c.LaunchTemplates.Value {
		traces.TemplateTags = append(traces.TemplateTags, template.Tags)
	}
	for _, arn := range c.Profiles.Value {
		traces.ProfileTags = append(traces.ProfileTags, v.account.Profiles[arn].Value.Tags.Value)
	}
	return traces
}
