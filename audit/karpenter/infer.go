package karpenter

import (
	"regexp"
	"slices"
	"strings"
)

// Source says where a version came from.
type Source string

// The sources of a version. FromTags and Assumed give only a lower bound.
const (
	FromFlag       Source = "flag"
	FromChange     Source = "proposed"
	FromKubernetes Source = "kubernetes"
	FromCloudTrail Source = "cloudtrail"
	FromTags       Source = "tags"
	Assumed        Source = "assumed"
)

// Traces are what a controller leaves in an account.
type Traces struct {
	UserAgent string
	// Tags are those of its newest instances, its launch templates and its profiles.
	InstanceTags, TemplateTags, ProfileTags []map[string]string
	ProfileARNs                             []string
	// PolicyTagKeys are the tag keys that its policies name.
	PolicyTagKeys []string
}

// versionMarker is a set of tags that only some versions leave on a resource.
// karpenter.yaml explains the fields.
type versionMarker struct {
	TemplateOnly bool     `yaml:"template_only"`
	Has          []string `yaml:"has"`
	HasAny       []string `yaml:"has_any"`
	Empty        []string `yaml:"empty"`
	Lacks        []string `yaml:"lacks"`
	Versions     Range    `yaml:"versions"`
}

// assumedVersion applies if a policy names PolicyTag, or if that is empty.
type assumedVersion struct {
	PolicyTag string `yaml:"policy_tag"`
	Versions  Range  `yaml:"versions"`
}

var userAgentPattern = regexp.MustCompile(`karpenter\.sh-(v?\d+\.\d+\.\d+|\S+)`)

// VersionInUserAgent returns the version text in Karpenter's user agent, or ""
// for any other user agent. A custom build may give "unspecified" or the like.
func VersionInUserAgent(userAgent string) string {
	if match := userAgentPattern.FindStringSubmatch(userAgent); match != nil {
		return match[1]
	}
	return ""
}

// Infer returns the versions that could have left the traces.
func Infer(t Traces) (Range, Source) {
	if reported, err := ParseVersion(VersionInUserAgent(t.UserAgent)); err == nil {
		return reported, FromCloudTrail
	}

	var proven Range
	raise := func(r Range) {
		if r.from > proven.from || (r.from == proven.from && r.to < proven.to) {
			proven = r
		}
	}
	for _, tags := range slices.Concat(t.InstanceTags, t.ProfileTags) {
		raise(versionsThatWrite(tags, false))
	}
	for _, tags := range t.TemplateTags {
		raise(versionsThatWrite(tags, true))
	}
	for _, arn := range t.ProfileARNs {
		raise(versionsThatUsePath(arn))
	}
	if proven != (Range{}) {
		return proven, FromTags
	}

	for _, assumed := range data().AssumedVersions {
		if assumed.PolicyTag == "" || slices.Contains(t.PolicyTagKeys, assumed.PolicyTag) {
			return assumed.Versions, Assumed
		}
	}
	return data().Known, Assumed
}

// HasProfilePath reports whether an instance profile is under Karpenter's own path.
func HasProfilePath(arn string) bool { return versionsThatUsePath(arn) != Range{} }

// versionsThatUsePath returns the zero Range for a profile outside Karpenter's path.
func versionsThatUsePath(profileARN string) Range {
	for _, era := range data().Eras {
		fixed, _, _ := strings.Cut(era.ProfilePath, "{")
		if fixed != "" && strings.Contains(profileARN, ":instance-profile/"+fixed) {
			return Range{era.Versions.from, unbounded}
		}
	}
	return Range{}
}

// versionsThatWrite returns the zero Range for tags that match no marker.
func versionsThatWrite(tags map[string]string, onTemplate bool) Range {
	for _, marker := range data().VersionMarkers {
		if (onTemplate || !marker.TemplateOnly) && marker.matches(tags) {
			return marker.Versions
		}
	}
	return Range{}
}

func (m versionMarker) matches(tags map[string]string) bool {
	has := func(key string) bool { _, ok := tags[key]; return ok }
	for _, key := range slices.Concat(m.Has, m.Empty) {
		if !has(key) {
			return false
		}
	}
	hasValue := func(key string) bool { return tags[key] != "" }
	if slices.ContainsFunc(m.Lacks, has) || slices.ContainsFunc(m.Empty, hasValue) {
		return false
	}
	return len(m.HasAny) == 0 || slices.ContainsFunc(m.HasAny, has)
}
