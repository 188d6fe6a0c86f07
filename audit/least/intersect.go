package least

import (
	"regexp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// intersect returns statements for what both a statement, with one action and one
// resource, and any of today's Allows let through. If IAM's syntax cannot say that
// exactly, they allow more than today's, and isExact is false.
func (p *Policy) intersect(needed fix.Statement) (common []fix.Statement, isExact bool) {
	var approximate []fix.Statement
	for _, s := range p.allowsToday(needed.Action[0]) {
		conditions, isPossible := bothConditions(needed, s.Conditions)
		if !isPossible {
			continue
		}
		resources, isExact := s.within(needed.Resource[0])
		for _, resource := range resources {
			both := fix.Statement{Effect: needed.Effect, Action: needed.Action, Resource: []string{resource}, Condition: conditions}
			if isExact {
				common = append(common, both)
			} else {
				approximate = append(approximate, both)
			}
		}
	}
	isExact = !slices.ContainsFunc(approximate, func(s fix.Statement) bool { return !anyIncludes(common, s) })

	var broadest []fix.Statement
	for _, s := range append(common, approximate...) {
		if !anyIncludes(broadest, s) {
			broadest = append(slices.DeleteFunc(broadest, func(other fix.Statement) bool { return includes(s, other) }), s)
		}
	}
	return broadest, isExact
}

func anyIncludes(statements []fix.Statement, narrow fix.Statement) bool {
	return slices.ContainsFunc(statements, func(broad fix.Statement) bool { return includes(broad, narrow) })
}

// includes compares the texts, so it may miss that one statement allows all that the other does.
func includes(broad, narrow fix.Statement) bool {
	for operator, keys := range broad.Condition {
		for key, values := range keys {
			if !slices.Equal(values, narrow.Condition[operator][key]) {
				return false
			}
		}
	}
	return iam.Match(broad.Resource[0], narrow.Resource[0])
}

// within returns the part of a pattern that the statement's resources cover.
func (s *source) within(pattern string) (parts []string, isExact bool) {
	isExact = true
	for _, listed := range s.Resources {
		if common, exact := commonARN(pattern, listed); common != "" {
			parts, isExact = append(parts, common), isExact && exact
		}
	}
	switch {
	case !s.NotResource:
		return parts, isExact
	case isExact && slices.Contains(parts, pattern):
		return nil, true
	}
	return []string{pattern}, len(parts) == 0
}

var policyVariable = regexp.MustCompile(`\$\{[^}]*\}`)

// commonARN returns a pattern for the ARNs that match both, or "" if none does.
func commonARN(needed, listed string) (common string, isExact bool) {
	if needed == "*" {
		return listed, true
	}
	if listed == "*" {
		return needed, true
	}
	// Colons in a variable's name do not end a field.
	const fieldCount, hiddenColon = 6, "\x00"
	listed = policyVariable.ReplaceAllStringFunc(listed, strings.NewReplacer(":", hiddenColon).Replace)
	fields := strings.SplitN(needed, ":", fieldCount)
	isExact = true
	// IAM completes a short pattern with wildcards, which leave the other fields as they are.
	for i, field := range strings.SplitN(listed, ":", fieldCount) {
		field = strings.ReplaceAll(field, hiddenColon, ":")
		switch own := fields[i]; {
		case iam.Match(field, own):
		case iam.Match(own, field):
			fields[i] = field
		case !mayOverlap(own, policyVariable.ReplaceAllString(field, "*")):
			return "", true
		case strings.ContainsAny(own, "*?"):
			isExact = false
		}
	}
	return strings.Join(fields, ":"), isExact
}

// mayOverlap takes a pattern that has no wildcard but at its end, and any other.
func mayOverlap(simple, other string) bool {
	prefix, isOpen := strings.CutSuffix(simple, "*")
	if !isOpen {
		return iam.Match(other, simple)
	}
	wildcard := strings.IndexAny(other, "*?")
	return strings.HasPrefix(other, prefix) || (wildcard >= 0 && strings.HasPrefix(prefix, other[:wildcard]))
}

// bothConditions adds today's conditions to a needed statement's. isPossible is false
// if no request can meet them all.
func bothConditions(needed fix.Statement, today []iam.Condition) (all condition, isPossible bool) {
	var both fix.Statement
	for operator, keys := range needed.Condition {
		for key, values := range keys {
			both.Require(operator, key, values...)
		}
	}
	for _, c := range today {
		if c.Operator == "StringEquals" && strings.EqualFold(c.Key, createAction) && needed.Condition[c.Operator][createAction] == nil {
			// That Allow is for tagging at creation, and this statement is not.
			return nil, false
		}
		if isImplied(c, needed) {
			continue
		}
		key, isShared := lists.Find(lists.Keys(needed.Condition[c.Operator]), func(key string) bool { return normalKey(key) == normalKey(c.Key) })
		switch own := needed.Condition[c.Operator][key]; {
		case !isShared:
			both.Require(c.Operator, c.Key, c.Values...)
		case slices.Equal(own, []string{"*"}):
			both.Require(c.Operator, key, c.Values...)
		case !slices.ContainsFunc(c.Values, policyVariable.MatchString):
			// A statement has one list for each operator and key.
			common := lists.Filter(own, func(value string) bool { return slices.Contains(c.Values, value) })
			if len(common) == 0 {
				return nil, false
			}
			both.Require(c.Operator, key, common...)
		}
	}
	return both.Condition, true
}

// isImplied reports whether every request that the statement allows meets the condition.
func isImplied(c iam.Condition, needed fix.Statement) bool {
	if c.Operator != "StringEquals" && c.Operator != "StringLike" {
		return false
	}
	var values []string
	for key, required := range needed.Condition["StringEquals"] {
		if normalKey(key) == normalKey(c.Key) {
			values = required
		}
	}
	if arn, _ := iam.ParseARN(needed.Resource[0]); arn.Region != "" && normalKey(c.Key) == "aws:requestedregion" {
		values = []string{arn.Region}
	}
	isListed := func(value string) bool {
		return slices.ContainsFunc(c.Values, func(listed string) bool {
			return listed == value || (c.Operator == "StringLike" && iam.Match(listed, value))
		})
	}
	return len(values) > 0 && len(lists.Filter(values, isListed)) == len(values)
}
