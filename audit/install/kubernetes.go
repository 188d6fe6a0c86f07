package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// No step waits for Kubernetes, whose endpoint may never answer. Each infers from AWS
// until the objects are there, and then takes from them whatever they show.

// askForKubernetes is the only place that wants an EKS cluster's objects read.
func (e eksCluster) askForKubernetes() {
	observe(e.observations, e.query(snapshot.KubernetesQuery, ""), e.observations.account.Regions[e.region].Kubernetes[e.name])
}

// reportKubernetes tells what could not be read of a cluster's API. That is a gap if the
// user named its context, and otherwise it is not checked.
func (a *resolution) reportKubernetes(c *cluster) {
	in, objects := c.install, c.kube.Value
	in.KubernetesRead = c.kubernetesRead()
	failures := slices.Concat(c.kube.Failures, objects.Deployments.Failures, objects.Classes.Failures, objects.Pools.Failures,
		objects.Claims.Failures, objects.Unclaimed.Failures)
	if d := c.deployment; d != nil {
		host := d.host.kube.Value
		failures = slices.Concat(failures, d.Pods.Failures, host.ServiceAccountRoles[string(d.ServiceAccount)].Failures)
		if d.readsGlobalSettings() {
			failures = append(failures, host.GlobalSettings[d.Namespace].Failures...)
		}
	}
	if c.usesAWSAuth() {
		failures = append(failures, objects.AWSAuth.Failures...)
	}
	switch {
	case in.OutOfScope:
	case objects.Context != "":
		a.need(c, gap.Kubernetes, failures)
	case !c.runsKarpenter() && !in.EKS.Value.AutoMode:
	case c.kube.State == snapshot.Absent:
		a.note("", "", "Kubernetes, in the clusters where the scanner has no access entry: "+inferredInstead)
	default:
		byError := lists.GroupBy(failures, func(f snapshot.Failure) string { return f.Error })
		for _, reason := range lists.Keys(byError) {
			operations := lists.Map(byError[reason], func(f snapshot.Failure) string { return strings.TrimPrefix(f.Operation, snapshot.KubernetesOperation) })
			a.note(in.Region, in.Name, fmt.Sprintf("Kubernetes (%s): %s", strings.Join(lists.Set(operations), ", "), reason))
		}
	}
}

// kubernetesRead names the kinds of object that the install's conclusions rest on.
func (c *cluster) kubernetesRead() []string {
	objects := c.kube.Value
	deployments := objects.Deployments.Found() || c.deployment != nil
	read := map[string]bool{
		"deployments": deployments,
		"pods":        deployments && (c.deployment == nil || len(c.deployment.Pods.Failures) == 0),
		"nodeclasses": objects.Classes.Found(),
		"nodepools":   objects.Pools.Found(),
		"nodeclaims":  objects.Claims.Found(),
		"aws-auth":    c.kube.Found() && (objects.AWSAuth.State != snapshot.Unread || !c.usesAWSAuth()),
	}
	return lists.Filter(lists.Keys(read), func(kind string) bool { return read[kind] })
}

const inferredInstead = "the version, settings and node classes were inferred from AWS"

// usesAWSAuth reports whether some node role depends on the ConfigMap to join.
func (c *cluster) usesAWSAuth() bool {
	in := c.install
	return in.EKS.Found() && in.EKS.Value.AuthenticationMode != "API" &&
		slices.ContainsFunc(in.NodeRoles.Value, func(role string) bool { return !in.AccessEntries[role].Found() })
}

// describeAWSAuth finds each node role's row. The authenticator compares ARNs without
// the role's path and in any case, and takes the last row that matches.
func (a *resolution) describeAWSAuth(c *cluster) {
	in, rows := c.install, c.kube.Value.AWSAuth
	if rows.State == snapshot.Unread || !c.usesAWSAuth() {
		return
	}
	in.AWSAuth = map[string]snapshot.Lookup[snapshot.RoleMapping]{}
	for _, role := range in.NodeRoles.Value {
		// A plan may add a new role's row by a resource that is not read.
		if !a.settings.Change.IsPlan || slices.Contains(a.formerInstall(c).NodeRoles.Value, role) {
			in.AWSAuth[role] = snapshot.Missing[snapshot.RoleMapping]()
		}
		withoutPath := a.account.RoleARN(iam.NameOf(role))
		for _, row := range rows.Value {
			if strings.EqualFold(row.Role, withoutPath) {
				in.AWSAuth[role] = snapshot.Have(row)
			}
		}
	}
}
