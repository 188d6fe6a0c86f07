// Package describe puts a finding's evidence into words, so that every format
// says it the same way.
package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// Layer names a kind of policy, and what it is attached to.
func Layer(layer iam.LayerKind, target string) string {
	return text.JoinNonEmpty(" on ", layer.Traits().Label, target)
}

// ShortName is the name in an ARN. Anything else, such as a file's path, stays whole.
func ShortName(arn string) string {
	parsed, ok := iam.ParseARN(arn)
	if !ok {
		return arn
	}
	return parsed.Name()
}

// Statement is empty for the number 0, which means no statement.
func Statement(number int, sid string) string {
	if number == 0 {
		return ""
	}
	if sid == "" {
		return fmt.Sprintf("statement %d", number)
	}
	return fmt.Sprintf("statement %d (%s)", number, sid)
}

// Path leads to the statement: role › policy › statement.
func Path(c report.Citation, role string) string {
	owner, layer, policy := ShortName(role), Layer(c.Layer, c.Target), ShortName(c.Policy)
	switch c.Layer {
	case iam.Identity:
		layer = ""
	case iam.Boundary, iam.Session, iam.Trust:
	default:
		owner = ""
	}
	if policy == layer || policy == string(c.Layer) || (c.Layer == iam.Trust && policy == owner) {
		policy = ""
	}
	return cmp.Or(text.JoinNonEmpty(" › ", owner, layer, policy, Statement(c.Statement, c.Sid)), Layer(c.Layer, ""))
}

// Effect says what the statement does to the actions, and leads on to its tests.
func Effect(c report.Citation, actions []string) string {
	object := "it"
	if len(actions) == 1 {
		object = actions[0]
	}
	tested := func(with, without string) string {
		if len(c.Tests) > 0 {
			return with
		}
		return without
	}
	switch c.Kind {
	case iam.Grant:
		return "allows " + object + tested(" when", " with no condition")
	case iam.ExplicitDeny:
		if c.Layer == iam.SCP && c.Statement == 0 {
			return "cannot be read; AWS's simulator denies " + object + ", and CloudTrail shows the refusal"
		}
		return "denies " + object + tested(" when", " with no condition")
	case iam.NoAllow:
		if c.Statement == 0 {
			return "has no statement that allows " + object
		}
		return tested("applies only if", "comes closest, but does not allow "+object)
	case iam.UnknownKey:
		return tested("depends on what a scan cannot see", "may or may not apply")
	case iam.SimulatedDeny:
		return "cannot be read; AWS's simulator denies the call, perhaps only for a key that it was not given"
	case iam.Unread:
		return "could not be read"
	}
	return string(c.Kind)
}

// SampleResource says whose values the tests show. It is empty if they are not a live resource's.
func SampleResource(c report.Citation) string {
	if c.Resource == "" || c.Alike == 0 {
		return ShortName(c.Resource)
	}
	return fmt.Sprintf("%s and %d more with the same result", ShortName(c.Resource), c.Alike)
}

// TestName is the operator and its key.
func TestName(t report.Test) string { return text.JoinNonEmpty(" ", t.Operator, t.Key) }

// isNegated reports whether the test holds when no wanted value matches.
func isNegated(t report.Test) bool { return strings.Contains(t.Operator, "Not") }

// Wanted lists the values that the test asks for.
func Wanted(t report.Test) string {
	if t.Operator == "Null" && len(t.Wanted) == 1 {
		if strings.EqualFold(t.Wanted[0], "true") {
			return "the key absent"
		}
		return "the key present"
	}
	if isNegated(t) {
		return "anything but " + Values(t.Wanted, "  or  ")
	}
	return Values(t.Wanted, "  or  ")
}

// Found lists the values that the request has.
func Found(t report.Test) string {
	switch {
	case len(t.Found) > 0:
		return Values(t.Found, ", ")
	case t.Outcome == iam.Undecided:
		return "(not known)"
	}
	return "(absent)"
}

// Values quotes those values whose ends could not be told otherwise.
func Values(all []string, separator string) string {
	const limit = 12
	shown := slices.Clone(all[:min(len(all), limit)])
	for i, v := range shown {
		if v == "" || strings.Contains(v, " ") || strings.ContainsFunc(v, text.IsHidden) {
			shown[i] = strconv.Quote(v)
		}
	}
	if len(all) > limit {
		shown = append(shown, fmt.Sprintf("(%d more)", len(all)-limit))
	}
	return cmp.Or(strings.Join(shown, separator), "(no value)")
}

// Refusal describes a call that AWS denied.
func Refusal(r report.Refusal) string {
	if r.Object != "" {
		return fmt.Sprintf("The status of %s points to a refusal of %s (%s)", r.Object, r.Action, r.Code)
	}
	return text.JoinNonEmpty(": ", fmt.Sprintf("AWS refused %s at %s", r.Action, Time(r.At)), r.Code)
}

// Evidence is the evidence for formats that have one field for it.
func Evidence(f *report.Finding) string {
	var sentences []string
	for _, c := range f.Evidence.Statements {
		var tests []string
		for _, t := range c.Tests {
			tests = append(tests, fmt.Sprintf("%s wants %s, found %s", TestName(t), Wanted(t), Found(t)))
		}
		sentences = append(sentences, text.JoinNonEmpty(": ", Path(c, f.Role)+" "+Effect(c, f.Evidence.Actions), strings.Join(tests, "; "))+".")
	}
	return strings.Join(append(sentences, f.Evidence.Hints...), " ")
}

// Time gives a time to the minute, in UTC.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Waiver gives the last day of a waiver, its owner and its reason.
func Waiver(x report.Exemption) string {
	var owner string
	if x.Owner != "" {
		owner = " (owner: " + text.JoinLines(x.Owner) + ")"
	}
	return "Until " + x.Expires + owner + ": " + text.JoinLines(x.Reason)
}
