// Package keyvalue parses the KEY=VALUE settings that the command's flags and the
// Lambda's events share. Errors use the name that the caller gives the setting.
package keyvalue

import (
	"fmt"
	"strings"
)

// ByCluster reads CLUSTER=VALUE arguments. A bare value gets the key "".
func ByCluster(setting string, arguments []string) (map[string]string, error) {
	values := map[string]string{}
	for _, argument := range arguments {
		cluster, value, named := strings.Cut(argument, "=")
		if !named {
			cluster, value = "", argument
		}
		if value == "" || (named && cluster == "") {
			return nil, fmt.Errorf("%s: %q is not CLUSTER=VALUE", setting, argument)
		}
		if earlier, ok := values[cluster]; ok && earlier != value {
			return nil, fmt.Errorf("%s: both %q and %q are given for the same cluster", setting, earlier, value)
		}
		values[cluster] = value
	}
	return values, nil
}

// Context reads KEY=VALUE arguments. A key may repeat, and one with no
// value is known to be absent.
func Context(setting string, arguments []string) (map[string][]string, error) {
	context := map[string][]string{}
	for _, argument := range arguments {
		key, value, ok := strings.Cut(argument, "=")
		if !ok || !strings.Contains(key, ":") {
			return nil, fmt.Errorf("%s: %q is not KEY=VALUE, such as aws:SourceVpc=vpc-0123", setting, argument)
		}
		values := context[key]
		if value != "" {
			values = append(values, value)
		}
		context[key] = values
	}
	return context, nil
}
