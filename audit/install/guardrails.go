package install

import (
	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeGuardrails reads what the organization, the account and the network put in
// the controller's way. SCPs are apart: the simulator stands in for unread ones.
func (a *resolution) describeGuardrails(c *cluster) {
	in := c.install
	in.Endpoints.State = snapshot.Absent
	if c.saved != nil || in.Controller.Value == "" {
		return
	}
	if membership := a.account.Organization; membership.Found() {
		a.needUnlessDenied(c, gap.SCPs, "Resource control policies", membership.Value.RCPs.Failures)
		if !membership.Value.NoTagPolicies {
			policy := observe(&a.observations, snapshot.Query{Kind: snapshot.TagPolicyQuery}, a.account.TagPolicy)
			a.needUnlessDenied(c, gap.Verdicts, "The tag policy", policy.Failures)
		}
	}
	defaults := observe(&a.observations, snapshot.Query{Kind: snapshot.MetadataDefaultsQuery, Region: in.Region}, a.account.Regions[in.Region].MetadataDefaults)
	a.needUnlessDenied(c, gap.Verdicts, "The account's instance metadata defaults", defaults.Failures)
	in.MetadataDefaults = defaults.Value
	a.describeEndpoints(c)
}

func (a *resolution) describeEndpoints(c *cluster) {
	region, vpc := controllersVPC(c.install)
	if vpc == "" || a.account.Regions[region] == nil {
		return
	}
	endpoints := observe(&a.observations, snapshot.Query{Kind: snapshot.EndpointsQuery, Region: region, Name: vpc}, a.account.Regions[region].Endpoints[vpc])
	a.needUnlessDenied(c, gap.Verdicts, "VPC endpoint policies", endpoints.Failures)
	c.install.Endpoints = snapshot.WithValue(endpoints, Endpoints{VPC: vpc, All: endpoints.Value})
}

// Endpoints are those of the VPC in which the controller's pod runs.
type Endpoints struct {
	VPC string
	All []snapshot.VPCEndpoint
}

// controllersVPC returns "" if nothing shows where the controller runs.
func controllersVPC(in *Install) (region, vpc string) {
	if host := in.Host.Value; host.EKS.Found() {
		return host.Region, host.EKS.Value.VPC
	}
	// A cluster that is not on EKS runs its own controller, beside its nodes.
	vpcs := lists.Names(lists.Map(in.Subnets.Value, func(subnet snapshot.Resource) string { return subnet.VPC }))
	if in.EKS.State != snapshot.Absent || in.Host.State == snapshot.Unread || len(vpcs) != 1 {
		return "", ""
	}
	return in.Region, vpcs[0]
}
