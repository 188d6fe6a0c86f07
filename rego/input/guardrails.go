package input

import (
	"cmp"
	"strings"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// MetadataDefaults are the account's settings for the instance metadata service in
// the cluster's region. They are false if they were not read.
type MetadataDefaults struct {
	// TokensEnforced refuses an instance that would accept IMDSv1.
	TokensEnforced bool `json:"tokens_enforced"`
	// Tags puts an instance's tags in its metadata unless its launch says otherwise.
	Tags bool `json:"tags"`
	// Declarative says that a declarative policy of the organization sets them.
	Declarative bool `json:"declarative"`
	// KarpenterTags is what the version's launch templates say about tags in metadata:
	// disabled, account-default or unknown.
	KarpenterTags karpenter.MetadataTags `json:"karpenter_tags"`
}

func describeMetadataDefaults(c *install.Install) MetadataDefaults {
	defaults := c.MetadataDefaults
	return MetadataDefaults{
		TokensEnforced: defaults.TokensEnforced, Tags: defaults.Tags, Declarative: defaults.Declarative,
		KarpenterTags: karpenter.MetadataTagsOf(c.Version.Judged),
	}
}

// ownedBy completes the policy of a role, queue or key with what its account adds: the
// RCPs over it, and the keys that name its organization.
func ownedBy(account *snapshot.Account, layer access.Layer) access.Layer {
	layer.Context = organizationKeys(account, "aws:Resource")
	rcps := account.Organization.Value.RCPs
	layer.RCPs = lists.Filter(rcps.Value, func(level snapshot.PolicyLevel) bool { return len(level.Policies) > 0 })
	if rcps.IsInDoubt() {
		layer.RCPs = []snapshot.PolicyLevel{{Policies: []snapshot.Policy{{Name: "the organization's RCPs"}}}}
	}
	return layer
}

// organizationKeys returns what is known of PREFIXOrgID and PREFIXOrgPaths for an account.
func organizationKeys(account *snapshot.Account, prefix string) iam.Context {
	context := iam.Context{}
	switch organization := account.Organization; organization.State {
	case snapshot.Found:
		setKnown(context, prefix+"OrgID", organization.Value.ID)
		setKnown(context, prefix+"OrgPaths", organization.Value.Path)
	case snapshot.Absent:
		context[prefix+"OrgID"], context[prefix+"OrgPaths"] = nil, nil
	case snapshot.Unread, snapshot.Skipped:
	}
	return context
}

// addGuardrails adds the tag policy and the VPC endpoints to the controller's session.
func (v *View) addGuardrails(p *access.Principal, c *install.Install) {
	if policy := v.account.TagPolicy; policy.Found() || policy.IsInDoubt() {
		addLayer(p, iam.TagPolicy, snapshot.Policy{Name: "tag policy", Document: policy.Value})
	}
	for _, endpoint := range c.Endpoints.Value.All {
		p.Endpoints = append(p.Endpoints, describeEndpoint(endpoint, c.Endpoints.Value.VPC))
	}
	if c.Endpoints.IsInDoubt() {
		p.Endpoints = []access.Endpoint{{Layer: access.Layer{Kind: iam.EndpointPolicy, Policies: []snapshot.Policy{{Name: "the VPC's endpoints"}}}}}
	}
}

const defaultEndpointPolicy = `{"Statement":{"Effect":"Allow","Principal":"*","Action":"*","Resource":"*"}}`

func describeEndpoint(endpoint snapshot.VPCEndpoint, vpc string) access.Endpoint {
	return access.Endpoint{Service: strings.TrimSuffix(endpoint.Service, ".api"), Region: endpoint.Region, Layer: access.Layer{
		Kind:     iam.EndpointPolicy,
		Policies: []snapshot.Policy{{Name: endpoint.ID, Document: cmp.Or(endpoint.Policy, defaultEndpointPolicy)}},
		Context:  iam.Context{"aws:SourceVpc": {vpc}, "aws:SourceVpce": {endpoint.ID}, "aws:SourceIp": nil},
	}}
}
