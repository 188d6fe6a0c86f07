package snapshot

// VPCEndpoint is an interface endpoint that the calls from its VPC go through: one
// for a service of AWS's that is available, and has private DNS.
type VPCEndpoint struct {
	ID string `json:"id"`
	// Service is its name without the region, such as ec2 or pricing.api.
	Service string `json:"service"`
	// Region is the service's. It is empty for a global one.
	Region string `json:"region,omitempty"`
	// Policy is empty if the endpoint has none, and so allows every call.
	Policy string `json:"policy,omitempty"`
}

// MetadataDefaults are the account's settings for the instance metadata service, as
// far as they can refuse a launch.
type MetadataDefaults struct {
	// TokensEnforced refuses an instance that would accept IMDSv1.
	TokensEnforced bool `json:"tokensEnforced,omitzero"`
	// Tags puts an instance's tags in its metadata unless its launch says otherwise.
	Tags bool `json:"tags,omitzero"`
	// Declarative says that a declarative policy of the organization sets them.
	Declarative bool `json:"declarative,omitzero"`
}
