package kube

import (
	"cmp"
	"math"
	"strings"

	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// launchSpec holds the fields that an EC2NodeClass and an AWSNodeTemplate share.
type launchSpec struct {
	AMIFamily           string               `json:"amiFamily"`
	InstanceProfile     string               `json:"instanceProfile"`
	Tags                snapshot.Tags        `json:"tags"`
	BlockDeviceMappings []blockDeviceMapping `json:"blockDeviceMappings"`
	MetadataOptions     struct {
		Endpoint string  `json:"httpEndpoint"`
		Tokens   string  `json:"httpTokens"`
		HopLimit int     `json:"httpPutResponseHopLimit"`
		IPv6     ignored `json:"httpProtocolIPv6"`
	} `json:"metadataOptions"`

	Context            ignored `json:"context"`
	DetailedMonitoring ignored `json:"detailedMonitoring"`
	UserData           ignored `json:"userData"`
}

type blockDeviceMapping struct {
	DeviceName string  `json:"deviceName"`
	RootVolume ignored `json:"rootVolume"`
	EBS        struct {
		Encrypted  *bool             `json:"encrypted"`
		KMSKeyID   string            `json:"kmsKeyID"`
		Type       string            `json:"volumeType"`
		Size       quantity.Quantity `json:"volumeSize"`
		IOPS       int               `json:"iops"`
		Throughput int               `json:"throughput"`

		DeleteOnTermination ignored `json:"deleteOnTermination"`
		SnapshotID          ignored `json:"snapshotID"`
		InitializationRate  ignored `json:"volumeInitializationRate"`
	} `json:"ebs"`
}

func (m blockDeviceMapping) disk() snapshot.Disk {
	ebs := m.EBS
	return snapshot.Disk{
		Device: m.DeviceName, Type: ebs.Type, Encrypted: ebs.Encrypted, KMSKey: ebs.KMSKeyID, IOPS: ebs.IOPS, Throughput: ebs.Throughput,
		SizeGiB: gibibytes(ebs.Size),
	}
}

func gibibytes(size quantity.Quantity) int {
	return int(math.Ceil(size.AsApproximateFloat64() / (1 << 30)))
}

func (s launchSpec) class(ref snapshot.ObjectRef, version string) snapshot.NodeClass {
	options, defaultHopLimit := s.MetadataOptions, 2
	if version == "v1" {
		defaultHopLimit = 1
	}
	return snapshot.NodeClass{
		ObjectRef: ref, Profile: s.InstanceProfile, Tags: s.Tags, ImageFamily: s.AMIFamily,
		Disks: lists.Map(s.BlockDeviceMappings, blockDeviceMapping.disk),
		Metadata: snapshot.Metadata{
			Endpoint: cmp.Or(options.Endpoint, "enabled"), Tokens: cmp.Or(options.Tokens, "required"), HopLimit: cmp.Or(options.HopLimit, defaultHopLimit),
		},
	}
}

// ec2NodeClassSpec holds every field of v1beta1 and v1.
type ec2NodeClassSpec struct {
	launchSpec
	Role           string         `json:"role"`
	PublicIP       *bool          `json:"associatePublicIPAddress"`
	Subnets        []selectorTerm `json:"subnetSelectorTerms"`
	SecurityGroups []selectorTerm `json:"securityGroupSelectorTerms"`
	PlacementGroup *selectorTerm  `json:"placementGroupSelector"`
	Images         []struct {
		selectorTerm
		Alias     string  `json:"alias"`
		Parameter string  `json:"ssmParameter"`
		Owner     ignored `json:"owner"`
	} `json:"amiSelectorTerms"`
	Reservations []reservationTerm `json:"capacityReservationSelectorTerms"`

	ConnectionTracking  ignored `json:"connectionTracking"`
	CPUOptions          ignored `json:"cpuOptions"`
	InstanceStorePolicy ignored `json:"instanceStorePolicy"`
	IPPrefixCount       ignored `json:"ipPrefixCount"`
	Kubelet             ignored `json:"kubelet"`
	NetworkInterfaces   ignored `json:"networkInterfaces"`
}

type selectorTerm struct {
	ID   string        `json:"id"`
	Name string        `json:"name"`
	Tags snapshot.Tags `json:"tags"`
}

func (t selectorTerm) kept() snapshot.SelectorTerm { return snapshot.SelectorTerm(t) }

type reservationTerm struct {
	selectorTerm
	Owner    ignored `json:"ownerID"`
	Criteria ignored `json:"instanceMatchCriteria"`
}

type classStatus struct {
	Subnets         []identified `json:"subnets"`
	SecurityGroups  []identified `json:"securityGroups"`
	AMIs            []identified `json:"amis"`
	Reservations    []identified `json:"capacityReservations"`
	InstanceProfile string       `json:"instanceProfile"`
	Conditions      []condition  `json:"conditions"`
}

type identified struct {
	ID string `json:"id"`
}

func idsOf(items []identified) []string {
	return lists.Names(lists.Map(items, func(item identified) string { return item.ID }))
}

// addClass leaves out the status of a manifest, as applying it would.
func (o *Objects) addClass(from object, class snapshot.NodeClass, status classStatus) {
	if !from.isManifest {
		class.Subnets.Resolved, class.SecurityGroups.Resolved = idsOf(status.Subnets), idsOf(status.SecurityGroups)
		class.Images.Resolved, class.Reservations.Resolved = idsOf(status.AMIs), idsOf(status.Reservations)
		class.ResolvedProfile, class.Conditions = status.InstanceProfile, conditionsOf(status.Conditions)
	}
	o.Classes = append(o.Classes, class)
}

// familiesByAlias holds the amiFamily that an alias implies, where the two differ in
// more than case.
var familiesByAlias = map[string]string{"al2": "AL2", "al2023": "AL2023", "bottlerocket": "Bottlerocket"}

func (o *Objects) addEC2NodeClass(from object) error {
	var in struct {
		envelope
		Spec   ec2NodeClassSpec     `json:"spec"`
		Status lenient[classStatus] `json:"status"`
	}
	if err := from.decodeAll(&in); err != nil {
		return err
	}
	spec := in.Spec
	class := spec.class(in.ref(from.kind), from.version)
	class.Role, class.PublicIP, class.DefaultImages = spec.Role, spec.PublicIP, len(spec.Images) == 0
	class.Subnets.Terms, class.SecurityGroups.Terms = lists.Map(spec.Subnets, selectorTerm.kept), lists.Map(spec.SecurityGroups, selectorTerm.kept)
	for _, term := range spec.Images {
		switch family, _, _ := strings.Cut(term.Alias, "@"); {
		case family != "":
			class.DefaultImages, class.ImageFamily = true, cmp.Or(class.ImageFamily, familiesByAlias[family], strings.Replace(family, "windows", "Windows", 1))
		case term.Parameter != "":
			class.ImageParameters = append(class.ImageParameters, term.Parameter)
		default:
			class.Images.Terms = append(class.Images.Terms, term.kept())
		}
	}
	class.Reservations.Terms = lists.Map(spec.Reservations, reservationTerm.kept)
	if spec.PlacementGroup != nil {
		class.PlacementGroup.Terms = []snapshot.SelectorTerm{spec.PlacementGroup.kept()}
	}
	o.addClass(from, class, in.Status.value)
	return from.ifManifest(func() error { return spec.check(from.version, class.ImageFamily) })
}

// nodeTemplateSpec is that of an AWSNodeTemplate, and a Provisioner's spec.provider.
type nodeTemplateSpec struct {
	launchSpec
	Subnets        selectorMap `json:"subnetSelector"`
	SecurityGroups selectorMap `json:"securityGroupSelector"`
	Images         selectorMap `json:"amiSelector"`
	LaunchTemplate string      `json:"launchTemplate"`

	APIVersion ignored `json:"apiVersion"`
	Kind       ignored `json:"kind"`
}

func (s nodeTemplateSpec) class(ref snapshot.ObjectRef) snapshot.NodeClass {
	class := s.launchSpec.class(ref, "v1alpha1")
	class.Subnets.Terms, class.SecurityGroups.Terms, class.Images.Terms = s.Subnets.terms(), s.SecurityGroups.terms(), s.Images.terms()
	class.LaunchTemplate, class.DefaultImages = s.LaunchTemplate, len(s.Images) == 0 && s.LaunchTemplate == ""
	return class
}

// selectorMap holds tags or, under a special key, a list of IDs.
type selectorMap map[string]string

func (m selectorMap) terms() []snapshot.SelectorTerm {
	switch ids := cmp.Or(m["aws-ids"], m["aws::ids"]); {
	case len(m) == 0:
		return nil
	case ids == "":
		return []snapshot.SelectorTerm{{Tags: m}}
	default:
		return lists.Map(strings.Split(ids, ","), func(id string) snapshot.SelectorTerm { return snapshot.SelectorTerm{ID: strings.TrimSpace(id)} })
	}
}

func (o *Objects) addNodeTemplate(from object) error {
	var in struct {
		envelope
		Spec   nodeTemplateSpec     `json:"spec"`
		Status lenient[classStatus] `json:"status"`
	}
	if err := from.decodeAll(&in); err != nil {
		return err
	}
	o.addClass(from, in.Spec.class(in.ref(from.kind)), in.Status.value)
	return from.ifManifest(func() error { return in.Spec.check("/spec") })
}
