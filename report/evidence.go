package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
)

// This file words evidence, once for every format.

var layerNames = map[iam.LayerKind]string{
	iam.Identity: "identity policy",
	iam.Boundary: "permissions boundary",
	iam.Session:  "session policy",
	iam.SCP:      "SCP",
	iam.Trust:    "trust policy",
	iam.Resource: "resource policy",
}

func layerName(layer iam.LayerKind, target string) string {
	return join(" on ", cmp.Or(layerNames[layer], string(layer)), target)
}

// shortName is the last part of a role's or a policy's ARN.
func shortName(arn string) string {
	if !strings.HasPrefix(arn, "arn:") {
		return arn
	}
	return arn[strings.LastIndexAny(arn, "/:")+1:]
}

func statementName(number int, sid string) string {
	if number == 0 {
		return ""
	}
	if sid == "" {
		return fmt.Sprintf("statement %d", number)
	}
	return fmt.Sprintf("statement %d (%s)", number, sid)
}

// path leads to the statement: role › policy › statement.
func (c Citation) path(role string) string {
	owner, layer, policy := shortName(role), layerName(c.Layer, c.Target), shortName(c.Policy)
	switch c.Layer {
	case iam.Identity:
		layer = ""
	case iam.SCP, iam.Resource:
		owner = ""
	}
	if policy == layer || policy == string(c.Layer) || (c.Layer == iam.Trust && policy == owner) {
		policy = ""
	}
	return cmp.Or(join(" › ", owner, layer, policy, statementName(c.Statement, c.Sid)), layerName(c.Layer, ""))
}

// predicate says what the statement does to the actions, and leads on to its tests.
func (c Citation) predicate(actions []string) string {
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
		return "denies " + object + tested(" when", " with no condition")
	case iam.NoAllow:
		if c.Statement == 0 {
			return "has no statement that allows " + object
		}
		return tested("applies only if", "comes closest, but does not allow "+object)
	case iam.UnknownKey:
		return tested("depends on what a scan cannot see", "may or may not apply")
	case iam.Unread:
		return "could not be read"
	}
	return string(c.Kind)
}

// sample says whose values the tests show.
func (c Citation) sample() string {
	var alike string
	if c.Alike > 0 {
		alike = fmt.Sprintf("and %d alike", c.Alike)
	}
	return join(" ", shortName(c.Resource), alike)
}

func (t Test) name() string { return join(" ", t.Operator, t.Key) }

// negated reports whether the test holds when no wanted value matches.
func (t Test) negated() bool { return strings.Contains(t.Operator, "Not") }

// wants lists the values that the test asks for.
func (t Test) wants() string {
	if t.Operator == "Null" && len(t.Wanted) == 1 {
		if strings.EqualFold(t.Wanted[0], "true") {
			return "the key absent"
		}
		return "the key present"
	}
	if t.negated() {
		return "anything but " + values(t.Wanted, "  or  ")
	}
	return values(t.Wanted, "  or  ")
}

// found lists the values that the request has.
func (t Test) found() string {
	switch {
	case len(t.Found) > 0:
		return values(t.Found, ", ")
	case t.Outcome == iam.Undecided:
		return "(not known)"
	}
	return "(absent)"
}

// values quotes those values whose ends could not be told otherwise.
func values(all []string, separator string) string {
	const limit = 12
	shown := slices.Clone(all[:min(len(all), limit)])
	for i, v := range shown {
		if v == "" || strings.Contains(v, " ") || strings.ContainsFunc(v, hidden) {
			shown[i] = strconv.Quote(v)
		}
	}
	if len(all) > limit {
		shown = append(shown, fmt.Sprintf("(%d more)", len(all)-limit))
	}
	return cmp.Or(strings.Join(shown, separator), "(no value)")
}

func (r Refusal) sentence() string {
	return join(": ", fmt.Sprintf("AWS refused %s at %s", r.Action, clock(r.At)), r.Code)
}

// evidenceLine is the evidence for formats that have one field for it.
func (f *Finding) evidenceLine() string {
	var sentences []string
	for _, c := range f.Evidence.Statements {
		var tests []string
		for _, t := range c.Tests {
			tests = append(tests, fmt.Sprintf("%s wants %s, found %s", t.name(), t.wants(), t.found()))
		}
		sentences = append(sentences, join(": ", c.path(f.Role)+" "+c.predicate(f.Evidence.Actions), strings.Join(tests, "; "))+".")
	}
	return strings.Join(append(sentences, f.Evidence.Hints...), " ")
}
