package snapshot

import "testing"

func TestTurnsOffSubnetDiscovery(t *testing.T) {
	t.Parallel()
	for configuration, want := range map[string]bool{
		"": false,
		`{"env":{"ENABLE_PREFIX_DELEGATION":"true"}}`:        false,
		`{"env":{"ENABLE_SUBNET_DISCOVERY":"true"}}`:         false,
		`{"env":{"ENABLE_SUBNET_DISCOVERY":"false"}}`:        true,
		"env:\n  AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: 'true'": true,
	} {
		if got := TurnsOffSubnetDiscovery(configuration); got != want {
			t.Errorf("%q: got %t", configuration, got)
		}
	}
}
