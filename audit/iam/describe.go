package iam

import (
	"cmp"
	"slices"
	"strings"
)

// describe puts the resource of a derived request in words. The search adds to a
// request only what the policies demand, so all that it has is worth saying.
func (s *search) describe(r Request, space *requestSpace) string {
	var traits []string
	for tag, value := range r.ResourceTags {
		traits = append(traits, tag+"="+value)
	}
	for _, k := range space.context {
		if values := r.Context[k.name]; len(values) > 0 {
			traits = append(traits, k.name+"="+values[0])
		}
	}
	slices.Sort(traits)

	noun := cmp.Or(s.Noun, "resource")
	text := "any " + noun
	if r.Resource != space.base.Resource {
		arn, _ := ParseARN(r.Resource)
		text = "the " + noun + " " + arn.Name()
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
