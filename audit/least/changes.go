package least

import (
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// maxNarrowed keeps a wildcard from filling the screen with all that Karpenter calls.
const maxNarrowed = 20

// Changes says how the draft differs from today's policies, a line for each difference.
func (p *Policy) Changes() []string {
	var lines []string
	say := func(format string, items []string, args ...any) {
		if len(items) > 0 {
			lines = append(lines, fmt.Sprintf(format, append([]any{text.List(items, "and")}, args...)...))
		}
	}
	allowed := p.Actions()
	for i := range p.today {
		if s := &p.today[i]; !s.deny {
			kept := lists.Filter(allowed, s.Covers)
			say("drops %s, from %s", s.droppedEntries(kept), s)
			if narrowed := lists.Filter(kept, func(action string) bool { return !p.allowsAllOf(s, action) }); len(narrowed) > maxNarrowed {
				lines = append(lines, fmt.Sprintf("narrows %d actions that it keeps, from %s", len(narrowed), s))
			} else {
				say("narrows %s, from %s", narrowed, s)
			}
		}
	}
	say("adds %s", lists.Filter(allowed, func(action string) bool { return !p.role.MayAllow(action) }))
	for _, n := range p.needs {
		lines = append(lines, n.widening(func(piece *piece) bool { return piece.isLifted }, "since today's limits stop Karpenter")...)
		lines = append(lines, n.widening(func(piece *piece) bool { return !piece.isLifted && !piece.isExact }, "since no statement can combine today's resources with these")...)
	}

	var risks []string
	for _, part := range p.givenUp {
		if part.from.deny {
			lines = append(lines, fmt.Sprintf("lifts the Deny in %s, which stops Karpenter", part.from))
		}
		risks = append(risks, part.risk)
	}
	for _, risk := range lists.Names(risks) {
		lines = append(lines, "check: "+risk)
	}
	return lines
}

// droppedEntries returns the entries of the Action element that allow more than is kept.
func (s *source) droppedEntries(kept []string) []string {
	const butKept = " (but for what Karpenter calls)"
	if s.NotAction {
		return []string{"all that a NotAction does not list" + butKept}
	}
	var dropped []string
	for _, entry := range s.Actions {
		matches := func(action string) bool { return iam.Match(strings.ToLower(entry), strings.ToLower(action)) }
		switch {
		case !slices.ContainsFunc(kept, matches):
			dropped = append(dropped, entry)
		case strings.ContainsAny(entry, "*?"):
			dropped = append(dropped, entry+butKept)
		}
	}
	return dropped
}

// allowsAllOf compares the texts, so it may call narrowed what is only written another way.
func (p *Policy) allowsAllOf(s *source, action string) bool {
	asBroad := lists.Filter(p.allows(), func(part part) bool {
		return slices.Contains(part.Action, action) && !slices.ContainsFunc(conditionKeys(part.Statement), func(key string) bool { return !s.hasKey(key) })
	})
	return !s.NotResource && !slices.ContainsFunc(s.Resources, func(old string) bool {
		if arn, ok := iam.ParseARN(old); ok && arn.Account == "*" {
			arn.Account = p.account.ID
			old = arn.String()
		}
		return !slices.ContainsFunc(asBroad, func(part part) bool {
			return slices.ContainsFunc(part.Resource, func(pattern string) bool { return iam.Match(pattern, old) })
		})
	})
}

// widening returns a line about the chosen pieces, if there are any.
func (n need) widening(chosen func(*piece) bool, reason string) []string {
	var actions, resources, dropped []string
	for _, piece := range lists.Filter(n.pieces, chosen) {
		actions, resources = append(actions, piece.whole.Action...), append(resources, piece.whole.Resource...)
		for _, limited := range piece.limited {
			dropped = append(dropped, lists.Filter(conditionKeys(limited), func(key string) bool {
				return piece.isLifted && !slices.Contains(conditionKeys(piece.whole), key)
			})...)
		}
	}
	if len(actions) == 0 {
		return nil
	}
	line := fmt.Sprintf("widens %s to %s", text.List(lists.Set(actions), "and"), text.List(lists.Set(resources), "and"))
	if len(dropped) > 0 {
		line += " without the condition on " + text.List(lists.Set(dropped), "and")
	}
	return []string{line + ", " + reason}
}

func (s *source) hasKey(key string) bool {
	return slices.ContainsFunc(s.Conditions, func(c iam.Condition) bool { return normalKey(c.Key) == normalKey(key) })
}

func conditionKeys(s fix.Statement) []string {
	var all []string
	for _, keys := range s.Condition {
		all = append(all, lists.Keys(keys)...)
	}
	return all
}

func normalKey(key string) string {
	return strings.Replace(strings.ToLower(key), "ec2:resourcetag/", "aws:resourcetag/", 1)
}
