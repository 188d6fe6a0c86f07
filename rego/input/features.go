package input

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Features holds the state of each of Karpenter's optional features.
type Features map[karpenter.Feature]install.FeatureState

// featuresOf takes each feature from the first source that knows of it.
func featuresOf(c *install.Install, sources ...install.Features) Features {
	features := Features{}
	for feature := range karpenter.ReleaseOf(c.Version.Judged, c.NameSetting).Features {
		features[feature] = install.Unknown
		for _, source := range sources {
			if state := source.State(feature); state != install.Unknown {
				features[feature] = state
				break
			}
		}
	}
	return features
}

func launchFeatures(c *install.Install, pool *install.Pool, like *snapshot.Instance) Features {
	features := featuresOf(c, c.Settings, pool.Class.Features, pool.Features)
	// A pool with both capacity types has a launch of its own for spot.
	if !like.Spot && features[karpenter.FeatureSpot] == install.On {
		features[karpenter.FeatureSpot] = install.Off
	}
	return features
}

func clusterFeatures(c *install.Install) Features {
	parts := lists.Map(c.Classes, func(class *install.Class) install.Features { return class.Features })
	features := featuresOf(c, c.Settings)
	for feature, state := range features {
		if state == install.Unknown {
			features[feature] = anyUses(feature, parts)
		}
	}
	features[karpenter.FeatureSpot] = anyUses(karpenter.FeatureSpot, lists.Map(c.Pools, func(pool *install.Pool) install.Features { return pool.Features }))
	return features
}

// anyUses is on if one of the classes or pools uses a feature, and off only if each
// is known not to.
func anyUses(feature karpenter.Feature, parts []install.Features) install.FeatureState {
	states := lists.Set(lists.Map(parts, func(part install.Features) install.FeatureState { return part.State(feature) }))
	switch {
	case slices.Contains(states, install.On):
		return install.On
	case slices.Equal(states, []install.FeatureState{install.Off}):
		return install.Off
	}
	return install.Unknown
}
