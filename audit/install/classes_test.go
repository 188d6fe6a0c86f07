package install_test

import (
	"maps"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func putNodeRole(c *cluster, name string) string { return c.PutRole(name, accounttest.EC2Trust, "{}") }

func TestClassRoles(t *testing.T) {
	t.Parallel()
	const running = "default: prod-node by nodes"
	for name, test := range map[string]struct {
		change             func(*cluster)
		classes, nodeRoles []string
	}{
		"healthy": {func(*cluster) {}, []string{running}, []string{"prod-node"}},
		"an idle class": {
			func(c *cluster) { c.AddProfile("gpu", putNodeRole(c, "gpu"), 9*day) },
			[]string{running, "gpu: gpu by instance-profile"}, []string{"gpu", "prod-node"},
		},
		"an idle class that changed its role": {
			func(c *cluster) {
				c.AddProfile("gpu", putNodeRole(c, "gpu"), 9*day)
				c.AddProfile("gpu", putNodeRole(c, "former"), 20*day)
			},
			[]string{running, "gpu: gpu by instance-profile"}, []string{"gpu", "prod-node"},
		},
		"a profile that holds no role": {func(c *cluster) { c.AddProfile("gpu", "", day) }, []string{running}, []string{"prod-node"}},
		"a profile newer than every node": {
			func(c *cluster) { c.AddProfile("default", putNodeRole(c, "next"), time.Hour) },
			[]string{"default: next by instance-profile"}, []string{"next", "prod-node"},
		},
		"a profile that later launches passed over": {
			func(c *cluster) { c.AddProfile("default", putNodeRole(c, "undone"), 9*day) }, []string{running}, []string{"prod-node"},
		},
		"a change of role that is rolling out": {
			func(c *cluster) {
				c.AddNode(time.Minute).Profile = c.AddProfile("default", putNodeRole(c, "next"), time.Hour)
			},
			[]string{"default: next by nodes"}, []string{"next", "prod-node"},
		},
		"no node":     {func(c *cluster) { c.RemoveNodes() }, []string{"default: prod-node by instance-profile"}, []string{"prod-node"}},
		"no resource": {func(c *cluster) { c.RemoveResources() }, []string{"default: prod-node by grants"}, []string{"prod-node"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd()
			test.change(c)
			in := resolveOne(t, c)
			same(t, "classes", test.classes, lists.Map(in.Classes, func(class *install.Class) string {
				return class.Name + ": " + iam.NameOf(class.Role.Value) + " by " + string(class.Role.Source)
			}))
			same(t, "node roles", test.nodeRoles, lists.Map(in.NodeRoles.Value, iam.NameOf))
		})
	}
}

func TestPoolThatOnlyATemplateShows(t *testing.T) {
	t.Parallel()
	for age, want := range map[time.Duration][]string{time.Minute: {"default", "gpu"}, 9 * day: {"default"}} {
		c := newProd()
		c.AddTemplate(c.Controller, age).Tags[karpenter.NodePoolTag] = "gpu"
		same(t, age.String(), want, lists.Map(resolveOne(t, c).Pools, func(pool *install.Pool) string { return pool.Name }))
	}
}

func TestClassImages(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(old *snapshot.Instance)
		want   []string
	}{
		"a retired image":      {func(*snapshot.Instance) {}, []string{"ami-prod"}},
		"another architecture": {func(old *snapshot.Instance) { old.Type, old.Architecture = "m7i.large", "x86_64" }, []string{"ami-other", "ami-prod"}},
		"an accelerator":       {func(old *snapshot.Instance) { old.Type = "g5g.xlarge" }, []string{"ami-other", "ami-prod"}},
		"a deregistered image": {func(old *snapshot.Instance) { old.Architecture, old.Image = "x86_64", "ami-gone" }, []string{"ami-prod"}},
		"a retired image in a pool that has not launched since": {
			func(old *snapshot.Instance) { old.Tags[karpenter.NodePoolTag] = "batch" }, []string{"ami-prod"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd()
			old := c.AddNode(20 * day)
			old.Image = c.PutImage("ami-other")
			test.change(old)
			same(t, "images", test.want, lists.Map(resolveOne(t, c).Classes[0].Images.Value, func(image snapshot.Image) string { return image.ID }))
		})
	}
}

