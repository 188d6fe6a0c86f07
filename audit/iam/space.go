package iam

import (
	"maps"
	"slices"
	"strings"
)

// requestSpace is the requests that one search chooses among, all in one region.
type requestSpace struct {
	// base has what all of them share.
	base Request
	// arn is nil if base.Resource is the only resource.
	arn *choice
	// tags are the resource's by lower-cased key, or nil if it has just those of base.
	tags map[string]*namedChoice
	// context holds the service's condition keys, by lower-cased name.
	context map[string]*namedChoice
	// requestTags holds, by lower-cased key, those that a policy names. requestTagList
	// adds enough others to meet any conditions on aws:TagKeys.
	requestTags    map[string]*tagChoice
	requestTagList []*tagChoice
	// arnPrefix is what every ARN of the space starts with.
	arnPrefix string
	creates   bool
}

type namedChoice struct {
	choice
	name string
}

// tagChoice is a request tag. Its key is a choice too, since aws:TagKeys tells
// spellings apart and aws:RequestTag does not. It is absent if its key is.
type tagChoice struct{ key, value choice }

// newRequestSpace leaves the resource's name and tags open, unless the resource is a given one.
func (s *search) newRequestSpace(base Request, given bool) *requestSpace {
	space := &requestSpace{base: base, context: map[string]*namedChoice{}, requestTags: map[string]*tagChoice{}}
	if !given {
		space.openARN()
	}
	e := newEvaluation(s.first.principal, space.base)
	space.creates = e.supportedKeys.creates
	if !given && !s.Untagged && !space.creates {
		space.tags = map[string]*namedChoice{}
	}
	setsTags := s.RequestTags != "" && e.supportedKeys.requestTags
	for k := range s.first.keys {
		switch {
		case k.kind == resourceTag && !space.creates:
			space.openTag(k.tag)
		case k.isResourceOrRequestTag() && setsTags:
			space.openRequestTag(k.tag)
		case !given:
			space.openContext(e, k)
		}
	}
	if s.then != nil {
		e = newEvaluation(e.principal, withAction(space.base, s.Then))
		for k := range s.then.keys {
			if k.kind == resourceTag {
				space.openTag(k.tag)
				space.openRequestTag(k.tag)
			} else if !given {
				space.openContext(e, k)
			}
		}
	}
	if setsTags {
		space.openUnnamedRequestTags(s.first.tagKeyTests() + 1)
	}
	return space
}

func withAction(r Request, action string) Request {
	r.Action = action
	return r
}

func (r *requestSpace) openARN() {
	shape := markWildcards.Replace(r.base.Resource)
	at := strings.IndexAny(r.base.Resource, "*?")
	if at < 0 {
		return
	}
	colons := strings.Count(shape, ":")
	r.arnPrefix, r.base.Resource = shape[:at], fillWildcards.Replace(shape)
	r.arn = &choice{value: knownValue(r.base.Resource), constraints: []*constraint{{
		// These tell apart the ARNs that have no name, or a colon in it.
		patterns: []valuePattern{{text: r.arnPrefix}, {text: strings.Repeat(wildcardMany+":", colons+1) + wildcardMany}},
		test: func(f keyValue) bool {
			return strings.Count(f.values[0], ":") == colons && len(f.values[0]) > at
		},
	}, matching(shape)}}
}

// matching accepts a value that matches the pattern, or none.
func matching(pattern string) *constraint {
	return &constraint{patterns: []valuePattern{{text: pattern}}, passesListed: true, test: func(f keyValue) bool {
		return f.state == absent || glob(pattern, f.values[0])
	}}
}

func (r *requestSpace) openTag(tag string) {
	if lower := strings.ToLower(tag); r.tags != nil && r.tags[lower] == nil {
		r.tags[lower] = &namedChoice{choice{mayBeAbsent: true}, tag}
	}
}

