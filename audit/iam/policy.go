package iam

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Policy is a parsed policy document. It never changes, so it may be shared.
type Policy struct {
	statements []*statement
}

type statement struct {
	number int
	sid    string
	deny   bool

	actions     []string
	actionIndex actionIndex
	// resources is empty in a trust policy, which is about its own role.
	resources []policyString
	// namesPrincipals is set in a trust or resource policy, where the statement
	// applies only to callers.
	namesPrincipals bool
	callers         []Caller
	// conditions are ordered by lower-cased key.
	conditions []*condition

	notAction, notResource, notPrincipal bool
}

// actionIndex holds lower-cased patterns by service, since a managed policy can
// list thousands. Those with a wildcard in the service are under "".
type actionIndex map[string][]string

func indexActions(actions []string) actionIndex {
	index := actionIndex{}
	for _, action := range actions {
		action = strings.ToLower(action)
		service, _, _ := strings.Cut(action, ":")
		if strings.ContainsAny(service, "*?") {
			service = ""
		}
		index[service] = append(index[service], markWildcards.Replace(action))
	}
	return index
}

// action is an action's name and its service, in lower case.
type action struct{ name, service string }

func parseAction(name string) action {
	name = strings.ToLower(name)
	service, _, _ := strings.Cut(name, ":")
	return action{name, service}
}

func (s *statement) covers(a action) bool {
	matches := func(pattern string) bool { return glob(pattern, a.name) }
	listed := slices.ContainsFunc(s.actionIndex[a.service], matches) || slices.ContainsFunc(s.actionIndex[""], matches)
	return listed != s.notAction
}

// StatementGrant is an Allow statement as it was written.
type StatementGrant struct {
	// Statement counts from 1.
	Statement int
	Sid       string

	Actions    []string
	Resources  []string
	Callers    []Caller
	Conditions []Condition
	// Each of these says that the list above holds the exceptions.
	NotAction, NotResource, NotPrincipal bool

	source *statement
}

// Condition is one key under one operator, as it was written.
type Condition struct {
	Operator string
	Key      string
	Values   []string
}

// Covers reports whether the statement's Action or NotAction includes action.
func (g StatementGrant) Covers(action string) bool {
	return g.source.covers(parseAction(action))
}

// Grants returns the policy's Allow statements. A nil policy has none.
func (p *Policy) Grants() []StatementGrant { return p.asWritten(false) }

// Denies returns its Deny statements, in the same form.
func (p *Policy) Denies() []StatementGrant { return p.asWritten(true) }

func (p *Policy) asWritten(deny bool) []StatementGrant {
	var grants []StatementGrant
	for _, s := range p.all() {
		if s.deny != deny {
			continue
		}
		grant := StatementGrant{
			Statement: s.number, Sid: s.sid, source: s,
			Actions: slices.Clone(s.actions), NotAction: s.notAction,
			Resources: written(s.resources), NotResource: s.notResource,
			Callers: slices.Clone(s.callers), NotPrincipal: s.notPrincipal,
		}
		for _, c := range s.conditions {
			grant.Conditions = append(grant.Conditions, Condition{Operator: c.name, Key: c.key.name, Values: written(c.values)})
		}
		grants = append(grants, grant)
	}
	return grants
}

// TagKeys returns the resource and request tag keys that the policy's conditions
// or variables name, as written and sorted.
func (p *Policy) TagKeys() []string {
	tags := map[string]bool{}
	note := func(k key) {
		if k.isResourceOrRequestTag() {
			tags[k.tag] = true
		}
	}
	for _, s := range p.all() {
		for _, c := range s.conditions {
			note(c.key)
		}
		for k := range s.variables() {
			note(k)
		}
	}
	return slices.Sorted(maps.Keys(tags))
}

// all returns the statements. An unread policy, which is nil, has none.
func (p *Policy) all() []*statement {
	if p == nil {
		return nil
	}
	return p.statements
}

// variables yields the key of every variable in the statement.
func (s *statement) variables() iter.Seq[key] {
	return func(yield func(key) bool) {
		policyStrings := slices.Clone(s.resources)
		for _, c := range s.conditions {
			policyStrings = append(policyStrings, c.values...)
		}
		for _, t := range policyStrings {
			for _, v := range t.variables {
				if !yield(v.key) {
					return
				}
			}
		}
	}
}
