package propose

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/internal/tfplan"
)

const (
	controllerChart = "karpenter"
	crdChart        = "karpenter-crd"

	removesController = "removes Karpenter while its nodes run. Unless it is installed in another way, nothing will replace or terminate them."
	removesCRDs       = "deletes Karpenter's custom resource definitions, and with them every node claim. Karpenter then terminates all its nodes."
	keepOrDrain       = "If it only changes hands, use a moved or a removed block. If not, remove the nodes first, or waive this finding."
)

// doubtKubernetes covers what a plan takes away in Kubernetes that running nodes depend on.
// It comes after the handlers, since an access entry makes a row in aws-auth needless.
func (a *applier) doubtKubernetes() {
	if len(a.plan.Manifests)+len(a.plan.HelmReleases)+len(a.plan.AWSAuth) == 0 {
		return
	}
	for _, cluster := range a.possibleClusters() {
		if nodes := a.nodesOf(cluster); len(nodes) > 0 {
			a.doubtUninstalls(cluster)
			a.doubtDeletions(cluster, nodes)
			a.doubtAWSAuth(cluster, nodes)
		}
	}
}

// possibleClusters returns those that the plan names, or all if it names none. A plan
// does not show which cluster a Kubernetes provider talks to.
func (a *applier) possibleClusters() []*eksCluster {
	names := a.plan.clusterNames()
	var clusters []*eksCluster
	for _, region := range lists.Keys(a.account.Regions) {
		held := a.account.Regions[region].EKS
		for _, name := range lists.Keys(held) {
			if len(names) == 0 || slices.Contains(names, name) {
				clusters = append(clusters, &eksCluster{held[name], region, name, clusterARN(a.account, region, name)})
			}
		}
	}
	return clusters
}

func (a *applier) doubtUninstalls(cluster *eksCluster) {
	releases := lists.Filter(a.plan.HelmReleases, func(r tfplan.HelmRelease) bool { return r.ClusterName == "" || r.ClusterName == cluster.name })
	reinstalled := slices.ContainsFunc(releases, func(r tfplan.HelmRelease) bool { return r.Chart == controllerChart })
	for _, release := range releases {
		switch chart := release.Uninstalls; {
		case chart == crdChart:
			a.doubtAt(release.Address, cluster.arn, removesCRDs, keepOrDrain)
		case chart == controllerChart && !reinstalled:
			a.doubtAt(release.Address, cluster.arn, removesController, keepOrDrain)
		case mayHoldPools(chart):
			a.doubtAt(release.Address, cluster.arn, "uninstalls the chart "+chart+". If that holds node pools, Karpenter terminates their nodes.", keepOrDrain)
		}
	}
}

// mayHoldPools reports whether a chart is one of the user's own for Karpenter, such as karpenter-node-pools.
func mayHoldPools(chart string) bool {
	return karpenter.Mentioned(chart) && chart != controllerChart && !strings.Contains(chart, "crd")
}

func (a *applier) doubtDeletions(cluster *eksCluster, nodes []snapshot.Instance) {
	for _, m := range a.plan.Manifests {
		if !m.Deletes || !karpenter.Mentioned(string(m.Before)) {
			continue
		}
		old := objectsIn(m.Before)
		affected := len(lists.Filter(nodes, func(node snapshot.Instance) bool { return isLaunchedFrom(node, old) }))
		switch {
		case affected > 0 && len(old.Pools) > 0:
			a.doubtAt(m.Address, cluster.arn, fmt.Sprintf("deletes %s, so Karpenter drains and terminates its %s at once, whatever its disruption budgets.",
				old.Pools[0].ObjectRef, text.Plural(affected, "node")), keepOrDrain)
		case affected > 0:
			a.doubtAt(m.Address, cluster.arn, fmt.Sprintf("deletes %s, which is in use by %s. Its node pools then launch no more.",
				old.Classes[0].ObjectRef, text.Plural(affected, "node")), keepOrDrain)
		case len(old.Deployments) > 0 && len(m.After) == 0 && !m.Unknown:
			a.doubtAt(m.Address, cluster.arn, removesController, keepOrDrain)
		case bytes.Contains(m.Before, []byte("apiextensions.k8s.io/v1")) && bytes.Contains(m.Before, []byte("CustomResourceDefinition")):
			a.doubtAt(m.Address, cluster.arn, removesCRDs, keepOrDrain)
		}
	}
}

func isLaunchedFrom(node snapshot.Instance, objects kube.Objects) bool {
	return slices.ContainsFunc(objects.Pools, func(pool snapshot.NodePool) bool {
		return pool.Name == node.Tags[karpenter.NodePoolTag] || pool.Name == node.Tags[karpenter.ProvisionerTag]
	}) || slices.ContainsFunc(objects.Classes, func(class snapshot.NodeClass) bool { return class.Name == node.Tags[karpenter.NodeClassTag] })
}

// doubtAWSAuth finds the roles of running nodes that have no access entry, and lose their row.
func (a *applier) doubtAWSAuth(cluster *eksCluster, nodes []snapshot.Instance) {
	if cluster.ControlPlane.Value.AuthenticationMode == "API" {
		return
	}
	// A manifest whose result is known is applied to the cluster, and judged there.
	changes := slices.Concat(a.plan.AWSAuth, lists.Filter(a.plan.Manifests, func(m tfplan.Manifest) bool {
		return (m.Unknown || len(m.After) == 0) && bytes.Contains(m.Before, []byte("aws-auth"))
	}))
	roles := lists.Filter(lists.Names(lists.Map(nodes, a.roleOf)), func(role string) bool { return !cluster.AccessEntries[role].Found() })
	for _, m := range changes {
		before, after := objectsIn(m.Before).AWSAuth, objectsIn(m.After).AWSAuth
		// A resource that starts to manage mapRoles overwrites rows that the plan does not show.
		overwrites := !before.Found() && (after.Found() || m.Unknown)
		lost := lists.Filter(roles, func(role string) bool {
			return (overwrites || a.admitsNodes(before.Value, role)) && !a.admitsNodes(after.Value, role)
		})
		if len(lost) == 0 {
			continue
		}
		verb := "leaves"
		if m.Unknown {
			verb = "is known only after apply, and may leave"
		}
		a.doubtAt(m.Address, cluster.arn,
			fmt.Sprintf("%s aws-auth with no row for the node role %s, which has no access entry. The cluster would refuse its running nodes.",
				verb, text.List(lists.Map(lost, iam.NameOf), "or")),
			"Keep the row, with the group system:nodes, or give the role an access entry of type EC2_LINUX.")
	}
}

// admitsNodes compares as the authenticator does: in any case, and with no path in the ARN.
func (a *applier) admitsNodes(rows []snapshot.RoleMapping, role string) bool {
	return slices.ContainsFunc(rows, func(row snapshot.RoleMapping) bool {
		return strings.EqualFold(row.Role, a.account.RoleARN(iam.NameOf(role))) && slices.Contains(row.Groups, "system:nodes")
	})
}

// objectsIn returns nothing for a manifest that cannot be decoded.
func objectsIn(manifest []byte) kube.Objects {
	var decoded kube.Manifests
	_ = decoded.Add("", manifest)
	return decoded.Objects
}
