package audit

import (
	"fmt"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/propose"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

// kubernetesChange is what the manifests and the plan do to one cluster.
type kubernetesChange struct {
	propose.Kubernetes
	// target is nil if there is nothing to apply, or noTarget says why not.
	target   *propose.Target
	noTarget error
}

func parseKubernetes(o Options, plan *propose.Plan) (k kubernetesChange, err error) {
	if plan != nil {
		if err := k.AddPlan(plan); err != nil {
			return k, fmt.Errorf("%s: %w", o.Plan.Name, err)
		}
	}
	manifests, err := parseManifests(o.Manifests)
	if err != nil {
		return k, err
	}
	if len(o.Manifests) > 0 && !manifests.HasKarpenter() {
		names := text.FirstFew(lists.Map(o.Manifests, func(file Manifest) string { return file.Name }), 3)
		return k, fmt.Errorf("--manifests: %s holds nothing of Karpenter's, such as its Deployment, a node class or a node pool; "+
			"render a chart or a HelmRelease first", names)
	}
	k.AddManifests(manifests)
	return k, nil
}

// findTarget fails only for manifests. The rest of a plan can be judged without its cluster.
func (a *audit) findTarget(k *kubernetesChange) error {
	if !k.Changes() {
		return nil
	}
	target, err := k.Target(a.live.accounts, a.options.inScope, len(a.options.Clusters) > 0)
	switch {
	case err == nil:
		k.target = &target
	case len(a.options.Manifests) > 0:
		return fmt.Errorf("--manifests: %w", err)
	default:
		k.noTarget = err
	}
	return nil
}

func (k kubernetesChange) apply(s *snapshot.Snapshot) *snapshot.Snapshot {
	if k.target == nil {
		return s
	}
	return k.Apply(s, *k.target)
}

func (k kubernetesChange) addOpenPoints(s *state, account string) {
	for _, message := range k.Notes() {
		s.notes = append(s.notes, snapshot.Note{Account: account, Message: message})
	}
	addGap := func(problem string) {
		s.gaps = append(s.gaps, gap.Gap{Kind: gap.Setting, Account: account, Affects: []gap.Part{gap.Kubernetes}, Operation: "--plan", Error: problem})
	}
	if unknown := k.Unknown(); len(unknown) > 0 {
		addGap(text.List(unknown, "and") + ": the plan does not show the result; render the objects, and pass them to --manifests")
	}
	if k.noTarget != nil {
		addGap("its changes to Kubernetes were not judged: " + k.noTarget.Error())
	}
	for _, resolved := range s.accounts {
		if at := k.target; at != nil && resolved.Observed.ID == at.Account {
			for _, problem := range k.Unserved(resolved.Install(at.Region, at.Cluster)) {
				s.gaps = append(s.gaps, gap.Gap{
					Kind: gap.Setting, Account: at.Account, Region: at.Region, Cluster: at.Cluster, Affects: []gap.Part{gap.Kubernetes}, Operation: "apiVersion", Error: problem,
				})
			}
		}
	}
}

func dropKubernetes(s *snapshot.Snapshot) {
	s.Gaps = lists.Filter(s.Gaps, func(g gap.Gap) bool { return !slices.Equal(g.Affects, []gap.Part{gap.Kubernetes}) })
	for _, account := range s.Accounts {
		for _, region := range account.Regions {
			region.Kubernetes = nil
		}
	}
}
