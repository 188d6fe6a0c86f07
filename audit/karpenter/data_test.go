package karpenter

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// These tests catch typos in karpenter.yaml. Package rego's tests check that
// each call's job and target lead to a request that some rule judges.

var features = []Feature{
	FeatureCapacityReservation, FeatureClusterLookup, FeatureDefaultAMI, FeatureEKS, FeatureManagedProfile,
	FeatureOwnParameter, FeaturePlacementGroup, FeaturePricing, FeatureQueue, FeatureSpot, FeatureZonalShift,
}

func assertOneOf[T comparable](t *testing.T, row any, got T, allowed ...T) {
	t.Helper()
	if !slices.Contains(allowed, got) {
		t.Errorf("%+v: %v is not one of %v", row, got, allowed)
	}
}

func assertVersionsExist(t *testing.T, row any, r Range) {
	t.Helper()
	if known := data().Known; r != (Range{}) && (r.from > r.to || r.Before(known) || known.Before(r)) {
		t.Errorf("%+v applies to no known version", row)
	}
}

func TestEveryKnownVersionHasAnEra(t *testing.T) {
	for v := data().Known.from; v <= data().Known.to; v += minorStep {
		if r := (Range{v, v}); EraOf(Nearest(r), "").PoolKey == "" {
			t.Errorf("no era covers %s", r)
		}
	}
}

func TestCallsAndEventsUseKnownValues(t *testing.T) {
	if described := lists.Keys(data().Features); !slices.Equal(described, features) {
		t.Errorf("karpenter.yaml describes %v, want %v", described, features)
	}
	optionalFeature := slices.Concat(features, []Feature{""})
	for _, call := range data().Calls {
		assertOneOf(t, call, call.Job, JobLaunch, JobValidate, JobRead, JobProfile, JobInterruption)
	}
	for _, call := range data().LifecycleCalls {
		assertOneOf(t, call, call.Job, JobPassRole, JobTag, JobTerminate, JobDeleteTemplate, JobDeleteProfile)
	}
	action := regexp.MustCompile(`^[a-z0-9-]+:[A-Z]\w+$`)
	for _, call := range slices.Concat(data().Calls, data().LifecycleCalls) {
		assertOneOf(t, call, call.Feature, optionalFeature...)
		assertOneOf(t, call, call.Effect, EffectFatal, EffectTermination, EffectLaunch, EffectDegraded)
		assertVersionsExist(t, call, call.Versions)
		for _, resourceType := range slices.Concat(call.Creates, call.Uses) {
			assertOneOf(t, call, resourceType, "capacity-reservation", "fleet", "image", "instance", "launch-template",
				"network-interface", "placement-group", "security-group", "spot-instances-request", "subnet", "volume")
		}
		if !action.MatchString(call.Action) {
			t.Errorf("%q is not an IAM action", call.Action)
		}
		if (call.Effect == EffectDegraded) != (call.Without != "") {
			t.Errorf("%s has the effect %q and loses %q", call.Action, call.Effect, call.Without)
		}
	}
	for _, event := range data().Events {
		assertOneOf(t, event, event.Feature, optionalFeature...)
		assertVersionsExist(t, event, event.Versions)
	}
}

func TestEveryTagKeyIsListed(t *testing.T) {
	listed := []string{OwnedTagPrefix + "{cluster}"}
	for _, tag := range data().Tags {
		assertOneOf(t, tag, tag.Writer, byKarpenter, byAWS, byUser)
		listed = append(listed, tag.Key)
	}

	var written []string
	for _, era := range data().Eras {
		written = append(written, era.PoolKey)
		for _, tags := range []map[string]string{era.Launch, era.Template, era.Later, era.Adoption, era.Profile} {
			written = slices.AppendSeq(written, maps.Keys(tags))
		}
	}
	for _, tag := range data().Tags {
		if slices.Contains(written, tag.Key) != (tag.Writer == byKarpenter) {
			t.Errorf("the eras disagree that the writer of %s is %s", tag.Key, tag.Writer)
		}
	}

	used := slices.Concat(written, []string{
		NodePoolTag, ProvisionerTag, NodeClaimTag, NodeClassTag, ManagedByTag, EKSClusterTag,
		TemplateClusterTag, RegionTag, NameTag, DiscoveryTag,
	})
	for _, marker := range data().VersionMarkers {
		assertVersionsExist(t, marker, marker.Versions)
		used = slices.Concat(used, marker.Has, marker.HasAny, marker.Empty, marker.Lacks)
	}
	for _, tag := range data().Listing {
		assertVersionsExist(t, tag, tag.Versions)
		used = append(used, tag.Key)
	}
	for _, assumed := range data().AssumedVersions {
		used = append(used, assumed.PolicyTag)
	}
	for key, note := range data().TagNotes {
		used = append(used, key, note.Counterpart)
	}
	for _, key := range lists.Names(used) {
		assertOneOf(t, "tags", key, listed...)
	}
}
