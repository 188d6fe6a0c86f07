package iam

import (
	"cmp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// describe puts the resource of a derived request in words. The search adds to a
// request only what the policies demand, so all that it has is worth saying.
func (s *search) describe(g grant, r Request, space *requestSpace) string {
	conditions := s.first.tagConditions(g)
	var traits []string
	for tag, value := range r.ResourceTags {
		traits = append(traits, describeTag(tag, value, conditions))
	}
	for _, k := range space.context {
		if values := r.Context[k.name]; len(values) > 0 {
			traits = append(traits, k.name+"="+values[0])
		}
	}
	slices.Sort(traits)

	noun := cmp.Or(s.Noun, "resource")
	if len(r.ResourceTags) == 0 && len(conditions) > 0 {
		noun = "untagged " + noun
	}
	text := "any " + noun
	if r.Resource != space.base.Resource {
		text = describeName(g, noun, r.Resource)
	}
	if len(traits) > 0 {
		text += " with " + strings.Join(traits, " and ")
	}
	switch {
	case len(s.Regions) == 0 || r.Region == s.Regions[0]:
		return text
	case r.Region == placeholder:
		return text + " in another region"
	}
	return text + " in " + r.Region
}

// describeName gives the grant's pattern in place of a name that was made up from it.
func describeName(g grant, noun, resource string) string {
	arn, _ := ParseARN(resource)
	for _, entry := range g.resources {
		pattern, _ := ParseARN(entry.text)
		if pattern.Resource != arn.Resource && fillWildcards.Replace(pattern.Resource) == arn.Resource {
			return "any " + noun + " like " + showWildcards.Replace(pattern.Resource)
		}
	}
	return "the " + noun + " " + arn.Name()
}

// describeTag gives the pattern in place of the value, where one StringLike is all that tests the tag.
func describeTag(tag, value string, conditions []*condition) string {
	onTag := lists.Filter(conditions, func(c *condition) bool { return strings.EqualFold(c.key.tag, tag) })
	if len(onTag) != 1 || !onTag[0].wildcards || onTag[0].negated {
		return tag + "=" + value
	}
	for _, pattern := range onTag[0].values {
		switch {
		case pattern.text == value || len(pattern.variables) > 0 || !glob(pattern.text, value):
		case pattern.text == wildcardMany:
			return "the tag " + tag
		default:
			return tag + " like " + pattern.written
		}
	}
	return tag + "=" + value
}

// tagConditions returns the conditions on resource tags that the grant is subject to.
func (a *actionPolicies) tagConditions(g grant) []*condition {
	conditions := slices.Clone(g.conditions)
	for _, layer := range a.limits {
		for _, named := range layer.Policies {
			for _, s := range named.Policy.all() {
				conditions = append(conditions, s.conditions...)
			}
		}
	}
	return lists.Filter(conditions, func(c *condition) bool { return c.key.kind == resourceTag })
}
