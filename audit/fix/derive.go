package fix

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// Need is a denied request that should be allowed.
type Need struct {
	Request iam.Request
	// Resource is the ARN or pattern to grant; by default the request's own.
	Resource string
	// Owned says that the grant must be limited by the Owner's tags.
	Owned bool
}

// Tag is a tag's key and value.
type Tag struct{ Key, Value string }

// Owner says by which tags a resource is known to be the caller's. A grant takes
// the first of Names and the first of Markers that the request carries.
type Owner struct {
	// Names are tags that say whose the resource is.
	Names []Tag
	// Markers are keys that set what the caller makes apart from the owner's other resources.
	Markers []string
	// Places are tags that say where a global resource belongs.
	Places []Tag
}

// ErrUnowned says that a resource has no tags left to limit a grant by.
var ErrUnowned = errors.New("the resource has no ownership tags left")

// pinnedKeys are context keys that say what a request is for.
var pinnedKeys = []string{"ec2:CreateAction", "iam:PassedToService", "kms:ViaService"}

// Derive returns the narrowest statements that allow every need.
func Derive(needs []Need, owner Owner) ([]Statement, error) {
	// Retagging sends whichever keys are missing, so each grant lists them all.
	retaggedKeys := map[string]bool{}
	for _, need := range needs {
		if isRetagging(need.Request) {
			for key := range need.Request.RequestTags {
				retaggedKeys[key] = true
			}
		}
	}

	statements := make([]Statement, len(needs))
	for i, need := range needs {
		request := need.Request
		statement := Statement{Effect: "Allow", Action: []string{request.Action}, Resource: []string{cmp.Or(need.Resource, request.Resource, "*")}}
		if need.Owned {
			if err := owner.limit(&statement, request, slices.Sorted(maps.Keys(retaggedKeys))); err != nil {
				return nil, err
			}
		}
		for _, key := range pinnedKeys {
			statement.Require("StringEquals", key, request.Context[key]...)
		}
		if statement.Resource[0] == "*" && request.Region != "" {
			statement.Require("StringEquals", "aws:RequestedRegion", request.Region)
		}
		statements[i] = statement
	}
	return Merge(statements), nil
}

// isRetagging reports whether a request adds tags to a resource that exists.
func isRetagging(r iam.Request) bool {
	return len(r.RequestTags) > 0 && len(r.ResourceTags) > 0 && !maps.Equal(r.RequestTags, r.ResourceTags)
}

func (o Owner) limit(s *Statement, r iam.Request, retaggedKeys []string) error {
	if len(r.RequestTags) == 0 || len(r.ResourceTags) > 0 {
		if err := o.requireTags(s, "aws:ResourceTag/", r.ResourceTags); err != nil {
			return err
		}
	}
	if !isRetagging(r) {
		if len(r.RequestTags) == 0 {
			return nil
		}
		return o.requireTags(s, "aws:RequestTag/", r.RequestTags)
	}
	s.Require("ForAllValues:StringEquals", "aws:TagKeys", retaggedKeys...)
	for _, name := range o.Names {
		if slices.Contains(retaggedKeys, name.Key) {
			// Otherwise the caller could hand the resource to another owner.
			s.Require("StringEqualsIfExists", "aws:RequestTag/"+name.Key, name.Value)
		}
	}
	return nil
}

func (o Owner) requireTags(s *Statement, prefix string, tags map[string]string) error {
	carried := func(tag Tag) bool { return tag.Value != "" && tags[tag.Key] == tag.Value }
	name := slices.IndexFunc(o.Names, carried)
	marker := slices.IndexFunc(o.Markers, func(key string) bool { _, ok := tags[key]; return ok })
	if name < 0 || marker < 0 {
		return ErrUnowned
	}
	s.Require("StringEquals", prefix+o.Names[name].Key, o.Names[name].Value)
	s.Require("StringLike", prefix+o.Markers[marker], "*")
	for _, place := range o.Places {
		if carried(place) {
			s.Require("StringEquals", prefix+place.Key, place.Value)
		}
	}
	return nil
}

// Require adds a condition, unless it has no values.
func (s *Statement) Require(operator, key string, values ...string) {
	if len(values) == 0 {
		return
	}
	if s.Condition == nil {
		s.Condition = map[string]map[string][]string{}
	}
	if s.Condition[operator] == nil {
		s.Condition[operator] = map[string][]string{}
	}
	s.Condition[operator][key] = values
}
