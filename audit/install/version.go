package install

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func (a *resolution) describeVersion(c *cluster) {
	in := c.install
	v := &in.Version
	v.Running, v.Source = karpenter.Infer(a.versionTraces(c))
	v.Stated = v.Running
	a.applyDeployedVersion(c)
	for _, name := range []string{"", in.Name} {
		if given, ok := a.settings.Versions[name]; ok {
			v.Stated, v.Source = given, karpenter.FromFlag
		}
	}
	v.Judged = karpenter.Nearest(v.Stated)

	poolKey := karpenter.EraOf(v.Running, "").PoolKey
	if len(in.Nodes.Value) > 0 {
		poolKey = c.poolKey()
	}
	readKey := c.readPoolKey()
	v.Era = karpenter.EraOf(v.Judged, cmp.Or(readKey, poolKey))
	if v.Source == karpenter.FromFlag {
		v.Era = karpenter.EraOf(v.Judged, "") // whoever names a version is asking about its own API
	}
	v.LeavesProvisioners = poolKey == karpenter.ProvisionerTag && v.Era.PoolKey != karpenter.ProvisionerTag
}

func (a *resolution) versionTraces(c *cluster) karpenter.Traces {
	in := c.install
	traces := karpenter.Traces{UserAgent: a.userAgent(c), ProfileARNs: in.Profiles.Value, PolicyTagKeys: a.policyTagKeys(c)}
	traces.InstanceTags = lists.Map(lastLaunched(in.Nodes.Value), func(node *snapshot.Instance) snapshot.Tags { return node.Tags })
	traces.TemplateTags = lists.Map(in.LaunchTemplates.Value, func(t snapshot.LaunchTemplate) snapshot.Tags { return t.Tags })
	traces.ProfileTags = lists.Map(in.Profiles.Value, func(arn string) snapshot.Tags { return a.profile(arn).Value.Tags.Value })
	return traces
}

// userAgent returns that of the controller's newest call as Karpenter. It returns
// "" if clusters share the role and run different versions.
func (a *resolution) userAgent(c *cluster) string {
	agents := lists.Filter(lists.Map(c.events, func(e snapshot.Event) string { return e.UserAgent }), func(agent string) bool {
		return karpenter.VersionInUserAgent(agent) != ""
	})
	if len(agents) == 0 {
		return ""
	}
	if a.sharesRoleInRegion(c) && len(lists.Set(lists.Map(agents, karpenter.VersionInUserAgent))) > 1 {
		return ""
	}
	return agents[0]
}

// policyTagKeys returns the tag keys that any policy over the controller looks at.
func (a *resolution) policyTagKeys(c *cluster) []string {
	arn := c.install.Controller.Value
	if arn == "" || c.tagKeys != nil {
		return c.tagKeys
	}
	role := a.role(arn).Value
	policies := append(slices.Clone(role.Inline.Value), snapshot.Policy{Document: c.install.Associations[arn].Value.SessionPolicy})
	for _, attached := range lists.Names(append([]string{role.Boundary.Value}, role.Attached.Value...)) {
		policies = append(policies, a.policy(attached).Value)
	}
	for _, level := range a.account.Organization.Value.SCPs.Value {
		policies = append(policies, level.Policies...)
	}
	for _, policy := range policies {
		parsed, _ := a.parser.Parse(iam.Identity, policy.Document)
		c.tagKeys = append(c.tagKeys, parsed.TagKeys()...)
	}
	c.tagKeys = lists.Set(c.tagKeys)
	return c.tagKeys
}
