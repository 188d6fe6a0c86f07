package kube

import (
	"slices"
	"strconv"
	"strings"

	"github.com/karpaudit/karpaudit/audit/snapshot"
)

type container struct {
	Name    string   `json:"name"`
	Image   string   `json:"image"`
	Command []string `json:"command"`
	Args    []string `json:"args"`
	Env     []struct {
		Name      string   `json:"name"`
		Value     string   `json:"value"`
		ValueFrom *ignored `json:"valueFrom"`
	} `json:"env"`
	EnvFrom []ignored `json:"envFrom"`
}

// setting is Found with a value that is not empty, Absent, or Unread if the value is
// kept elsewhere.
type setting = snapshot.Lookup[string]

func settingOf(value string) setting {
	switch {
	case value == "":
		return snapshot.Missing[string]()
	case strings.Contains(value, "$("): // Kubernetes puts another variable's value here
		return setting{}
	}
	return snapshot.Have(value)
}

// listed returns a variable of env, in which the last of a name wins, and whether it is there.
func (c container) listed(name string) (setting, bool) {
	for _, variable := range slices.Backward(c.Env) {
		switch {
		case variable.Name != name:
		case variable.ValueFrom != nil:
			return setting{}, true
		default:
			return settingOf(variable.Value), true
		}
	}
	return snapshot.Missing[string](), false
}

func (c container) has(name string) bool {
	value, _ := c.listed(name)
	return value.State != snapshot.Absent
}

func (c container) variable(name string) setting {
	value, listed := c.listed(name)
	if !listed && len(c.EnvFrom) > 0 {
		return setting{}
	}
	return value
}

// flag reads -name=VALUE, -name VALUE and a bare -name, with one dash or two.
func (c container) flag(name string) setting {
	args := slices.Concat(c.Command, c.Args)
	for i, arg := range slices.Backward(args) {
		switch flag, value, hasValue := strings.Cut(arg, "="); {
		case flag != "-"+name && flag != "--"+name:
		case hasValue:
			return settingOf(value)
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			return settingOf(args[i+1])
		default:
			return snapshot.Have("true")
		}
	}
	return snapshot.Missing[string]()
}

// setting reads a variable such as CLUSTER_NAME, over which its flag wins.
func (c container) setting(variable string) setting {
	if flag := c.flag(strings.ToLower(strings.ReplaceAll(variable, "_", "-"))); flag.State != snapshot.Absent {
		return flag
	}
	return c.variable(variable)
}

func (c container) settings() snapshot.ControllerSettings {
	return snapshot.ControllerSettings{
		ClusterName:      c.setting("CLUSTER_NAME"),
		Region:           c.region(),
		Queue:            c.setting("INTERRUPTION_QUEUE"),
		AssumeRole:       c.setting("ASSUME_ROLE_ARN"),
		HasEndpoint:      isSet(c.setting("CLUSTER_ENDPOINT")),
		IsolatedVPC:      asBool(c.setting("ISOLATED_VPC")),
		EKSControlPlane:  asBool(c.setting("EKS_CONTROL_PLANE")),
		DisableDryRun:    asBool(c.setting("DISABLE_DRY_RUN")),
		ZonalShift:       asBool(c.setting("ENABLE_ZONAL_SHIFT")),
		ReservedCapacity: asBool(featureGate(c.setting("FEATURE_GATES"), "ReservedCapacity")),
	}
}

func (c container) region() setting {
	if region := c.variable("AWS_REGION"); region.State != snapshot.Absent {
		return region
	}
	return c.variable("AWS_DEFAULT_REGION")
}

func isSet(s setting) snapshot.Lookup[bool] { return snapshot.WithValue(s, s.Found()) }

func asBool(s setting) snapshot.Lookup[bool] {
	value, err := strconv.ParseBool(s.Value)
	if s.Found() && err != nil {
		return snapshot.Lookup[bool]{}
	}
	return snapshot.WithValue(s, value)
}

// featureGate reads one gate of A=true,B=false.
func featureGate(gates setting, name string) setting {
	if !gates.Found() {
		return gates
	}
	for gate := range strings.SplitSeq(gates.Value, ",") {
		if value, ok := strings.CutPrefix(strings.TrimSpace(gate), name+"="); ok {
			return settingOf(value)
		}
	}
	return snapshot.Missing[string]()
}

// credentials follows the order in which the AWS SDK looks for them.
func (c container) credentials() snapshot.Credentials {
	role := c.variable("AWS_ROLE_ARN")
	switch usesToken := c.has("AWS_WEB_IDENTITY_TOKEN_FILE"); {
	case c.has("AWS_ACCESS_KEY_ID"):
		return snapshot.Credentials{Source: snapshot.AccessKeys}
	case usesToken && role.Found():
		return snapshot.Credentials{Source: snapshot.IRSA, Role: role.Value}
	case usesToken, slices.ContainsFunc([]string{"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_PROFILE"}, c.has):
		return snapshot.Credentials{Source: snapshot.HiddenCredentials}
	case c.has("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return snapshot.Credentials{Source: snapshot.PodIdentity}
	case len(c.EnvFrom) > 0:
		return snapshot.Credentials{Source: snapshot.HiddenCredentials}
	}
	return snapshot.Credentials{}
}
