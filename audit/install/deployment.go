package install

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// deployment is a controller as Kubernetes shows it. Its Settings include the ConfigMap's.
type deployment struct {
	snapshot.Deployment
	host *cluster
}

// version prefers the image's tag to the label, which Helm takes from the chart.
func (d *deployment) version() (karpenter.Range, bool) {
	for _, text := range []string{d.ImageTag, d.VersionLabel} {
		if version, err := karpenter.ParseVersion(text); err == nil {
			return version, true
		}
	}
	return karpenter.Range{}, false
}

func (d *deployment) readsGlobalSettings() bool {
	if version, known := d.version(); known {
		return karpenter.ReadsGlobalSettings(version)
	}
	return d.host.kube.Value.GlobalSettings[d.Namespace].Found()
}

// deployments returns those that run in a cluster, or all if each is scaled to zero.
func (c *cluster) deployments() []*deployment {
	running := lists.Prefer(c.kube.Value.Deployments.Value, func(d snapshot.Deployment) bool { return !d.ScaledToZero })
	return lists.Map(running, func(read snapshot.Deployment) *deployment {
		d := &deployment{read, c}
		if global := c.kube.Value.GlobalSettings[d.Namespace]; global.State != snapshot.Absent && d.readsGlobalSettings() {
			d.Settings = d.Settings.Over(global.Value)
		}
		if version, known := d.version(); known && !karpenter.CanAssumeRole(version) {
			d.Settings.AssumeRole = snapshot.Missing[string]()
		}
		return d
	})
}

// settings returns the controller's, which are all Unread if it was not read.
func (c *cluster) settings() snapshot.ControllerSettings {
	if c.deployment == nil {
		return snapshot.ControllerSettings{}
	}
	return c.deployment.Settings
}

// placeDeployments gives each cluster the Deployment that works for it: first those that
// work under their host's name, since they tell a hub from a misnamed controller.
func (a *resolution) placeDeployments() {
	var others []*deployment
	for _, host := range a.clusters {
		for _, d := range host.deployments() {
			host.search.placedByKubernetes = host.search.placedByKubernetes || d.Settings.ClusterName.Found()
			switch name := d.Settings.ClusterName.Value; {
			case name != "" && name != host.install.Name:
				others = append(others, d)
			case name != "" || !d.UsesKubeconfig:
				host.deployment = cmp.Or(host.deployment, d)
			}
		}
	}
	for _, d := range others {
		a.placeUnderAnotherName(d)
	}
}

func (a *resolution) placeUnderAnotherName(d *deployment) {
	host, region := d.host, cmp.Or(d.Settings.Region.Value, d.host.install.Region)
	k := candidate{role: a.roleOfDeployment(d), source: FromKubernetes, serviceAccount: d.ServiceAccount, host: host}
	isIt := func(other candidate) bool { return other.role == k.role || other.serviceAccount == k.serviceAccount }
	if inferred, ok := lists.Find(host.search.linked, isIt); ok && k.role == "" {
		k = inferred
	}
	named, exists := lists.Find(a.clusters, func(c *cluster) bool {
		return c.install.Region == region && c.install.Name == d.Settings.ClusterName.Value
	})
	if !exists {
		named = a.newCluster(host.install.Region, d.Settings.ClusterName.Value)
		named.install.EKS.State = snapshot.Absent
	}
	// The name may be right in an account or region that is not this one's.
	elsewhere := !exists && (d.UsesKubeconfig || a.isForeign(k.role) || !slices.Contains(a.result.ListedRegions, region))
	if !elsewhere && !d.ScaledToZero && d.isMisnamed(named) {
		host.deployment = cmp.Or(host.deployment, d)
		if host.deployment == d {
			host.search.linked = []candidate{k}
		}
		a.recordNameConflict(placement{candidate: k, namedAfter: named})
		if k.role == "" {
			host.search.chosen, host.search.linked = nil, nil
		}
		return
	}
	if host.deployment == nil || a.roleOfDeployment(host.deployment) != k.role {
		host.search.linked, host.search.matchedByNameOnly = slices.DeleteFunc(host.search.linked, isIt), nil
	}
	if named.deployment == nil && !d.ScaledToZero {
		named.deployment = d
	}
}

// isMisnamed is false of a controller in a hub, which works for the named cluster by design.
func (d *deployment) isMisnamed(named *cluster) bool {
	if own := named.deployment; own != nil {
		return !own.ScaledToZero
	}
	// A controller watches the pools of its host unless it is pointed at another API.
	host := d.host.kube.Value
	servesHost := !d.UsesKubeconfig && d.host.deployment == nil && (len(host.Pools.Value) > 0 || host.Pools.State == snapshot.Unread)
	mayHaveOwn := named.install.OutOfScope || (!named.kube.Value.Deployments.Found() && named.hasOwnController())
	if d.Settings.HasEndpoint.Value || host.Pools.State == snapshot.Unread {
		return servesHost && (mayHaveOwn || named.install.EKS.State == snapshot.Absent)
	}
	return servesHost
}

// deployedRole returns the role that Kubernetes shows the controller to work with, or nil.
func (a *resolution) deployedRole(c *cluster) *candidate {
	d := c.deployment
	if d == nil {
		return nil
	}
	k := &candidate{role: a.roleOfDeployment(d), source: FromKubernetes, serviceAccount: d.ServiceAccount, host: d.host}
	if k.role == "" || (a.isForeign(k.role) && !c.hasResources()) {
		return nil
	}
	return k
}

// roleOfDeployment returns "" if Kubernetes does not show it.
func (a *resolution) roleOfDeployment(d *deployment) string {
	if assumed := d.Settings.AssumeRole; assumed.Found() {
		return a.renamed(a.roleARN(assumed.Value))
	}
	pod := a.podOf(d)
	if pod.Credentials.Source == snapshot.NoCredentials {
		return pod.Next.Role // the role that it was meant to have
	}
	return pod.Credentials.Role
}

func sourceOf(proposed bool) Source {
	if proposed {
		return FromChange
	}
	return FromKubernetes
}
