package propose

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// chartNamespace is where Karpenter's guide installs it.
const chartNamespace = "kube-system"

// Target is the cluster that a change to Kubernetes is for.
type Target struct {
	Account, Region, Cluster string

	hasKarpenter, hasAutoMode bool
	// namespace is that of its controller, as far as that is known.
	namespace string
}

// Target finds the cluster among those in scope: the only one, the one that the change
// names, or the only one that runs Karpenter. byFlag says that the user named the scope's
// clusters, and then a controller that is given another name is judged as misnamed.
func (k *Kubernetes) Target(accounts []*install.Account, inScope func(region, cluster string) bool, byFlag bool) (Target, error) {
	all := lists.Filter(clustersOf(accounts), func(t Target) bool { return inScope(t.Region, t.Cluster) })
	named := func(names []string) []Target {
		return lists.Filter(all, func(t Target) bool { return slices.Contains(names, t.Cluster) })
	}
	candidates, settings := all, k.clusterNames()
	switch hinted := named(k.hints()); {
	case byFlag && len(all) == 1:
	case len(settings) > 0:
		if candidates = named(settings); len(candidates) == 0 {
			return Target{}, fmt.Errorf("they set the cluster name %s, which is not among the clusters of this scan; check the credentials, or name the cluster with --cluster", joinNames(settings))
		}
	case len(hinted) > 0:
		candidates = hinted
	}
	names := lists.Set(lists.Map(candidates, func(t Target) string { return t.Cluster }))
	if len(settings) == 0 || len(names) == 1 {
		candidates = lists.Prefer(candidates, k.isRunBy)
		names = lists.Set(lists.Map(candidates, func(t Target) string { return t.Cluster }))
	}
	switch {
	case len(candidates) == 1:
		return candidates[0], nil
	case len(candidates) == 0:
		return Target{}, errors.New("the scan found no cluster to apply them to; check the credentials, --region and --cluster")
	case len(names) == 1:
		return Target{}, fmt.Errorf("%d clusters are named %s; choose one with --region or --account", len(candidates), names[0])
	}
	return Target{}, fmt.Errorf("they could be for any of %s; name the cluster with --cluster", joinNames(names))
}

// isRunBy reports whether a cluster runs what the objects are for: EKS Auto Mode, or Karpenter.
func (k *Kubernetes) isRunBy(t Target) bool {
	if slices.ContainsFunc(k.Applied.Classes, snapshot.NodeClass.IsAutoMode) || slices.ContainsFunc(k.Applied.Pools, snapshot.NodePool.IsAutoMode) {
		return t.hasAutoMode
	}
	return t.hasKarpenter
}

// clustersOf also returns the EKS clusters without Karpenter, where a change may install it.
func clustersOf(accounts []*install.Account) []Target {
	var targets []Target
	for _, account := range accounts {
		id := account.Observed.ID
		installs := lists.Filter(account.Installs, func(in *install.Install) bool { return in.Name != "" && !in.IsAutoMode() })
		for _, in := range installs {
			targets = append(targets, Target{id, in.Region, in.Name, true, in.EKS.Value.AutoMode, namespaceOf(in)})
		}
		for region, held := range account.Observed.Regions {
			for _, name := range held.ClusterNames.Value {
				if !slices.ContainsFunc(installs, func(in *install.Install) bool { return in.Region == region && in.Name == name }) {
					hasAutoMode := account.Install(region, name) != nil
					targets = append(targets, Target{id, region, name, false, hasAutoMode, chartNamespace})
				}
			}
		}
	}
	return targets
}

func namespaceOf(in *install.Install) string {
	for _, serviceAccount := range append([]snapshot.ServiceAccount{in.Pod.Value.ServiceAccount}, in.ServiceAccounts...) {
		if namespace := serviceAccount.Namespace(); namespace != "" && !strings.ContainsAny(namespace, "*?") {
			return namespace
		}
	}
	return chartNamespace
}

// clusterNames returns those that the change gives to a controller.
func (k *Kubernetes) clusterNames() []string {
	names := []string{k.releaseCluster}
	for _, d := range k.Applied.Deployments {
		names = append(names, d.Settings.ClusterName.Value)
	}
	for _, settings := range k.Applied.GlobalSettings {
		names = append(names, settings.ClusterName.Value)
	}
	return lists.Names(names)
}

// hints returns the cluster names in the classes' discovery tags and in a plan.
func (k *Kubernetes) hints() []string {
	names := slices.Clone(k.planClusters)
	for _, class := range slices.Concat(k.Applied.Classes, k.Deleted.Classes) {
		for _, term := range slices.Concat(class.Subnets.Terms, class.SecurityGroups.Terms) {
			names = append(names, term.Tags[karpenter.DiscoveryTag])
		}
	}
	return lists.Names(names)
}
