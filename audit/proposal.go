package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/propose"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// A proposal is the user's files, parsed before AWS is read so that a fault in
// one is told at once.
type proposal struct {
	plan            *propose.Plan
	planName        string
	replaced, added []rolePolicies
	kubernetes      kubernetesChange
}

type rolePolicies struct {
	role     string
	policies []snapshot.Policy
	// template gives the policies once the role's cluster is known.
	template *propose.Template
}

func parseProposal(o Options) (p proposal, err error) {
	if o.Plan != nil {
		p.planName = o.Plan.Name
		if p.plan, err = propose.ParsePlan(o.Plan.Text); err != nil {
			return p, fmt.Errorf("%s: %w", o.Plan.Name, err)
		}
	}
	if p.kubernetes, err = parseKubernetes(o, p.plan); err != nil {
		return p, err
	}
	if p.replaced, err = parsePolicies(o.Policies); err != nil {
		return p, err
	}
	p.added, err = parsePolicies(o.AddedPolicies)
	return p, err
}

func parsePolicies(files []RoleFile) ([]rolePolicies, error) {
	parsed := make([]rolePolicies, len(files))
	for i, file := range files {
		template, err := propose.ParseTemplate(file.Name, file.Text)
		parsed[i] = rolePolicies{role: file.Role, template: template}
		if err == nil && template == nil {
			parsed[i].policies, err = propose.ParsePolicies(file.Name, file.Text, file.Role)
		}
		if err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// propose returns the accounts as the proposal would leave them.
func (a *audit) propose(ctx context.Context, p proposal) (*state, error) {
	if !a.options.proposes() {
		return a.live, nil
	}
	proposed := a.live
	var err error
	if err := a.findTarget(&p.kubernetes); err != nil {
		return nil, err
	}
	// These come first, since a policy file may be for a role that they bring in.
	if a.options.comparesWithLive() {
		withoutPolicies := p
		withoutPolicies.replaced, withoutPolicies.added = nil, nil
		if proposed, err = a.applyAndRead(ctx, withoutPolicies); err != nil {
			return nil, err
		}
	}
	if len(p.replaced)+len(p.added) == 0 {
		return proposed, nil
	}
	if err := p.findRoles(proposed); err != nil {
		return nil, err
	}
	if err := p.fitToRoles(proposed); err != nil {
		return nil, err
	}
	return a.applyAndRead(ctx, p)
}

// applyAndRead applies the proposal again until AWS has been read for all that the
// changed installs refer to, such as a role or queue that they do not use today.
func (a *audit) applyAndRead(ctx context.Context, p proposal) (*state, error) {
	live := a.live.snapshot
	for {
		result, err := p.apply(live)
		if err != nil {
			return nil, err
		}
		changes := map[string]*install.Change{}
		for i, account := range result.Snapshot.Accounts {
			if account.ID == result.Account {
				changes[account.ID] = &result.Change
			} else if account != live.Accounts[i] {
				changes[account.ID] = &install.Change{Before: live.Accounts[i]}
			}
			if doubts := p.plan.OrganizationDoubts(account); len(doubts) > 0 {
				change := cmp.Or(changes[account.ID], &install.Change{Before: account})
				change.IsPlan, change.Doubts = true, append(change.Doubts, doubts...)
				changes[account.ID] = change
			}
		}
		if a.collector != nil && a.readForChanges(ctx, result, changes) {
			continue
		}
		proposed := a.resolve(result.Snapshot, a.versions, changes)
		if i := slices.Index(live.Accounts, live.Account(result.Account)); p.plan != nil {
			proposed.notes = result.Notes(a.live.accounts[i], proposed.accounts[i])
		}
		p.kubernetes.addOpenPoints(proposed, result.Account)
		return proposed, nil
	}
}

// running returns the live accounts that a change is compared with, at the version that
// runs. If the change gives a pod the role that --controller-role names, that role is not
// the controller yet, and its faults must not pass for old ones.
func (a *audit) running() *state {
	flagged := a.resolve(a.live.snapshot, nil, nil)
	if len(a.live.snapshot.Scope.ControllerRoles) == 0 {
		return flagged
	}
	s := *a.live.snapshot
	s.Scope.ControllerRoles = nil
	discovered := a.resolve(&s, nil, nil)
	s.Scope.ControllerRoles = maps.Clone(a.live.snapshot.Scope.ControllerRoles)
	for i, account := range a.proposed.accounts {
		for _, in := range account.Installs {
			was := discovered.accounts[i].Counterpart(in)
			if was != nil && !in.IsAutoMode() && was.Controller.Value != "" && account.Settings.Change.Relinks(in.Controller.Value, account.Observed) {
				delete(s.Scope.ControllerRoles, in.Name)
			}
		}
	}
	return a.resolve(&s, nil, nil)
}

// readForChanges reports whether anything new was read into the live snapshot.
func (a *audit) readForChanges(ctx context.Context, result *propose.Result, changes map[string]*install.Change) (readAny bool) {
	s := result.Snapshot
	for id, change := range changes {
		settings := a.settings(s)
		settings.Change = change
		wanted := a.resolver.Wanted(s.Account(id), settings)
		if id == result.Account {
			wanted = append(wanted, result.Wanted...)
		}
		readAny = a.collector.Read(ctx, a.live.snapshot.Account(id), wanted) || readAny
	}
	return readAny
}

// findRoles replaces each policy file's role by its ARN. A role that no install
// uses is refused, since its policy would be judged by nothing.
func (p proposal) findRoles(s *state) error {
	audited := new(snapshot.Snapshot)
	for _, resolved := range s.accounts {
		account := &snapshot.Account{ID: resolved.Observed.ID}
		for _, in := range resolved.Installs {
			for _, role := range in.Roles() {
				snapshot.Put(&account.Roles, role, resolved.Observed.Roles[role])
			}
		}
		audited.Accounts = append(audited.Accounts, account)
	}
	find := func(flag string, files []rolePolicies) (err error) {
		for i := range files {
			if _, files[i].role, err = propose.FindRole(audited, files[i].role); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
		return nil
	}
	return cmp.Or(find("--policy", p.replaced), find("--add-policy", p.added))
}

// fitToRoles fills in templates for their role's cluster. A lone document that replaces
// an inline policy becomes one too, and so has that size limit.
func (p proposal) fitToRoles(s *state) (err error) {
	accountOf := func(role string) *install.Account {
		account, _ := lists.Find(s.accounts, func(account *install.Account) bool {
			return slices.ContainsFunc(account.Installs, func(in *install.Install) bool { return slices.Contains(in.Roles(), role) })
		})
		return account
	}
	for role, files := range lists.GroupBy(p.replaced, func(file rolePolicies) string { return file.role }) {
		if len(files) == 1 && len(files[0].policies) == 1 && propose.MainPolicyIsInline(accountOf(role).Observed, role) {
			files[0].policies[0].Inline = true
		}
	}
	for _, files := range [][]rolePolicies{p.replaced, p.added} {
		for i, file := range files {
			if file.template != nil && err == nil {
				files[i].policies, err = file.template.Policies(accountOf(file.role), file.role)
			}
		}
	}
	return err
}

func (p proposal) apply(live *snapshot.Snapshot) (result *propose.Result, err error) {
	result = &propose.Result{Snapshot: live}
	if p.plan != nil {
		if result, err = p.plan.Apply(live); err != nil {
			return nil, fmt.Errorf("%s: %w", p.planName, err)
		}
	}
	result.Snapshot = p.kubernetes.apply(result.Snapshot)
	// Each role is emptied first, since several files may be for the same one.
	for _, change := range p.replaced {
		if result.Snapshot, err = propose.ReplacePolicies(result.Snapshot, change.role, nil); err != nil {
			return nil, fmt.Errorf("--policy: %w", err)
		}
	}
	for _, change := range slices.Concat(p.replaced, p.added) {
		if result.Snapshot, err = propose.AddPolicies(result.Snapshot, change.role, change.policies); err != nil {
			return nil, fmt.Errorf("--add-policy: %w", err)
		}
	}
	return result, nil
}
