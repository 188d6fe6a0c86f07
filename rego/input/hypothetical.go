package input

import (
	"cmp"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// IDs for resources that do not exist yet.
const (
	nextInstanceID = "i-00000000000000000"
	nextTemplateID = "lt-00000000000000000"
)

// awsLaunchTags are what EC2 itself adds to an instance of a fleet.
var awsLaunchTags = map[string]string{
	"aws:ec2:fleet-id":              "fleet-00000000-0000-0000-0000-000000000000",
	"aws:ec2launchtemplate:id":      nextTemplateID,
	"aws:ec2launchtemplate:version": "1",
}

func (v *View) hypothetical(c *install.Install) Hypothetical {
	h := Hypothetical{Launches: v.launches[c]}
	other := &install.Install{NameSetting: "another-cluster", Region: c.Region, Version: c.Version}
	profile := install.Fact[string]{Value: v.account.ARN("iam", "", "instance-profile/"+other.NameSetting)}
	for _, launch := range h.Launches {
		class := &install.Class{Name: launch.Tags[karpenter.NodeClassTag], Profile: profile}
		stranger := v.launch(other, &install.Pool{Name: launch.Pool, Class: class}, new(snapshot.Instance)).Node
		joined := stranger.Resource
		joined.Tags = union(stranger.Tags, stranger.MissingTags, map[string]string{karpenter.JoinedClusterTag: other.NameSetting})
		h.OtherClusterNodes = append(h.OtherClusterNodes, stranger.Resource, joined)
	}
	return h
}

// nextLaunches describes the next launch of every pool and idle class.
func (v *View) nextLaunches(c *install.Install) []Launch {
	var launches []Launch
	used := map[*install.Class]bool{}
	for _, pool := range c.Pools {
		used[pool.Class] = true
		models := pool.NewestNodes
		if len(models) == 0 {
			models = append(models, new(snapshot.Instance))
		}
		for _, model := range models {
			launch := v.launch(c, pool, model)
			launch.Pools = []string{pool.Name}
			if !v.account.SCPsUnread() {
				launch.InstanceTypes = slices.Clone(pool.RecentTypes)
			}
			launches = append(launches, launch)
		}
	}
	for _, class := range lists.Filter(c.Classes, func(class *install.Class) bool { return !used[class] }) {
		// A name that is known to be in use keeps a policy that lists its pools from
		// failing on a made-up one.
		pool := &install.Pool{Name: install.DefaultName, Class: class}
		if len(c.Pools) > 0 {
			pool.Name = c.Pools[0].Name
		}
		launches = append(launches, v.launch(c, pool, new(snapshot.Instance)))
	}
	return launches
}

// launch describes a pool's next launch of a node like the given one.
func (v *View) launch(c *install.Install, pool *install.Pool, like *snapshot.Instance) Launch {
	era, class := c.Version.Era, pool.Class
	model := *like
	model.ID, model.Profile = nextInstanceID, class.Profile.Value
	model.Tags = snapshot.Tags{era.PoolKey: pool.Name, karpenter.NodeClassTag: class.Name}
	if class.Metadata.State == snapshot.Found {
		model.Metadata = class.Metadata.Value
	}
	names := namesOf(c, &model)
	tags := union(names.Tags(era.Launch), class.Tags.Requested)
	next := func(arn, region string, tags map[string]string) Resource {
		return Resource{ARN: arn, Region: region, Tags: tags, UnknownTags: class.Tags.Unknown}
	}

	node := next(v.instanceARN(c, model.ID), c.Region, union(tags, awsLaunchTags))
	node.Context = v.Instance(c, &model).Context
	node.UnknownTags = slices.Concat(class.Tags.Unknown, class.Tags.AddedAfterLaunch)
	resourceID := func(r snapshot.Resource) string { return iam.NameOf(r.ARN) }
	launch := Launch{
		Pool:             names.Pool,
		Tags:             tags,
		UnconfirmedTags:  class.Tags.Unconfirmed,
		UnknownTags:      class.Tags.Unknown,
		TagsGuessed:      class.Tags.Source == install.Assumed,
		Features:         launchFeatures(c, pool, like),
		Subnets:          lists.Map(class.Subnets.Value, resourceID),
		SecurityGroups:   lists.Map(class.SecurityGroups.Value, resourceID),
		Images:           lists.Map(class.Images.Value, func(image snapshot.Image) string { return image.ID }),
		Volumes:          volumeKeys(class),
		NetworkInterface: networkInterfaceKeys(class),
		Node:             v.node(c, &model, node, era),
		Template:         next(v.account.ARN("ec2", c.Region, "launch-template/"+nextTemplateID), c.Region, union(tags, names.Tags(era.Template))),
	}
	if class.Source != "" {
		launch.Classes = []string{class.Name}
	}
	if len(era.Profile) > 0 {
		path := names.Fill(era.ProfilePath)
		if path != "" {
			path += "00000000-0000-0000-0000-000000000000/" // the node class's UID
		}
		arn := v.account.ARN("iam", "", "instance-profile/"+path+names.Fill(cmp.Or(era.ProfilePrefix, "{cluster}_"))+"0000000000000000000")
		launch.Profile = new(next(arn, iam.EndpointRegion(v.account.Partition), union(class.Tags.Requested, names.Tags(era.Profile))))
		if model.Profile == "" && class.Source != "" && class.Features.State(karpenter.FeatureManagedProfile) == install.On {
			setKnown(launch.Node.Context, "ec2:InstanceProfile", arn)
		}
	}
	return launch
}

func union(sets ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}
