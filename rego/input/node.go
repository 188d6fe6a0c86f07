package input

import (
	"cmp"
	"iter"
	"strconv"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// Node is one of Karpenter's instances.
type Node struct {
	Resource
	// Pool is its node pool or provisioner.
	Pool string `json:"pool"`
	// Profile is its instance profile's ARN, or empty.
	Profile string `json:"profile"`
	// ProfileState is absent if it has none, or that has been deleted.
	ProfileState State `json:"profile_state"`
	// Role is the ARN of the role in its profile, or empty.
	Role                string `json:"role"`
	Spot                bool   `json:"spot"`
	CapacityReservation string `json:"capacity_reservation"`
	PlacementGroup      string `json:"placement_group"`
	Windows             bool   `json:"windows"`
	// Unjoined says that it is overdue to join, and that no newer node of its pool has.
	Unjoined bool `json:"unjoined"`
	// Starting says that it is minutes old, and may yet get what it lacks.
	Starting bool `json:"starting"`
	// Unclaimed says that the node claims were read, and none owns it.
	Unclaimed bool `json:"unclaimed"`
	// MissingTags are those that the controller would add to it after launch.
	MissingTags map[string]string `json:"missing_tags"`
}

// Nodes yields a cluster's nodes, for Cluster.Nodes. There may be too many to hold at once.
func (v *View) Nodes(c *install.Install) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, alike := range v.alike[c] {
			node := v.node(c, alike.first, v.representative(c, alike), eraOf(c, alike.first))
			node.Starting = v.resolved.Settings.IsStarting(alike.first)
			if node.Starting && node.Profile == "" {
				node.ProfileState = stateOf(snapshot.Unread) // EC2 shows it once it is attached
			}
			if !yield(node) {
				return
			}
		}
	}
}

// eraOf returns the era whose tags the controller keeps a live node to.
func eraOf(c *install.Install, node *snapshot.Instance) karpenter.Era {
	poolKey, _ := karpenter.PoolOf(node.Tags)
	return karpenter.EraOf(c.Version.Judged, poolKey)
}

func (v *View) node(c *install.Install, live *snapshot.Instance, resource Resource, era karpenter.Era) Node {
	names := namesOf(c, live)
	profile := v.account.Profiles[live.Profile]
	if live.Profile == "" {
		profile.State = snapshot.Absent
	}
	return Node{
		Resource:            resource,
		Pool:                names.Pool,
		Profile:             live.Profile,
		ProfileState:        stateOf(profile.State),
		Role:                profile.Value.Role,
		Spot:                live.Spot,
		CapacityReservation: live.CapacityReservation,
		PlacementGroup:      live.PlacementGroup,
		Windows:             live.Windows,
		Unjoined:            c.Unjoined[live.ID],
		Unclaimed:           c.IsUnclaimed(live.ID),
		MissingTags:         era.Missing(resource.Tags, names),
	}
}

func namesOf(c *install.Install, node *snapshot.Instance) karpenter.Names {
	_, pool := karpenter.PoolOf(node.Tags)
	domain := c.Region + ".compute.internal"
	if c.Region == "us-east-1" {
		domain = "ec2.internal"
	}
	return karpenter.Names{
		Cluster: c.NameSetting,
		Region:  c.Region,
		Pool:    cmp.Or(pool, install.DefaultName),
		Class:   cmp.Or(karpenter.ClassOf(node.Tags), install.DefaultName),
		Node:    cmp.Or(node.PrivateDNSName, "ip-10-0-0-1."+domain),
	}
}

func (v *View) representative(c *install.Install, of alikeNodes) Resource {
	resource := v.Instance(c, of.first)
	resource.Count = len(of.ids)
	return resource
}

// Instance describes one live instance.
func (v *View) Instance(c *install.Install, live *snapshot.Instance) Resource {
	// Every Kubernetes AMI boots from EBS.
	context := iam.Context{"ec2:ManagedResourceOperator": operatorOf(c), "ec2:RootDeviceType": {"ebs"}}
	for key, value := range conditionKeys(live) {
		setKnown(context, key, value)
	}
	if live.Profile == "" && live.Type != "" {
		context["ec2:InstanceProfile"] = nil
	}
	return Resource{ID: live.ID, ARN: v.instanceARN(c, live.ID), Region: c.Region, Count: 1, Tags: live.Tags, Context: context}
}

func (v *View) instanceARN(c *install.Install, id string) string {
	return v.account.ARN("ec2", c.Region, "instance/"+id)
}

// conditionKeys yields what IAM sees of an instance besides its tags. An empty
// value is not known.
func conditionKeys(live *snapshot.Instance) iter.Seq2[string, string] {
	market, hopLimit := "on-demand", ""
	if live.Spot {
		market = "spot"
	}
	if live.Metadata.HopLimit > 0 {
		hopLimit = strconv.Itoa(live.Metadata.HopLimit)
	}
	return func(yield func(string, string) bool) {
		_ = yield("ec2:InstanceID", live.ID) &&
			yield("ec2:InstanceType", live.Type) &&
			yield("ec2:AvailabilityZone", live.Zone) &&
			yield("ec2:Tenancy", live.Tenancy) &&
			yield("ec2:InstanceProfile", live.Profile) &&
			yield("ec2:InstanceMarketType", market) &&
			yield("ec2:MetadataHttpEndpoint", live.Metadata.Endpoint) &&
			yield("ec2:InstanceMetadataTags", live.Metadata.Tags) &&
			yield("ec2:MetadataHttpTokens", live.Metadata.Tokens) &&
			yield("ec2:MetadataHttpPutResponseHopLimit", hopLimit)
	}
}
