// Package least drafts one least-privilege policy to take the place of a
// controller's own. It does no I/O, and package audit proves the draft.
package least

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// Policy is a draft.
type Policy struct {
	account  *snapshot.Account
	installs []*install.Install
	// role has today's policies, and today holds their statements.
	role  *iam.Principal
	today []source
	needs []need
	parts []part
	// givenUp holds the parts of today's policies that could not be kept.
	givenUp []part
	sids    map[string]int
}

// A source is a statement of the role's policies today.
type source struct {
	iam.StatementGrant
	policy string
	deny   bool
}

// A part is a statement of the draft.
type part struct {
	fix.Statement
	// cluster is the install that needs it. It is nil for one that is kept from today's policies.
	cluster *install.Install
	from    *source
	// risk says what may break without one that is kept.
	risk string
}

// Draft returns the policy for a role that is the controller of the installs.
// today is that role, with every identity policy read.
func Draft(account *snapshot.Account, installs []*install.Install, today *iam.Principal) *Policy {
	p := &Policy{account: account, installs: installs, role: today}
	for _, named := range identityPolicies(today) {
		for _, s := range named.Policy.Grants() {
			p.today = append(p.today, source{s, named.Name, false})
		}
		for _, s := range named.Policy.Denies() {
			p.today = append(p.today, source{s, named.Name, true})
		}
	}
	for _, in := range installs {
		for _, s := range neededBy(in, account, today) {
			p.needs = append(p.needs, p.newNeed(in, s))
		}
	}
	p.write()
	return p
}

// write discards the draft's statements, and derives them from the needs and today's policies.
func (p *Policy) write() {
	p.parts, p.givenUp, p.sids = nil, nil, map[string]int{}
	for _, n := range p.needs {
		p.Add(n.cluster, n.sid, n.statements()...)
	}
	p.keepGrants(p.installs, p.role)
	p.keepDenies()
}

func identityPolicies(role *iam.Principal) []iam.NamedPolicy {
	layer, _ := lists.Find(role.Layers, func(layer iam.Layer) bool { return layer.Kind == iam.Identity })
	return layer.Policies
}

// Statements returns the draft. Each statement has a Sid of its own.
func (p *Policy) Statements() []fix.Statement {
	return lists.Map(p.parts, func(part part) fix.Statement { return part.Statement })
}

// Add adds statements that an install needs, under a Sid. It reports whether any was new.
func (p *Policy) Add(in *install.Install, sid string, statements ...fix.Statement) (changed bool) {
	for _, s := range statements {
		s.Sid = sid
		changed = p.add(part{Statement: s, cluster: in}) || changed
	}
	return changed
}

func (p *Policy) add(next part) bool {
	same := func(other part) bool {
		other.Sid = next.Sid
		return reflect.DeepEqual(other.Statement, next.Statement)
	}
	if slices.ContainsFunc(p.parts, same) {
		return false
	}
	if p.sids[next.Sid]++; p.sids[next.Sid] > 1 {
		next.Sid = fmt.Sprint(next.Sid, p.sids[next.Sid])
	}
	p.parts = append(p.parts, next)
	return true
}

// GiveUp removes a statement that was only kept from today's policies, and reports whether it was one.
func (p *Policy) GiveUp(sid string) bool {
	i := slices.IndexFunc(p.parts, func(part part) bool { return part.Sid == sid && part.from != nil })
	if i >= 0 {
		p.givenUp = append(p.givenUp, p.parts[i])
		p.parts = slices.Delete(p.parts, i, i+1)
	}
	return i >= 0
}

// NeededBy returns the install that a statement was written for, or nil.
func (p *Policy) NeededBy(sid string) *install.Install {
	found, _ := lists.Find(p.parts, func(part part) bool { return part.Sid == sid })
	return found.cluster
}

// allows returns the Allow statements.
func (p *Policy) allows() []part {
	return lists.Filter(p.parts, func(part part) bool { return part.Effect == "Allow" })
}

// Actions returns all that the draft allows.
func (p *Policy) Actions() []string {
	return lists.Set(slices.Concat(lists.Map(p.allows(), func(part part) []string { return part.Action })...))
}

func (s *source) String() string {
	if s.Sid != "" {
		return fmt.Sprintf("statement %s of %s", s.Sid, s.policy)
	}
	return fmt.Sprintf("statement %d of %s", s.Statement, s.policy)
}
