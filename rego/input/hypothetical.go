package input

import (
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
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

func (v *View) hypothetical(c *snapshot.Cluster, era karpenter.Era, policyTagKeys []string) Hypothetical {
	pools := v.pools[keyOf(c)]
	var h Hypothetical
	for _, pool := range pools {
		h.Launches = append(h.Launches, v.launch(c, era, pool))
	}
	if len(pools) == 0 {
		unknown := slices.DeleteFunc(slices.Clone(policyTagKeys), func(key string) bool { return !karpenter.IsUserTag(key) })
		h.Launches = []Launch{v.launch(c, era, pool{model: new(snapshot.Instance), unknownTags: unknown})}
	}

	other := &snapshot.Cluster{Name: "another-cluster", Region: c.Region}
	for _, launch := range h.Launches {
		model := snapshot.Instance{
			Profile: v.arn("iam", "", "instance-profile/"+other.Name),
			Tags:    snapshot.Tags{era.PoolKey: launch.Pool, karpenter.NodeClassTag: launch.Tags[karpenter.NodeClassTag]},
		}
		stranger := v.launch(other, era, pool{model: &model}).Node
		joined := stranger.Resource
		joined.Tags = union(stranger.Tags, stranger.MissingTags, map[string]string{"aws:eks:cluster-name": other.Name})
		h.OtherClusterNodes = append(h.OtherClusterNodes, stranger.Resource, joined)
	}
	return h
}

// launch describes a pool's next launch.
func (v *View) launch(c *snapshot.Cluster, era karpenter.Era, p pool) Launch {
	model := *p.model
	names := namesOf(c, &model)
	tags := union(names.Tags(era.Launch), p.requestedTags)
	next := func(arn, region string, tags map[string]string) Resource {
		return Resource{ARN: arn, Region: region, Tags: tags, UnknownTags: p.unknownTags}
	}

	model.ID = nextInstanceID
	node := next(v.instanceARN(c, model.ID), c.Region, union(tags, p.userTags, awsLaunchTags))
	node.Context = v.Instance(c, &model).Context
	launch := Launch{
		Pool:     names.Pool,
		Tags:     tags,
		Node:     v.node(c, &model, node, era),
		Template: next(v.arn("ec2", c.Region, "launch-template/"+nextTemplateID), c.Region, union(tags, names.Tags(era.Template))),
	}
	if len(era.Profile) > 0 {
		path := names.Fill(era.ProfilePath)
		if path != "" {
			path += "00000000-0000-0000-0000-000000000000/" // the node class's UID
		}
		arn := v.arn("iam", "", "instance-profile/"+path+c.Name+"_0000000000000000000")
		launch.Profile = new(next(arn, iam.EndpointRegion(v.account.Partition), union(p.requestedTags, names.Tags(era.Profile))))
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
