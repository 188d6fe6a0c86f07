package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/least"
	"github.com/karpaudit/karpaudit/audit/propose"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/rego"
	"github.com/karpaudit/karpaudit/rego/input"
	"github.com/karpaudit/karpaudit/report"
)

// A replacementProof has the rules judge a draft, and amends it until they find
// nothing missing and nothing to spare. It leaves boundaries, session policies and
// SCPs out: they treat a request alike under either policy, and the draft should
// not need them in order to be narrow.
type replacementProof struct {
	account  *install.Account
	installs []*install.Install
	judge    *rego.Judge
	// today is the role under its present identity policies.
	today *iam.Principal
	draft *least.Policy
}

// run returns the IDs of the findings that are left with the draft in place.
func (p *replacementProof) run(ctx context.Context) (left []string, err error) {
	// Each round lifts a limit, gives up one of today's statements or adds a new one, and there are only so many of each.
	for {
		judge, err := p.judgeOfDraft()
		if err != nil {
			return nil, err
		}
		var findings []clusterFinding
		for _, in := range p.installs {
			found, err := p.findingsIn(ctx, judge, in)
			if err != nil {
				return nil, err
			}
			findings = append(findings, found...)
		}
		if p.liftLimits(findings) || p.amend(findings) {
			continue
		}
		for _, f := range findings {
			if err := p.accept(f); err != nil {
				return nil, err
			}
		}
		return lists.Map(findings, func(f clusterFinding) string { return f.ID }), nil
	}
}

func (p *replacementProof) judgeOfDraft() (*rego.Judge, error) {
	documents, err := fix.Documents(fix.RolePolicy{Role: p.today.ID, Statements: p.draft.Statements()})
	if err != nil {
		return nil, err
	}
	if len(documents) > attachedPolicyQuota {
		return nil, fmt.Errorf("its %d clusters would take more than the %d policies that a role may have; give each a role of its own", len(p.installs), attachedPolicyQuota)
	}
	policies := lists.Map(documents, func(document string) snapshot.Policy {
		return snapshot.Policy{Name: "the new policy", Document: document}
	})
	replaced, err := propose.ReplacePolicies(&snapshot.Snapshot{Accounts: []*snapshot.Account{p.account.Observed}}, p.today.ID, policies)
	if err != nil {
		return nil, err
	}
	return p.judge.WithFix(replaced.Accounts[0]), nil
}

type clusterFinding struct {
	rego.Finding
	install *install.Install
}

// findingsIn returns the findings about the role. To those of the install as it is
// seen, it adds the requests that an idle feature or another version would lose.
func (p *replacementProof) findingsIn(ctx context.Context, judge *rego.Judge, in *install.Install) ([]clusterFinding, error) {
	seen := judge.Cluster(ctx, in, rego.Task{
		Only:    func(r *rego.Rule) bool { return r.Reach || !r.Custom },
		Suppose: input.Input.WithoutGuardrails,
	})
	idle := judge.Cluster(ctx, in, rego.Task{
		Only:    func(r *rego.Rule) bool { return !r.Reach && !r.Custom },
		Suppose: func(i input.Input) input.Input { return i.WithoutGuardrails().WithEveryCall(least.Versions(in)...) },
	})
	if broken := slices.Concat(seen.Broken, idle.Broken); len(broken) > 0 {
		return nil, fmt.Errorf("the rule %s raised an error while checking it", broken[0])
	}
	findings := seen.Findings
	for _, f := range idle.Findings {
		if f.Attempts = lists.Filter(f.Attempts, p.mayPassToday); f.Curable && len(f.Attempts) > 0 {
			findings = append(findings, f)
		}
	}
	aboutRole := lists.Filter(findings, func(f rego.Finding) bool { return f.Reach || f.Role == p.today.ID })
	return lists.Map(aboutRole, func(f rego.Finding) clusterFinding { return clusterFinding{f, in} }), nil
}

func (p *replacementProof) mayPassToday(attempt rego.Attempt) bool {
	return attempt.Admission == nil && !p.today.Refuses(attempt.Request)
}

// liftLimits reports whether a limit of today's Allows stopped Karpenter, and is now gone from the draft.
func (p *replacementProof) liftLimits(findings []clusterFinding) (changed bool) {
	for _, f := range findings {
		if f.Curable {
			changed = p.draft.Lift(f.install, lists.Map(f.Attempts, func(a rego.Attempt) iam.Request { return a.Request })) || changed
		}
	}
	return changed
}

// amend reports whether it changed the draft.
func (p *replacementProof) amend(findings []clusterFinding) (changed bool) {
	for _, f := range findings {
		for _, cited := range f.Evidence.Statements {
			tooBroad := f.Reach && cited.Kind != iam.ExplicitDeny && !p.isDeny(cited.Sid)
			stopsKarpenter := f.Status == report.Fail && cited.Kind == iam.ExplicitDeny
			if cited.Layer == iam.Identity && (tooBroad || stopsKarpenter) {
				changed = p.draft.GiveUp(cited.Sid) || changed
			}
		}
		if !f.Curable {
			continue
		}
		// One resource that no statement can single out must not keep the rest from theirs.
		for _, attempt := range f.Attempts {
			if statements, err := deriveFix(&rego.Finding{Attempts: []rego.Attempt{attempt}}, f.install); err == nil {
				changed = p.draft.Add(f.install, "OtherRequests", statements...) || changed
			}
		}
	}
	return changed
}

func (p *replacementProof) isDeny(sid string) bool {
	return slices.ContainsFunc(p.draft.Statements(), func(s fix.Statement) bool { return s.Sid == sid && s.Effect == "Deny" })
}

// accept returns an error for a finding that is the draft's fault.
func (p *replacementProof) accept(f clusterFinding) error {
	cited := f.Evidence.Statements
	if f.Reach {
		// Clusters that share a role can reach each other under any policy.
		forThisCluster := func(c report.Citation) bool {
			return p.draft.NeededBy(c.Sid) == nil || p.draft.NeededBy(c.Sid) == f.install
		}
		if len(cited) == 0 || slices.ContainsFunc(cited, forThisCluster) {
			return fmt.Errorf("with it, %s would not pass in %s: %s", f.Rule, f.install.Name, f.Message)
		}
		return nil
	}
	// A Deny or a condition that is kept leaves a request as unknown as it is today.
	byAllow := func(c report.Citation) bool { return c.Layer == iam.Identity && !p.isDeny(c.Sid) }
	isLost := func(a rego.Attempt) bool {
		return p.mayPassToday(a) && (f.Status == report.Fail || iam.Decide(p.today, a.Request).Verdict == iam.Allowed)
	}
	if slices.ContainsFunc(cited, byAllow) && slices.ContainsFunc(f.Attempts, isLost) {
		return fmt.Errorf("it would lose a right that no narrow statement can keep, in %s: %s", f.install.Name, f.Message)
	}
	return nil
}
