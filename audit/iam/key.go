package iam

import (
	"slices"
	"strings"
)

// keyKind tells tag keys from the others.
type keyKind uint8

const (
	plainKey keyKind = iota
	resourceTag
	requestTag
	principalTag
)

// key is the name of a condition key, split into its parts.
type key struct {
	name, lower string
	// service is "aws" for a global key, and the issuer for a web identity's.
	service string
	kind    keyKind
	// tag is as written.
	tag string
}

func parseKey(name string) key {
	k := key{name: name, lower: strings.ToLower(name)}
	k.service, _, _ = strings.Cut(k.lower, ":")
	prefix, tag, hasTag := strings.Cut(name, "/")
	if !hasTag {
		return k
	}
	switch strings.ToLower(prefix) {
	case k.service + ":resourcetag":
		k.kind, k.tag = resourceTag, tag
	case "aws:requesttag":
		k.kind, k.tag = requestTag, tag
	case "aws:principaltag":
		k.kind, k.tag = principalTag, tag
	}
	return k
}

// isResourceOrRequestTag reports whether the key is a tag of the resource or the request.
func (k *key) isResourceOrRequestTag() bool { return k.kind == resourceTag || k.kind == requestTag }

// valueState is how much is known of a key's value.
type valueState uint8

const (
	absent valueState = iota
	known
	// oneOf is a key that has one of a few values, but which is not known.
	oneOf
	unknown
	// chosen is a key that is up to the caller, such as a tag of a resource that was not named.
	chosen
)

// keyValue is what is known of one key in one request.
type keyValue struct {
	state  valueState
	values []string
	// optional are further members that a set may or may not have.
	optional    []string
	isSet       bool
	mayBeAbsent bool
}

var (
	unknownOrAbsent   = keyValue{state: unknown, mayBeAbsent: true}
	unknownButPresent = keyValue{state: unknown}
	callerChoice      = keyValue{state: chosen, mayBeAbsent: true}
)

func knownValue(value string) keyValue { return keyValue{state: known, values: []string{value}} }

// knownUnlessEmpty takes an empty value as one that is present but not known.
func knownUnlessEmpty(value string) keyValue {
	if value == "" {
		return unknownButPresent
	}
	return knownValue(value)
}

// orAbsent is f for a key that AWS may or may not put in the request.
func (f keyValue) orAbsent() keyValue {
	if f.state == known {
		f.state = oneOf
	}
	f.mayBeAbsent = true
	return f
}

// alternatives lists each value, or absence, that a oneOf may turn out to be.
func (f keyValue) alternatives() []keyValue {
	var possible []keyValue
	for _, value := range f.values {
		possible = append(possible, knownValue(value))
	}
	if f.mayBeAbsent {
		possible = append(possible, keyValue{})
	}
	return possible
}

// tagValue finds a tag whatever its case. Of two that differ only in case, IAM
// takes one and does not say which.
func tagValue(tags map[string]string, name string) keyValue {
	var values []string
	for tag, value := range tags {
		if strings.EqualFold(tag, name) && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	switch len(values) {
	case 0:
		return keyValue{}
	case 1:
		return keyValue{state: known, values: values}
	}
	slices.Sort(values)
	return keyValue{state: oneOf, values: values}
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// find returns the key's value, if the context gives one.
func (c Context) find(k *key) (keyValue, bool) {
	spelling := ""
	for name := range c {
		if strings.EqualFold(name, k.name) && name > spelling {
			spelling = name
		}
	}
	values, given := c[spelling]
	if len(values) == 0 {
		return keyValue{}, given
	}
	return keyValue{state: known, values: values, isSet: len(values) > 1 || k.lower == tagKeysKey}, true
}
