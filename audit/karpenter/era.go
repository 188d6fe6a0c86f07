package karpenter

import (
	"cmp"
	"strings"
)

// Era is a span of versions that write the same tags. Its tags and path hold
// placeholders for Names to fill.
type Era struct {
	Versions Range `yaml:"versions"`
	// PoolKey is the tag that names an instance's node pool or provisioner.
	PoolKey string `yaml:"pool_key"`
	// Launch goes on everything that a launch creates.
	Launch map[string]string `yaml:"launch"`
	// Template goes on launch templates, beside Launch.
	Template map[string]string `yaml:"template"`
	// Later is added to an instance, where missing, once its node has joined.
	Later map[string]string `yaml:"later"`
	// Adoption is written whole to an older instance that lacks part of it.
	Adoption map[string]string `yaml:"adoption"`
	// Profile is empty if the era makes no instance profiles.
	Profile map[string]string `yaml:"profile"`
	// ProfilePath is what their paths start with, after the first slash.
	ProfilePath string `yaml:"profile_path"`
	// ProfilePrefix is what their names start with, if not "{cluster}_".
	ProfilePrefix string `yaml:"profile_prefix"`
}

// EraOf returns the era of the lowest version in r. If that version serves both
// provisioners and node pools, poolKey chooses; with any other key, the newer wins.
func EraOf(r Range, poolKey string) Era {
	var found Era
	for _, era := range dataOf(r).Eras {
		if era.Versions.covers(r.lowest()) && (found.PoolKey == "" || found.PoolKey != poolKey) {
			found = era
		}
	}
	return found
}

// PoolOf returns the tag that ties an instance to its pool.
func PoolOf(tags map[string]string) (key, pool string) {
	for _, key := range []string{NodePoolTag, ProvisionerTag, AutoModePoolTag} {
		if pool, ok := tags[key]; ok {
			return key, pool
		}
	}
	return ProvisionerTag, ""
}

// ClassOf returns the node class that a resource's tags name. A provisioner's name none.
func ClassOf(tags map[string]string) string {
	return cmp.Or(tags[NodeClassTag], tags[AutoModeClassTag])
}

// Names are the values of an Era's placeholders.
type Names struct{ Cluster, Region, Pool, Class, Node string }

// Fill replaces the placeholders in text.
func (n Names) Fill(text string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return strings.NewReplacer(
		"{cluster}", n.Cluster, "{region}", n.Region, "{pool}", n.Pool, "{class}", n.Class, "{node}", n.Node,
	).Replace(text)
}

// Tags fills in templates and merges them; a later one wins.
func (n Names) Tags(templates ...map[string]string) map[string]string {
	tags := map[string]string{}
	for _, template := range templates {
		for key, value := range template {
			tags[n.Fill(key)] = n.Fill(value)
		}
	}
	return tags
}

// IsComplete reports, more quickly than Missing, that an instance lacks no tag.
func (e Era) IsComplete(tags map[string]string) bool {
	for _, added := range []map[string]string{e.Later, e.Adoption} {
		for key := range added {
			if _, present := tags[key]; !present {
				return false
			}
		}
	}
	return true
}

// Missing returns the tags that the controller would add to an instance that has
// these, in its one CreateTags call.
func (e Era) Missing(tags map[string]string, names Names) map[string]string {
	missing := map[string]string{}
	if _, ofThisEra := tags[e.PoolKey]; !ofThisEra {
		return missing
	}
	for key, value := range e.Later {
		if _, present := tags[key]; !present {
			missing[key] = names.Fill(value)
		}
	}
	for key := range e.Adoption {
		if _, present := tags[key]; !present {
			return names.Tags(e.Adoption)
		}
	}
	return missing
}
