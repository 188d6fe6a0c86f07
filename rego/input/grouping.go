package input

import (
	"runtime"
	"slices"
	"strconv"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// alikeNodes get the same answer from IAM and from the built-in rules, so that
// judging the first judges them all. It is why a fleet of 100,000 takes no longer
// to judge than one of ten.
type alikeNodes struct {
	first *snapshot.Instance
	ids   []string
}

// signatures are equal for two nodes, or two launches, only if they are alike.
// A signature is valid until the next call.
type signatures interface {
	ofNode(*install.Install, *snapshot.Instance) []byte
	// ofLaunch is given the subnets, groups and images that launches name, by ID.
	ofLaunch(launch Launch, resources map[string]Resource) []byte
}

// uniqueSignatures makes nothing alike.
type uniqueSignatures struct{ launches int }

func (*uniqueSignatures) ofNode(_ *install.Install, node *snapshot.Instance) []byte {
	return []byte(node.ID)
}

func (u *uniqueSignatures) ofLaunch(Launch, map[string]Resource) []byte {
	u.launches++
	return []byte(strconv.Itoa(u.launches))
}

func (v *View) group(newSignatures func() signatures) {
	groups, ofLaunches := groupEachInstall(v.resolved.Installs, newSignatures), newSignatures()
	v.alike = map[*install.Install][]alikeNodes{}
	v.launches = map[*install.Install][]Launch{}
	v.members = map[string][]string{}
	v.profilesInUse = map[string]bool{}
	for i, c := range v.resolved.Installs {
		v.alike[c] = groups[i]
		for _, alike := range v.alike[c] {
			v.members[alike.first.ID] = alike.ids
			v.profilesInUse[alike.first.Profile] = true
		}
		if !c.OutOfScope {
			v.launches[c] = v.groupLaunches(c, ofLaunches)
		}
	}
}

// groupEachInstall shares the installs out among the cores. Signatures serve one goroutine.
func groupEachInstall(installs []*install.Install, newSignatures func() signatures) [][]alikeNodes {
	shares := slices.Collect(slices.Chunk(installs, len(installs)/runtime.GOMAXPROCS(0)+1))
	groups, _ := parallel.Map(shares, func(share []*install.Install) ([][]alikeNodes, error) {
		signatures := newSignatures()
		return lists.Map(share, func(c *install.Install) []alikeNodes { return groupNodes(c, signatures) }), nil
	})
	return slices.Concat(groups...)
}

func groupNodes(c *install.Install, signatures signatures) []alikeNodes {
	var groups []alikeNodes
	index := map[string]int{}
	for _, node := range c.Nodes.Value {
		signature := signatures.ofNode(c, node)
		at, seen := index[string(signature)]
		if !seen {
			at, index[string(signature)] = len(groups), len(groups)
			groups = append(groups, alikeNodes{first: node})
		}
		groups[at].ids = append(groups[at].ids, node.ID)
	}
	return groups
}

// groupLaunches keeps the first of alike launches, with the pools of all and the
// resources that any of them uses.
func (v *View) groupLaunches(c *install.Install, signatures signatures) []Launch {
	resources := map[string]Resource{}
	for _, resource := range describeResources(slices.Concat(c.Subnets.Value, c.SecurityGroups.Value), c.Region) {
		resources[resource.ID] = resource
	}
	for _, image := range c.Images.Value {
		resources[image.ID] = v.image(c, image).Resource
	}

	var groups []Launch
	index := map[string]int{}
	for _, launch := range v.nextLaunches(c) {
		signature := signatures.ofLaunch(launch, resources)
		at, seen := index[string(signature)]
		if !seen {
			index[string(signature)] = len(groups)
			groups = append(groups, launch)
			continue
		}
		first := &groups[at]
		first.Classes = append(first.Classes, launch.Classes...)
		first.Pools, first.Images = append(first.Pools, launch.Pools...), append(first.Images, launch.Images...)
		first.InstanceTypes = append(first.InstanceTypes, launch.InstanceTypes...)
		first.Subnets, first.SecurityGroups = append(first.Subnets, launch.Subnets...), append(first.SecurityGroups, launch.SecurityGroups...)
	}
	for i := range groups {
		launch := &groups[i]
		launch.Pools, launch.Classes, launch.Images = lists.Set(launch.Pools), lists.Set(launch.Classes), lists.Set(launch.Images)
		launch.InstanceTypes = lists.Set(launch.InstanceTypes)
		launch.Subnets, launch.SecurityGroups = lists.Set(launch.Subnets), lists.Set(launch.SecurityGroups)
	}
	return groups
}
