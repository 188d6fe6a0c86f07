package kube

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// autoModeClassSpec holds the fields of EKS Auto Mode's NodeClass that bear on a launch.
type autoModeClassSpec struct {
	Role            string            `json:"role"`
	InstanceProfile string            `json:"instanceProfile"`
	Tags            snapshot.Tags     `json:"tags"`
	Subnets         []selectorTerm    `json:"subnetSelectorTerms"`
	SecurityGroups  []selectorTerm    `json:"securityGroupSelectorTerms"`
	Reservations    []reservationTerm `json:"capacityReservationSelectorTerms"`
	PlacementGroup  *selectorTerm     `json:"placementGroupSelector"`
	Networking      struct {
		PublicIP *bool       `json:"associatePublicIPAddress"`
		Others   otherFields `json:",embed"` //nolint:staticcheck // it does not know this option yet
	} `json:"advancedNetworking"`
	Storage struct {
		KMSKeyID   string            `json:"kmsKeyID"`
		Size       quantity.Quantity `json:"size"`
		IOPS       int               `json:"iops"`
		Throughput int               `json:"throughput"`
		Others     otherFields       `json:",embed"` //nolint:staticcheck // it does not know this option yet
	} `json:"ephemeralStorage"`
	Others otherFields `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

// otherFields are those that are not read. AWS adds fields with no new version or
// published schema, so one is a mistake only if it is nearly one of autoModeFields.
type otherFields map[string]ignored

var autoModeFields = []jsontext.Pointer{
	"/spec/role", "/spec/instanceProfile", "/spec/tags", "/spec/subnetSelectorTerms", "/spec/securityGroupSelectorTerms",
	"/spec/podSubnetSelectorTerms", "/spec/podSecurityGroupSelectorTerms", "/spec/capacityReservationSelectorTerms", "/spec/placementGroupSelector",
	"/spec/snatPolicy", "/spec/networkPolicy", "/spec/networkPolicyEventLogs", "/spec/certificateBundles", "/spec/advancedSecurity",
	"/spec/advancedNetworking", "/spec/advancedNetworking/associatePublicIPAddress", "/spec/advancedNetworking/httpsProxy", "/spec/advancedNetworking/noProxy",
	"/spec/ephemeralStorage", "/spec/ephemeralStorage/kmsKeyID", "/spec/ephemeralStorage/size", "/spec/ephemeralStorage/iops", "/spec/ephemeralStorage/throughput",
}

// checkSpelling also finds a field that is indented wrongly.
func (f otherFields) checkSpelling(parent jsontext.Pointer) error {
	for _, name := range lists.Keys(f) {
		field := parent.AppendToken(name)
		meant, isNear := lists.Find(autoModeFields, func(known jsontext.Pointer) bool { return text.IsTypo(name, known.LastToken()) })
		if isNear && !slices.Contains(autoModeFields, field) {
			return &fieldError{field, "is not a field; did you mean " + fieldName(meant) + "?"}
		}
	}
	return nil
}

func (s autoModeClassSpec) check() error {
	return cmp.Or(
		s.Others.checkSpelling("/spec"), s.Networking.Others.checkSpelling("/spec/advancedNetworking"), s.Storage.Others.checkSpelling("/spec/ephemeralStorage"),
		checkRoleOrProfile(s.Role, s.InstanceProfile), checkTerms("subnetSelectorTerms", s.Subnets), checkTerms("securityGroupSelectorTerms", s.SecurityGroups))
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
		Spec   autoModeClassSpec    `json:"spec"`
		Status lenient[classStatus] `json:"status"`
	}
	if err := from.decodeAll(&in); err != nil {
		return err
	}
	spec := in.Spec
	class := snapshot.NodeClass{
		ObjectRef: in.ref(from.kind), Role: spec.Role, Profile: spec.InstanceProfile, Tags: spec.Tags,
		DefaultImages: true, Disks: spec.disks(), PublicIP: spec.Networking.PublicIP,
	}
	class.Subnets.Terms, class.SecurityGroups.Terms = lists.Map(spec.Subnets, selectorTerm.kept), lists.Map(spec.SecurityGroups, selectorTerm.kept)
	class.Reservations.Terms = lists.Map(spec.Reservations, reservationTerm.kept)
	if spec.PlacementGroup != nil {
		class.PlacementGroup.Terms = []snapshot.SelectorTerm{spec.PlacementGroup.kept()}
	}
	o.addClass(from, class, in.Status.value)
	return from.ifManifest(spec.check)
}
