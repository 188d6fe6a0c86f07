package kube

import (
	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// autoModeClassSpec holds the fields of EKS Auto Mode's NodeClass that bear on a launch.
// AWS adds others with no new version or published schema, so an unknown one is no mistake.
type autoModeClassSpec struct {
	Role            string         `json:"role"`
	InstanceProfile string         `json:"instanceProfile"`
	Tags            snapshot.Tags  `json:"tags"`
	Subnets         []selectorTerm `json:"subnetSelectorTerms"`
	SecurityGroups  []selectorTerm `json:"securityGroupSelectorTerms"`
	Reservations    []selectorTerm `json:"capacityReservationSelectorTerms"`
	PlacementGroup  *selectorTerm  `json:"placementGroupSelector"`
	Networking      struct {
		PublicIP *bool `json:"associatePublicIPAddress"`
	} `json:"advancedNetworking"`
	Storage struct {
		KMSKeyID   string            `json:"kmsKeyID"`
		Size       quantity.Quantity `json:"size"`
		IOPS       int               `json:"iops"`
		Throughput int               `json:"throughput"`
	} `json:"ephemeralStorage"`
}

// disks returns the root volume and the data volume. Both are encrypted, under the same key.
func (s autoModeClassSpec) disks() []snapshot.Disk {
	root := snapshot.Disk{Device: "/dev/xvda", Type: "gp3", Encrypted: new(true), KMSKey: s.Storage.KMSKeyID}
	data := root
	data.Device, data.SizeGiB, data.IOPS, data.Throughput = "/dev/xvdb", gibibytes(s.Storage.Size), s.Storage.IOPS, s.Storage.Throughput
	return []snapshot.Disk{root, data}
}

func (o *Objects) addAutoModeClass(from object) error {
	var in struct {
		envelope
		Spec   autoModeClassSpec `json:"spec"`
		Status classStatus       `json:"status"`
	}
	if err := from.decode(&in); err != nil {
		return err
	}
	spec := in.Spec
	if err := from.checkRoleOrProfile(spec.Role, spec.InstanceProfile); err != nil {
		return err
	}
	class := snapshot.NodeClass{
		ObjectRef: in.ref(from.kind), Role: spec.Role, Profile: spec.InstanceProfile, Tags: spec.Tags,
		DefaultImages: true, Disks: spec.disks(), PublicIP: spec.Networking.PublicIP,
	}
	class.Subnets.Terms, class.SecurityGroups.Terms = lists.Map(spec.Subnets, selectorTerm.kept), lists.Map(spec.SecurityGroups, selectorTerm.kept)
	class.Reservations.Terms = lists.Map(spec.Reservations, selectorTerm.kept)
	if spec.PlacementGroup != nil {
		class.PlacementGroup.Terms = []snapshot.SelectorTerm{spec.PlacementGroup.kept()}
	}
	o.addClass(from, class, in.Status)
	return nil
}
