package iam

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// comparison is an operator without its set prefix or IfExists.
type comparison struct {
	// matches is nil for Null, which looks at no value.
	matches                                 func(wanted, found string) bool
	negated, wildcards, variables, foldCase bool
	domain                                  domain
}

// domain is the kind of value that a comparison reads.
type domain uint8

const (
	// otherDomain is numbers, dates, addresses and bytes.
	otherDomain domain = iota
	stringDomain
	arnDomain
	boolDomain
)

// normalCase lower-cases text if the comparison ignores case.
func (c comparison) normalCase(text string) string {
	if c.foldCase {
		return strings.ToLower(text)
	}
	return text
}

type quantifier uint8

const (
	single quantifier = iota
	forAll
	forAny
)

type operator struct {
	comparison
	name       string
	quantifier quantifier
	ifExists   bool
}

var (
	quantifierPrefixes = [...]string{single: "", forAll: "ForAllValues:", forAny: "ForAnyValue:"}
	operators          = allOperators()
)

func parseOperator(name string) (operator, error) {
	op, ok := operators[name]
	if !ok {
		return op, unknownName("operator", name, slices.Sorted(maps.Keys(operators)))
	}
	return op, nil
}

func allOperators() map[string]operator {
	all := map[string]operator{}
	for base, c := range comparisons() {
		for q, prefix := range quantifierPrefixes {
			op := operator{comparison: c, name: prefix + base, quantifier: quantifier(q)}
			all[op.name] = op
			if !op.isNull() {
				op.name, op.ifExists = op.name+"IfExists", true
				all[op.name] = op
			}
		}
	}
	return all
}

func comparisons() map[string]comparison {
	all := map[string]comparison{
		"Null":         {},
		"Bool":         {matches: strings.EqualFold, domain: boolDomain},
		"BinaryEquals": {matches: sameBytes},
	}
	pair := func(positive, negative string, c comparison) {
		all[positive] = c
		c.negated = true
		all[negative] = c
	}
	pair("StringEquals", "StringNotEquals", comparison{matches: func(a, b string) bool { return a == b }, variables: true, domain: stringDomain})
	pair("StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase", comparison{matches: strings.EqualFold, variables: true, foldCase: true, domain: stringDomain})
	pair("StringLike", "StringNotLike", comparison{matches: glob, variables: true, wildcards: true, domain: stringDomain})
	pair("ArnEquals", "ArnNotEquals", comparison{matches: arnLike, variables: true, wildcards: true, domain: arnDomain})
	pair("ArnLike", "ArnNotLike", all["ArnEquals"])
	pair("IpAddress", "NotIpAddress", comparison{matches: inNetwork})
	for kind, parse := range map[string]func(string) (float64, bool){"Numeric": parseNumber, "Date": parseDate} {
		pair(kind+"Equals", kind+"NotEquals", ordered(parse, 0))
		all[kind+"LessThan"] = ordered(parse, -1)
		all[kind+"LessThanEquals"] = ordered(parse, -1, 0)
		all[kind+"GreaterThan"] = ordered(parse, +1)
		all[kind+"GreaterThanEquals"] = ordered(parse, +1, 0)
	}
	return all
}

func (c comparison) isNull() bool { return c.matches == nil }

// ordered matches when the found value compares to the wanted with one of signs.
func ordered(parse func(string) (float64, bool), signs ...int) comparison {
	return comparison{matches: func(wanted, found string) bool {
		w, wantedOK := parse(wanted)
		f, foundOK := parse(found)
		return wantedOK && foundOK && slices.Contains(signs, cmp.Compare(f, w))
	}}
}

func parseNumber(s string) (float64, bool) {
	n, err := strconv.ParseFloat(s, 64)
	// ParseFloat also takes NaN, Inf and hexadecimal.
	return n, err == nil && strings.Trim(s, "0123456789+-.eE") == ""
}

var dateLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00",
	"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, "2006-01",
}

// parseDate returns seconds since the epoch, which is what a bare number means.
func parseDate(s string) (float64, bool) {
	if seconds, ok := parseNumber(s); ok {
		return seconds, true
	}
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return float64(t.UnixMilli()) / 1000, true
		}
	}
	return 0, false
}

func sameBytes(wanted, found string) bool {
	w, wantedErr := base64.StdEncoding.DecodeString(wanted)
	f, foundErr := base64.StdEncoding.DecodeString(found)
	return wantedErr == nil && foundErr == nil && bytes.Equal(w, f)
}

func inNetwork(wanted, found string) bool {
	address, err := netip.ParseAddr(found)
	if err != nil {
		return false
	}
	if network, err := netip.ParsePrefix(wanted); err == nil {
		return network.Contains(address)
	}
	only, err := netip.ParseAddr(wanted)
	return err == nil && only == address
}
