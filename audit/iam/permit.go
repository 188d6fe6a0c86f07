package iam

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// actionPolicies is the part of a principal's policies that bears on one action.
type actionPolicies struct {
	principal *Principal
	action    action
	// grants are the Allows of its identity policies.
	grants []grant
	// limits are its layers with only the other statements that cover the action.
	limits []Layer
	// statements are those of both.
	statements []*statement
	unread     bool
}

// grant is an Allow of an identity policy. An unread policy, which may hold any
// Allow, is a grant whose statement is unreadAllow.
type grant struct {
	*statement
	policy string
	layer  int
}

var unreadAllow = &statement{}

func (p *Principal) policiesFor(name string) *actionPolicies {
	a := &actionPolicies{principal: p, action: parseAction(name)}
	for i, layer := range p.Layers {
		grants := layer.Kind.Traits().grantsToHolder()
		limit := Layer{Kind: layer.Kind, Target: layer.Target}
		for _, named := range layer.Policies {
			if named.Policy == nil {
				a.unread, limit.Policies = true, append(limit.Policies, named)
				if grants {
					a.grants = append(a.grants, grant{unreadAllow, named.Name, i})
				}
				continue
			}
			if kept := a.addStatements(named, i); len(kept) > 0 {
				limit.Policies = append(limit.Policies, NamedPolicy{named.Name, &Policy{kept}})
			}
		}
		a.limits = append(a.limits, limit)
	}
	return a
}

// addStatements adds those of a layer's policy that cover the action, and returns the ones that only limit it.
func (a *actionPolicies) addStatements(named NamedPolicy, layer int) (limits []*statement) {
	grants := a.principal.Layers[layer].Kind.Traits().grantsToHolder()
	for _, s := range named.Policy.statements {
		if !s.covers(a.action) {
			continue
		}
		a.statements = append(a.statements, s)
		if grants && !s.deny {
			a.grants = append(a.grants, grant{s, named.Name, layer})
		} else {
			limits = append(limits, s)
		}
	}
	return limits
}

// decide is Decide for a principal whose only Allow, among its identity policies, is g.
func (a *actionPolicies) decide(g grant, r Request) Decision {
	e := newEvaluation(a.principal, r)
	if e.applies(g.statement) == no {
		return Decision{Verdict: Denied}
	}
	layers := slices.Clone(a.limits)
	if g.statement != unreadAllow {
		own := NamedPolicy{g.policy, &Policy{[]*statement{g.statement}}}
		layers[g.layer].Policies = append(slices.Clip(layers[g.layer].Policies), own)
	}
	return e.decide(layers)
}

// MayAllow reports whether an identity policy has an Allow for the action, or is unread.
func (p *Principal) MayAllow(name string) bool {
	a := parseAction(name)
	allows := func(named NamedPolicy) bool {
		return named.Policy == nil || slices.ContainsFunc(named.Policy.statements, func(s *statement) bool { return !s.deny && s.covers(a) })
	}
	return slices.ContainsFunc(p.Layers, func(layer Layer) bool {
		return layer.Kind.Traits().grantsToHolder() && slices.ContainsFunc(layer.Policies, allows)
	})
}

// notActionEntry stands for all that a NotAction element leaves in.
const notActionEntry = "NotAction"

func (g grant) identify(a action) AllowStatement {
	allow := AllowStatement{Policy: g.policy, Statement: g.number, Sid: g.sid, Scope: g.scope()}
	if g.notAction {
		allow.Action = notActionEntry
		return allow
	}
	// Of several entries the shortest is the broadest, and does not depend on their order.
	for _, entry := range slices.Sorted(slices.Values(g.actions)) {
		if Match(strings.ToLower(entry), a.name) && (allow.Action == "" || len(entry) < len(allow.Action)) {
			allow.Action = entry
		}
	}
	return allow
}

// scope is part of findings' IDs, so what goes into it must not change.
func (s *statement) scope() string {
	sorted := func(values []policyString) []string { return slices.Sorted(slices.Values(written(values))) }
	parts := []string{fmt.Sprintf("%s %q", elementName("Resource", s.notResource), sorted(s.resources))}
	for _, c := range s.conditions {
		parts = append(parts, fmt.Sprintf("%s %s %q", c.key.lower, c.name, sorted(c.values)))
	}
	slices.Sort(parts)
	digest := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(digest[:8])
}
