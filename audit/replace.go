package audit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/least"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// attachedPolicyQuota is how many managed policies IAM lets a role have by default.
const attachedPolicyQuota = 10

// ErrClusterRole is the Err of a Replacement that is not called for.
var ErrClusterRole = errors.New("it is the cluster role of EKS Auto Mode, and AWS extends its managed policies as EKS comes to need more; " +
	"keep them attached, and run fix without --replace for what to add")

// Replacement is one least-privilege policy to use in place of all of a controller's.
type Replacement struct {
	// Role is the controller's ARN.
	Role string
	// Err says why no policy could be proven. The fields below are then empty.
	Err        error
	Statements []fix.Statement
	// Replaces names the role's policies today.
	Replaces []string
	// Changes says how the policy differs from those, a line for each difference.
	Changes []string
	// Clears holds the IDs of the findings that it repairs.
	Clears []string
}

// Replacements holds one for each controller's role.
type Replacements []Replacement

// Fixes returns the policies that were proven, to be written.
func (all Replacements) Fixes() Fixes {
	proven := lists.Filter(all, func(r Replacement) bool { return r.Err == nil })
	return lists.Map(proven, func(r Replacement) fix.RolePolicy { return fix.RolePolicy{Role: r.Role, Statements: r.Statements} })
}

// AllProven reports whether there is a policy, and one for each role that calls for one.
func (all Replacements) AllProven() bool {
	failed := func(r Replacement) bool { return r.Err != nil && !errors.Is(r.Err, ErrClusterRole) }
	return len(all.Fixes()) > 0 && !slices.ContainsFunc(all, failed)
}

// Repairs reports whether one of the policies repairs the finding.
func (all Replacements) Repairs(finding report.Finding) bool {
	return slices.ContainsFunc(all, func(r Replacement) bool { return slices.Contains(r.Clears, finding.ID) })
}

// Replace audits as Scan does, and also returns a replacement for each controller's policies.
func Replace(ctx context.Context, o Options) (Replacements, *report.Report, error) {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	a, err := open(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	clusters := a.judge(ctx, a.clustersOf(a.proposed), withoutFixes)
	byRole := lists.GroupBy(clusters, func(c *judgedCluster) string { return c.install.Controller.Value })
	delete(byRole, "")

	scope := a.proposed.snapshot.Scope
	replacements := lists.Map(lists.Keys(byRole), func(role string) *Replacement { return &Replacement{Role: role} })
	parallel.Each(runtime.GOMAXPROCS(0), replacements, func(r *Replacement) {
		r.Err = r.draftAndProve(a.judging, byRole[r.Role], len(scope.Clusters)+len(scope.Regions) > 0)
	})
	return lists.Map(replacements, func(r *Replacement) Replacement { return *r }), a.report(a.proposed, clusters), nil
}

// draftAndProve fills r in. The policy also serves the role's clusters that are not among those judged.
func (r *Replacement) draftAndProve(ctx context.Context, judged []*judgedCluster, partialScope bool) error {
	account, judge := judged[0].account, judged[0].judge()
	installs := lists.Filter(account.Installs, func(in *install.Install) bool { return in.Controller.Value == r.Role })
	if slices.ContainsFunc(installs, (*install.Install).IsAutoMode) {
		return ErrClusterRole
	}
	role := judge.View().Input(installs[0])
	if role.Controller == nil {
		return errors.New("the role does not exist")
	}
	today := new(access.Parser).Session(role.WithoutGuardrails().Controller.Session).Principal
	if err := checkReplaceable(account, installs, today); err != nil {
		return err
	}

	proof := replacementProof{account: account, installs: installs, judge: judge, today: today, draft: least.Draft(account.Observed, installs, today)}
	left, err := proof.run(ctx)
	if err != nil {
		return err
	}
	if today.MayAllow("iam:PassRole") && !slices.Contains(proof.draft.Actions(), "iam:PassRole") {
		return errors.New("nothing shows which node role it has to pass; try again once a node runs")
	}

	r.Statements, r.Changes = proof.draft.Statements(), proof.draft.Changes()
	r.Replaces = lists.Map(role.Controller.Sizes, func(policy access.PolicySize) string { return policy.Name })
	if partialScope {
		r.Changes = append(r.Changes, "check: a cluster outside --cluster or --region that has this role as well would lose its rights")
	}
	for _, c := range judged {
		for _, f := range c.Findings {
			if f.Role == r.Role && !slices.Contains(left, f.ID) && (f.Reach || citesOnlyIdentity(f.Finding)) {
				r.Clears = append(r.Clears, f.ID)
			}
		}
	}
	return nil
}

// checkReplaceable returns an error if the role has work that the proof would not see.
func checkReplaceable(account *install.Account, installs []*install.Install, today *iam.Principal) error {
	for _, policy := range today.Layers[0].Policies {
		if policy.Policy == nil {
			return fmt.Errorf("%s could not be read", policy.Name)
		}
	}
	for _, in := range account.Installs {
		hasOtherUse := slices.Contains(in.NodeRoles.Value, today.ID) || in.CNIRole.Value == today.ID ||
			(in.Controller.Value != today.ID && slices.Contains(in.Roles(), today.ID))
		if hasOtherUse {
			return fmt.Errorf("it is more than a controller's role in %s; first give the controller a role of its own", in.Name)
		}
	}
	needed := []gap.Part{gap.LaunchTemplates, gap.NodeRoles, gap.Nodes, gap.Profiles, gap.Queue}
	for _, in := range installs {
		if len(in.NameConflicts) > 0 {
			return errSharedClusterName
		}
		if unread := lists.Filter(in.Unread(), func(part gap.Part) bool { return slices.Contains(needed, part) }); len(unread) > 0 {
			return fmt.Errorf("not all that %s needs is known; unread: %s", in.Name, text.List(unread, "and"))
		}
	}
	return nil
}

// citesOnlyIdentity is true of a finding that no boundary, SCP or trust policy has a part in.
func citesOnlyIdentity(f report.Finding) bool {
	return !slices.ContainsFunc(f.Evidence.Statements, func(c report.Citation) bool { return c.Layer != iam.Identity })
}