func TestClassTags(t *testing.T) {
	t.Parallel()
	team, keys := map[string]string{"team": "a"}, []string{"team"}
	for name, test := range map[string]struct {
		// on lists what has the tag. A template is there only if it is listed, or "untagged template" is.
		on   []string
		want install.ClassTags
	}{
		"only on instances":        {[]string{"older", "newest"}, install.ClassTags{Source: install.FromNodes, Requested: team, Unconfirmed: keys}},
		"on the profile too":       {[]string{"older", "newest", "profile"}, install.ClassTags{Source: install.FromNodes, Requested: team}},
		"on the template too":      {[]string{"older", "newest", "template"}, install.ClassTags{Source: install.FromLaunchTemplate, Requested: team}},
		"only on the template":     {[]string{"template"}, install.ClassTags{Source: install.FromLaunchTemplate, Requested: team}},
		"added by another tool":    {[]string{"older", "newest", "untagged template"}, install.ClassTags{Source: install.FromLaunchTemplate, AddedAfterLaunch: keys}},
		"only on the newest node":  {[]string{"newest"}, install.ClassTags{Source: install.FromNodes, Unknown: keys}},
		"on a class without nodes": {[]string{"profile", "no nodes"}, install.ClassTags{Source: install.Assumed, Requested: team, Unconfirmed: keys}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd().RemoveTemplates()
			for _, place := range test.on {
				switch place {
				case "older":
					c.Nodes()[0].Tags["team"] = "a"
				case "newest":
					c.Nodes()[1].Tags["team"] = "a"
				case "profile":
					c.Profiles[c.Profile].Value.Tags.Value["team"] = "a"
				case "template":
					c.AddTemplate(c.Controller, time.Minute).Tags["team"] = "a"
				case "untagged template":
					c.AddTemplate(c.Controller, time.Minute)
				case "no nodes":
					c.RemoveNodes()
				}
			}
			same(t, "tags", test.want, resolveOne(t, c).Classes[0].Tags)
		})
	}
}

func useReadyMadeProfile(c *cluster, name string) {
	delete(c.Profiles, c.Profile)
	arn := c.PutProfile(name, c.NodeRole, 30*day, snapshot.Tags{})
	for _, node := range c.Nodes() {
		node.Profile = arn
	}
}

func TestFeatures(t *testing.T) {
	t.Parallel()
	healthy := func(*cluster) {}
	deny := func(action string) func(*cluster) { return func(c *cluster) { c.Deny(action, "") } }
	for feature, changes := range map[karpenter.Feature]map[install.FeatureState]func(*cluster){
		karpenter.FeatureEKS: {install.On: healthy, install.Unknown: deny("eks:DescribeCluster"), install.Off: func(c *cluster) { c.RemoveControlPlane() }},
		karpenter.FeatureQueue: {
			install.On: healthy, install.Unknown: deny("iam:GetPolicy"),
			install.Off: func(c *cluster) { c.PutPolicy("prod-karpenter", unscoped) },
		},
		karpenter.FeatureManagedProfile: {
			install.On: healthy, install.Unknown: deny("iam:ListInstanceProfiles"),
			install.Off: func(c *cluster) { useReadyMadeProfile(c, "workers") },
		},
		karpenter.FeatureDefaultAMI: {
			install.On: healthy, install.Unknown: deny("ec2:DescribeImages"),
			install.Off: func(c *cluster) { c.Region.Images[c.Image] = snapshot.Have(snapshot.Image{ID: c.Image, Owner: c.ID}) },
		},
		karpenter.FeatureSpot:                {install.Unknown: healthy, install.On: func(c *cluster) { c.Nodes()[0].Spot = true }},
		karpenter.FeatureCapacityReservation: {install.Unknown: healthy, install.On: func(c *cluster) { c.Nodes()[0].CapacityReservation = "cr-1" }},
		karpenter.FeaturePlacementGroup:      {install.Unknown: healthy, install.On: func(c *cluster) { c.Nodes()[0].PlacementGroup = "spread" }},
	} {
		for want, change := range changes {
			t.Run(string(feature)+" "+string(want), func(t *testing.T) {
				t.Parallel()
				c := newProd()
				change(c)
				in := resolve(t, c.Account).Installs[0]
				all := install.Features{}
				for _, features := range []install.Features{in.Settings, in.Pools[0].Class.Features, in.Pools[0].Features} {
					maps.Copy(all, features)
				}
				same(t, "state", want, all.State(feature))
			})
		}
	}
}

func TestFeatureOfOneClassIsNotAnothers(t *testing.T) {
	t.Parallel()
	c := newProd()
	node := c.AddNode(time.Hour)
	node.Tags[karpenter.NodePoolTag], node.Tags[karpenter.NodeClassTag], node.PlacementGroup = "hpc", "hpc", "cluster"
	same(t, "placement groups", []install.FeatureState{install.Unknown, install.On}, lists.Map(resolveOne(t, c).Classes, func(class *install.Class) install.FeatureState {
		return class.Features.State(karpenter.FeaturePlacementGroup)
	}))
}
