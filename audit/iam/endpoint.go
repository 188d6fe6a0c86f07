package iam

import "slices"

// Endpoint is a VPC endpoint. Its layer holds its policy and the keys of its network.
type Endpoint struct {
	Layer
	// Service is the prefix of the actions that go through it, and Region is where
	// they go. An empty one stands for any.
	Service, Region string
}

var viaAWSService = parseKey("aws:ViaAWSService")

// endpointInUse returns the one of the principal's endpoints that the request goes through.
func (e *evaluation) endpointInUse() (Layer, bool) {
	i := slices.IndexFunc(e.principal.Endpoints, func(endpoint Endpoint) bool {
		return (endpoint.Service == "" || endpoint.Service == e.action.service) && (endpoint.Region == "" || endpoint.Region == e.Region)
	})
	// PassRole is checked within another call, and a service calls from its own network.
	if i < 0 || e.action.name == "iam:passrole" || slices.Contains(e.lookup(&viaAWSService).values, "true") {
		return Layer{}, false
	}
	return e.principal.Endpoints[i].Layer, true
}
