// Package hint suggests why a test in a policy statement failed: a misspelt tag, a
// wildcard under StringEquals, another region. A hint only helps a reader, so
// nothing here returns an error.
package hint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// maxListed is how many names a hint spells out.
const maxListed = 6

// Background is what hints draw on besides the request.
type Background struct {
	// Partition is the account's.
	Partition string `json:"partition"`
	// TagNotes say why a resource may lack one of Karpenter's tags.
	TagNotes map[string]karpenter.TagNote `json:"tag_notes"`
}

// For returns the hints, sorted, for a test that a request failed.
func For(test iam.Test, request iam.Request, background Background) []string {
	if test.Operator == "Resource" {
		return lists.Names(forResource(test, request))
	}
	return lists.Names([]string{forOperator(test), forAbsentTag(test, request, background.TagNotes), forValue(test, background.Partition)})
}

// policyVariable matches a variable that the evaluator could not fill in.
var policyVariable = regexp.MustCompile(`\$\{[^}]*}`)

func forResource(test iam.Test, request iam.Request) []string {
	var patterns []iam.ARN
	for _, wanted := range test.Wanted {
		// A variable's name has a colon, which would shift the fields after it.
		if pattern, ok := iam.ParseARN(policyVariable.ReplaceAllString(wanted, "*")); ok {
			patterns = append(patterns, pattern)
		}
	}
	resource, _ := iam.ParseARN(request.Resource)
	var hints []string
	for label, field := range map[string]func(iam.ARN) string{
		"partition": func(a iam.ARN) string { return a.Partition },
		"region":    func(a iam.ARN) string { return a.Region },
		"account":   func(a iam.ARN) string { return a.Account },
	} {
		found, wanted := field(resource), lists.Names(lists.Map(patterns, field))
		matches := func(pattern string) bool { return iam.Match(pattern, found) }
		if found != "" && len(wanted) > 0 && !slices.ContainsFunc(wanted, matches) {
			hints = append(hints, fmt.Sprintf("The statement names %s %s, but this resource is in %s.", label, list(wanted), found))
		}
	}
	if variable := policyVariable.FindString(strings.Join(test.Wanted, " ")); variable != "" {
		hints = append(hints, fmt.Sprintf("The variable %s in the Resource is not filled in for this request.", variable))
	}
	return hints
}

var equalsOperator = regexp.MustCompile(`(String(?:Not)?)Equals(?:IgnoreCase)?`)

func forOperator(test iam.Test) string {
	if !equalsOperator.MatchString(test.Operator) || !hasWildcard(strings.Join(test.Wanted, "")) {
		return ""
	}
	like := equalsOperator.ReplaceAllString(test.Operator, "${1}Like")
	return fmt.Sprintf("%s takes * and ? literally. %s treats them as wildcards.", test.Operator, like)
}

func hasWildcard(s string) bool { return strings.ContainsAny(s, "*?") }

func list(names []string) string {
	if len(names) > maxListed {
		return text.FirstFew(names, maxListed-1)
	}
	return text.List(names, "and")
}
