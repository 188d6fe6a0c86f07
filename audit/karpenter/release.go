package karpenter

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/internal/lists"
)

//go:embed karpenter.yaml
var source []byte

// Release is what is certain of every version in a Range.
type Release struct {
	Calls []Call `json:"calls" yaml:"calls"`
	// LifecycleCalls pass the node role, tag joined nodes and delete what the
	// controller made. They are apart from Calls so that custom rules which
	// iterate that list keep their results.
	LifecycleCalls []Call        `json:"lifecycle_calls" yaml:"lifecycle_calls"`
	Listing        []RequiredTag `json:"listing" yaml:"listing"`
	Events         []Event       `json:"events" yaml:"events"`
	// PossibleActions are those that some version in the Range calls, with some feature on.
	PossibleActions []string `json:"possible_actions" yaml:"-"`
	// Features says, by name, when each optional feature is in use.
	Features  map[Feature]string `json:"features" yaml:"features"`
	Ownership Ownership          `json:"ownership" yaml:"-"`
	TagKeys   TagKeys            `json:"tag_keys" yaml:"-"`
	// TagNotes says, by key, why a resource may lack a tag.
	TagNotes map[string]TagNote `json:"tag_notes" yaml:"tag_notes"`
	// AutoMode is left out unless this is EKS Auto Mode.
	AutoMode *AutoModeRoles `json:"auto_mode,omitzero" yaml:"auto_mode"`
}

// RequiredTag is a tag by which the controller lists or collects its instances.
type RequiredTag struct {
	Key string `json:"key" yaml:"key"`
	// Value is empty if any will do.
	Value    string `json:"value" yaml:"value"`
	Versions Range  `json:"-" yaml:"versions"`
}

// Event is an EventBridge event that the controller acts on.
type Event struct {
	Source string `json:"source" yaml:"source"`
	Type   string `json:"type" yaml:"type"`
	// Details are the cases of the event that must each arrive, as fields of its
	// detail. Of a field's values, any one will do.
	Details  []map[string][]string `json:"details" yaml:"details"`
	Feature  Feature               `json:"feature" yaml:"feature"`
	Versions Range                 `json:"-" yaml:"versions"`
}

// dataFile is the content of karpenter.yaml.
type dataFile struct {
	GlobalSettings       Range                    `yaml:"global_settings"`
	AssumeRole           Range                    `yaml:"assume_role"`
	Claims               Range                    `yaml:"claims"`
	APIVersions          map[string][]Range       `yaml:"api_versions"`
	DefaultDisks         map[string][]DefaultDisk `yaml:"default_disks"`
	Known                Range                    `yaml:"known"`
	Eras                 []Era                    `yaml:"eras"`
	Tags                 []knownTag               `yaml:"tags"`
	VersionMarkers       []versionMarker          `yaml:"version_markers"`
	AssumedVersions      []assumedVersion         `yaml:"assumed_versions"`
	DisablesMetadataTags Range                    `yaml:"disables_metadata_tags"`
	Release              `yaml:",inline"`
}

var data = sync.OnceValue(func() dataFile { return decode[dataFile]("karpenter.yaml", source) })

// decode reads an embedded file, which the tests show to be sound.
func decode[T any](name string, source []byte) (file T) {
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		panic(fmt.Errorf("%s: %w", name, err))
	}
	return file
}

// TerminateAction returns the call by which the controller removes a node.
func TerminateAction() string {
	call, _ := lists.Find(data().LifecycleCalls, func(call Call) bool { return call.Job == JobTerminate })
	return call.Action
}

// Nearest returns r or, if the data does not cover it, the last minor version
// before it that the data does cover. Failing that, it returns the first.
func Nearest(r Range) Range {
	known := data().Known
	nearest := Range{known.from, known.from + lastPatch}
	for _, era := range data().Eras {
		covered := Range{max(era.Versions.from, known.from), min(era.Versions.to, known.to)}
		if covered.covers(r.lowest()) {
			return r
		}
		if covered.Before(r) {
			nearest = Range{covered.to - lastPatch, covered.to}
		}
	}
	return nearest
}

// ReleaseOf returns what is certain of a cluster that runs some version in r.
func ReleaseOf(r Range, cluster string) Release {
	all := dataOf(r).Release
	certain := func(call Call) bool { return call.Versions.covers(r) }
	release := Release{
		Calls:          lists.Filter(all.Calls, certain),
		LifecycleCalls: lists.Filter(all.LifecycleCalls, certain),
		Events:         lists.Filter(all.Events, func(event Event) bool { return event.Versions.covers(r) }),
		Features:       all.Features,
		Ownership:      OwnershipAt(r, cluster),
		TagKeys:        TagKeys{NodePool: NodePoolTag, Provisioner: ProvisionerTag, NodeClass: NodeClassTag, TemplateCluster: TemplateClusterTag},
		TagNotes:       all.TagNotes,
	}
	for _, call := range slices.Concat(all.Calls, all.LifecycleCalls) {
		if certain(call) || (!call.Versions.Before(r) && !r.Before(call.Versions)) {
			release.PossibleActions = append(release.PossibleActions, call.Action)
		}
	}
	release.PossibleActions = lists.Set(release.PossibleActions)
	if r == AutoMode {
		release.AutoMode = new(AutoModeRolesOf(cluster))
	}
	names := Names{Cluster: cluster}
	for _, tag := range all.Listing {
		if tag.Versions.covers(r) {
			release.Listing = append(release.Listing, RequiredTag{Key: names.Fill(tag.Key), Value: names.Fill(tag.Value)})
		}
	}
	return release
}
