package snapshot

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

// AgentAddon is the add-on that gives pods their Pod Identity credentials.
const AgentAddon = "eks-pod-identity-agent"

// Addon is an EKS add-on.
type Addon struct {
	// Version is as EKS writes it, such as v1.22.1-eksbuild.2.
	Version string `json:"version,omitempty"`
	// Role is the one that the add-on gives its service account by IRSA, if any.
	Role string `json:"role,omitempty"`
	// NoSubnetDiscovery is all that is kept of the configuration, which may hold secrets.
	NoSubnetDiscovery bool `json:"noSubnetDiscovery,omitzero"`
}

// TurnsOffSubnetDiscovery reads the VPC CNI's configuration values, in JSON or YAML.
// Custom networking takes the place of discovery.
func TurnsOffSubnetDiscovery(configuration string) bool {
	var values struct {
		Env struct {
			Discovery        string `yaml:"ENABLE_SUBNET_DISCOVERY"`
			CustomNetworking string `yaml:"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"`
		} `yaml:"env"`
	}
	_ = yaml.Unmarshal([]byte(configuration), &values) // EKS has validated it
	discovery, err := strconv.ParseBool(values.Env.Discovery)
	customNetworking, _ := strconv.ParseBool(values.Env.CustomNetworking)
	return (err == nil && !discovery) || customNetworking
}
