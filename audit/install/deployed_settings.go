package install

import (
	"cmp"
	"slices"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// applyDeployedVersion takes the version from the Deployment. If a change sets that, what
// runs is still what ran before it.
func (a *resolution) applyDeployedVersion(c *cluster) {
	if c.deployment == nil {
		return
	}
	v := &c.install.Version
	version, known := c.deployment.version()
	if !known {
		return
	}
	v.Running, v.Stated, v.Source = version, version, karpenter.FromKubernetes
	if c.deployment.Proposed {
		v.Running, v.Source = cmp.Or(a.formerInstall(c).Version.Running, version), karpenter.FromChange
	}
}

// compareDeployedCluster finds settings that do not lead to the cluster that the controller serves.
func (c *cluster) compareDeployedCluster() {
	in, d := c.install, c.deployment
	if d == nil {
		return
	}
	// A controller of unknown version may take the name from a ConfigMap that was not read.
	_, versionKnown := d.version()
	in.LacksName = d.Settings.ClusterName.State == snapshot.Absent && (versionKnown || d.host.kube.Value.GlobalSettings[d.Namespace].State != snapshot.Unread)
	if region := d.Settings.Region.Value; region != in.Region && !d.UsesKubeconfig {
		in.OtherRegion = region
	}
}

// takeConfiguredQueue reports whether the settings say which queue there is, if any.
func (a *resolution) takeConfiguredQueue(c *cluster) bool {
	in, setting := c.install, c.settings().Queue
	switch setting.State {
	case snapshot.Absent:
		in.Queue = Fact[snapshot.Queue]{State: snapshot.Absent, Source: FromKubernetes}
	case snapshot.Found:
		arn, _ := iam.ParseARN(a.renamed(a.account.ARN("sqs", in.Region, setting.Value)))
		queue := a.queue(in.Region, arn.Resource)
		a.need(c, gap.Queue, slices.Concat(queue.Attributes.Failures, queue.Rules.Failures))
		in.Queue = found(queue, FromKubernetes)
	default:
		return false
	}
	if role := in.Controller.Value; role != "" {
		if named, _ := a.queueNames(c, a.grantsOf(role).queues); len(named) == 1 {
			in.GrantedQueue = named[0]
		}
	}
	return true
}

// applyDeployedSettings turns features on and off, and settles the exceptions to calls.
func (a *resolution) applyDeployedSettings(c *cluster) {
	in, settings, classes := c.install, c.settings(), c.kube.Value.Classes
	set := func(feature karpenter.Feature, setting snapshot.Lookup[bool], on bool) {
		if setting.State != snapshot.Unread {
			in.Settings[feature] = found(on, FromKubernetes)
		}
	}
	set(karpenter.FeatureClusterLookup, settings.HasEndpoint, !settings.HasEndpoint.Value)
	set(karpenter.FeatureZonalShift, settings.ZonalShift, settings.ZonalShift.Value)
	if settings.IsolatedVPC.Value {
		set(karpenter.FeaturePricing, settings.IsolatedVPC, false)
	}
	if gate := settings.ReservedCapacity; gate.Found() && !gate.Value {
		set(karpenter.FeatureCapacityReservation, gate, false)
	}

	settle := func(exception karpenter.Exception, holds bool) {
		if in.Exceptions == nil {
			in.Exceptions = map[karpenter.Exception]bool{}
		}
		in.Exceptions[exception] = holds
	}
	if settings.IsolatedVPC.State != snapshot.Unread {
		settle(karpenter.IsolatedVPC, settings.IsolatedVPC.Value)
	}
	if settings.DisableDryRun.Value {
		settle(karpenter.NoDryRun, true)
	}
	if slices.ContainsFunc(classes.Value, func(class snapshot.NodeClass) bool { return class.DefaultImages }) {
		settle(karpenter.OwnImages, false)
	}
	needsCIDR := slices.ContainsFunc(classes.Value, func(class snapshot.NodeClass) bool { return class.ImageFamily == "AL2023" })
	switch {
	case needsCIDR, settings.HasEndpoint.State == snapshot.Absent, settings.EKSControlPlane.Value:
		settle(karpenter.NoClusterRead, false)
	case settings.HasEndpoint.Value && settings.EKSControlPlane.State != snapshot.Unread && classes.Found():
		settle(karpenter.NoClusterRead, true)
	}
}
