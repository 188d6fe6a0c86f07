package install

import (
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

// describeAgent looks for the Pod Identity agent's add-on if nothing shows that the
// controller ever got its role. Once it has, some agent is there, if only a self-installed one.
func (a *resolution) describeAgent(c *cluster) {
	in := c.install
	in.PodIdentityAgent = snapshot.Skipped
	role, host := in.Controller.Value, in.Host.Value
	// Auto Mode's nodes have the agent built in.
	if c.saved != nil || !in.Associations[role].Found() || !host.EKS.Found() || host.EKS.Value.AutoMode {
		return
	}
	if !a.role(role).Found() || a.activityOf(c, role) != noRecord || a.isKnownAsKarpenter(c, role) {
		return
	}
	eks := a.eks(host.Region, host.Name)
	if eks.held.Addons[snapshot.AgentAddon].Tried() || a.readsLiveAccount() {
		addon := eks.addon(snapshot.AgentAddon)
		in.PodIdentityAgent = addon.State
		a.needUnlessDenied(c, gap.Verdicts, "whether the Pod Identity agent is installed", addon.Failures)
	}
}
