package karpenter

import (
	"slices"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Exception is a setting under which the controller does not make a call. Only
// Kubernetes shows it.
type Exception string

// The exceptions, by their names in karpenter.yaml.
const (
	IsolatedVPC   Exception = "isolated-vpc"
	NoDryRun      Exception = "no-dry-run"
	OwnImages     Exception = "own-images"
	NoClusterRead Exception = "no-cluster-read"
)

// Given returns the release without the calls whose exception holds, and without the
// reservation on those whose exception does not. An exception missing from known is unknown.
func (release Release) Given(known map[Exception]bool, r Range) Release {
	spared := func(call Call) bool { return known[call.Exception] && call.ExceptionVersions.covers(r) }
	release.Calls = lists.Map(lists.Filter(release.Calls, func(call Call) bool { return !spared(call) }), func(call Call) Call {
		if _, isKnown := known[call.Exception]; isKnown {
			call.Unless = ""
		}
		return call
	})
	return release
}

// ReadsGlobalSettings reports whether a version takes settings from a ConfigMap.
func ReadsGlobalSettings(r Range) bool { return data().GlobalSettings.covers(r) }

// CanAssumeRole reports whether a version has the setting for a role to work as.
func CanAssumeRole(r Range) bool { return data().AssumeRole.covers(r) }

// HasClaims reports whether a version keeps a NodeClaim or Machine for each instance.
func HasClaims(r Range) bool { return data().Claims.covers(r) }

// MayServe reports whether some version in r takes classes and pools of an API version, such as v1beta1.
func MayServe(r Range, apiVersion string) bool {
	return slices.ContainsFunc(data().APIVersions[apiVersion], r.overlaps)
}

// DefaultDisk is an encrypted gp3 volume that a class gets if it lists none.
type DefaultDisk struct {
	Device  string `yaml:"device"`
	SizeGiB int    `yaml:"size"`
}

// DefaultDisks returns those of an image family, or none if its image decides.
func DefaultDisks(family string) []DefaultDisk { return data().DefaultDisks[family] }