// openContext opens a key of the action's own service, which describes the resource or the call.
func (r *requestSpace) openContext(e *evaluation, k key) {
	if k.kind == plainKey && k.service == e.action.service && r.context[k.lower] == nil && e.lookup(&k).state == unknown {
		open := &namedChoice{choice{mayBeAbsent: true, multivalued: true}, k.name}
		if form, ok := keyForms[k.lower]; ok {
			open.constraints = []*constraint{matching(markWildcards.Replace(form))}
		}
		r.context[k.lower] = open
	}
}

// reservedTagPrefix starts the keys that only AWS may write.
const reservedTagPrefix = "aws:"

func isWritable(tag string) bool {
	return tag != "" && !strings.HasPrefix(strings.ToLower(tag), reservedTagPrefix)
}

func (r *requestSpace) openRequestTag(tag string) {
	if lower := strings.ToLower(tag); isWritable(tag) && r.requestTags[lower] == nil {
		r.requestTags[lower] = r.addRequestTag(&constraint{
			patterns: []valuePattern{{text: tag, foldCase: true}}, passesListed: true,
			test: func(f keyValue) bool { return f.state == absent || strings.EqualFold(f.values[0], tag) },
		})
	}
}

func (r *requestSpace) openUnnamedRequestTags(count int) {
	unnamed := &constraint{
		patterns: []valuePattern{{text: reservedTagPrefix + wildcardMany, foldCase: true}},
		test: func(f keyValue) bool {
			return f.state == absent || (isWritable(f.values[0]) && r.requestTags[strings.ToLower(f.values[0])] == nil)
		},
	}
	for _, tag := range slices.Sorted(maps.Keys(r.requestTags)) {
		unnamed.patterns = append(unnamed.patterns, valuePattern{text: tag, foldCase: true})
	}
	for range count {
		r.addRequestTag(unnamed)
	}
}

func (r *requestSpace) addRequestTag(onKey *constraint) *tagChoice {
	tag := &tagChoice{key: choice{mayBeAbsent: true, constraints: []*constraint{onKey}}, value: choice{value: knownValue(placeholder)}}
	r.requestTagList = append(r.requestTagList, tag)
	return tag
}

// keys yields the key of every condition and variable.
func (a *actionPolicies) keys(yield func(key) bool) {
	for _, s := range a.statements {
		for _, c := range s.conditions {
			if !yield(c.key) {
				return
			}
		}
		for k := range s.variables() {
			if !yield(k) {
				return
			}
		}
	}
}

// tagKeyTests bounds the conditions on aws:TagKeys that one request has to meet or fail.
func (a *actionPolicies) tagKeyTests() int {
	count := func(s *statement) (n int) {
		for _, c := range s.conditions {
			if c.key.lower == tagKeysKey {
				n++
			}
		}
		return n
	}
	inLimits, inOneGrant := 0, 0
	for _, s := range a.statements {
		inLimits += count(s)
	}
	for _, g := range a.grants {
		inLimits, inOneGrant = inLimits-count(g.statement), max(inOneGrant, count(g.statement))
	}
	return inLimits + inOneGrant
}

// request returns the request that the choices now describe.
func (r *requestSpace) request() Request {
	request := r.base
	if r.arn != nil {
		request.Resource = r.arn.value.values[0]
	}
	if r.tags != nil {
		request.ResourceTags = map[string]string{}
	}
	for _, tag := range r.tags {
		if tag.value.state == known {
			request.ResourceTags[tag.name] = tag.value.values[0]
		}
	}
	request.RequestTags = map[string]string{}
	for _, tag := range r.requestTagList {
		if tag.key.value.state == known {
			request.RequestTags[tag.key.value.values[0]] = tag.value.value.values[0]
		}
	}
	request.Context = Context{}
	maps.Copy(request.Context, r.base.Context)
	for _, k := range r.context {
		request.Context[k.name] = k.value.values
	}
	return request
}

// afterTagging returns a request for action on the resource, once it has the tags of r.
func afterTagging(r Request, action string) Request {
	tags := map[string]string{}
	maps.Copy(tags, r.ResourceTags)
	maps.Copy(tags, r.RequestTags)
	r.Action, r.ResourceTags, r.RequestTags = action, tags, nil
	return r
}
