package least

import (
	"encoding/json"
	"slices"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A need is a statement that an install needs, in a piece for each action and resource.
type need struct {
	sid     string
	cluster *install.Install
	pieces  []*piece
}

// A piece is held to the limits of today's Allows, such as an image's owner or a list
// of subnets, unless they stop Karpenter.
type piece struct {
	whole fix.Statement
	// limited is the part of whole that today's Allows let through, or a little more if not isExact.
	limited []fix.Statement
	isExact bool
	// isLifted says that the draft has the whole.
	isLifted bool
}

func (p *Policy) newNeed(in *install.Install, s fix.Statement) need {
	n := need{sid: s.Sid, cluster: in}
	for _, action := range s.Action {
		for _, resource := range s.Resource {
			next := &piece{whole: fix.Statement{Effect: s.Effect, Action: []string{action}, Resource: []string{resource}, Condition: s.Condition}}
			if next.limited, next.isExact = p.intersect(next.whole); !p.role.MayAllow(action) {
				next.limited = []fix.Statement{next.whole}
			}
			n.pieces = append(n.pieces, next)
		}
	}
	return n
}

func (n need) statements() []fix.Statement {
	var all []fix.Statement
	for _, piece := range n.pieces {
		if piece.isLifted {
			all = append(all, piece.whole)
		} else {
			all = append(all, piece.limited...)
		}
	}
	return fix.Merge(all)
}

// Lift takes today's limits off each piece that would then allow one of an install's
// denied requests. If there is one it starts the draft afresh, and reports true.
func (p *Policy) Lift(in *install.Install, denied []iam.Request) (changed bool) {
	for _, n := range lists.Filter(p.needs, func(n need) bool { return n.cluster == in }) {
		for _, piece := range n.pieces {
			requests := lists.Filter(denied, func(r iam.Request) bool { return r.Action == piece.whole.Action[0] })
			if piece.isLifted || len(requests) == 0 {
				continue
			}
			whole, limited := p.roleWith(piece.whole), p.roleWith(piece.limited...)
			piece.isLifted = slices.ContainsFunc(requests, func(r iam.Request) bool {
				return iam.Decide(whole, r).Verdict != iam.Denied && iam.Decide(limited, r).Verdict == iam.Denied
			})
			changed = changed || piece.isLifted
		}
	}
	if changed {
		p.write()
	}
	return changed
}

// roleWith returns the role with no policy but these statements.
func (p *Policy) roleWith(statements ...fix.Statement) *iam.Principal {
	identity := iam.Layer{Kind: iam.Identity}
	for _, s := range statements {
		// On an error the policy is nil, which stands for one that is unread.
		document, _ := json.Marshal(fix.NewDocument(s))
		policy, _ := iam.Parse(document)
		identity.Policies = append(identity.Policies, iam.NamedPolicy{Policy: policy})
	}
	role := *p.role
	role.Layers = []iam.Layer{identity}
	return &role
}

// allowsToday returns today's Allows of an action.
func (p *Policy) allowsToday(action string) []source {
	return lists.Filter(p.today, func(s source) bool { return !s.deny && s.Covers(action) })
}
