package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/keyvalue"
)

const envPrefix = "KARPAUDIT_"

// settings is the function's environment.
type settings struct {
	Scan request

	Waivers          string `env:"WAIVERS"`
	Rules            string `env:"RULES"`
	Reports          string `env:"REPORTS"`
	SecurityHub      bool   `env:"SECURITY_HUB"`
	TopicARN         string `env:"TOPIC_ARN"`
	MetricsNamespace string `env:"METRICS_NAMESPACE"`
}

// request is what to scan: the environment's, overridden by the event's.
type request struct {
	Org             bool     `env:"ORG"                json:"org"`
	Accounts        []string `env:"ACCOUNTS"           json:"accounts"`
	AssumeRole      string   `env:"ASSUME_ROLE"        json:"assumeRole"`
	ExternalID      string   `env:"EXTERNAL_ID"        json:"externalId"`
	Regions         []string `env:"REGIONS"            json:"regions"`
	Clusters        []string `env:"CLUSTERS"           json:"clusters"`
	ControllerRoles []string `env:"CONTROLLER_ROLES"   json:"controllerRoles"`
	Versions        []string `env:"KARPENTER_VERSIONS" json:"karpenterVersions"`
	Context         []string `env:"CONTEXT"            json:"context"`
	SkipSCPs        bool     `env:"SKIP_SCPS"          json:"skipScps"`
	Confirm         bool     `env:"CONFIRM"            json:"confirm"`
	BatchSize       int      `env:"BATCH_SIZE"         json:"batchSize"`

	// Split and Batch are the state machine's two steps.
	Split bool   `json:"plan"`
	Batch string `json:"batch"`
}

// readSettings refuses a variable that it does not know: a misspelt one would
// turn a sink off without a word.
func readSettings() (settings, error) {
	var s settings
	var known []string
	err := env.ParseWithOptions(&s, env.Options{
		Prefix: envPrefix,
		OnSet:  func(name string, _ any, _ bool) { known = append(known, name) },
	})
	if err != nil {
		return s, err
	}
	for name := range env.ToMap(os.Environ()) {
		if strings.HasPrefix(name, envPrefix) && !slices.Contains(known, name) {
			return s, fmt.Errorf("%s is not a setting; these are: %s", name, strings.Join(known, ", "))
		}
	}
	return s, nil
}

// overriddenBy returns the request as an event overrides it.
func (r request) overriddenBy(event []byte) (request, error) {
	// An EventBridge rule without an input of its own sends an envelope.
	var envelope struct {
		Type   string         `json:"detail-type"`
		Detail jsontext.Value `json:"detail"`
	}
	if json.Unmarshal(event, &envelope) == nil && envelope.Type != "" {
		event = envelope.Detail
	}
	// Decoding would write into the lists that the next invocation starts from.
	for _, list := range []*[]string{&r.Accounts, &r.Regions, &r.Clusters, &r.ControllerRoles, &r.Versions, &r.Context} {
		*list = trimItems(*list)
	}
	if len(event) == 0 || jsontext.Value(event).Kind() == 'n' {
		return r, nil
	}
	if err := json.Unmarshal(event, &r, json.RejectUnknownMembers(true)); err != nil {
		return r, fmt.Errorf("the event is not valid: %w", inEventTerms(err))
	}
	return r, nil
}

// inEventTerms words the two usual mistakes by the event's fields, and not by Go's types.
func inEventTerms(err error) error {
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case ok && errors.Is(err, json.ErrUnknownName):
		var known []string
		for field := range reflect.TypeFor[request]().Fields() {
			known = append(known, field.Tag.Get("json"))
		}
		return fmt.Errorf("%q is not a field; these are: %s", mismatch.JSONPointer.LastToken(), strings.Join(known, ", "))
	case ok && mismatch.GoType == reflect.TypeFor[[]string]():
		return fmt.Errorf("%q takes an array of strings", mismatch.JSONPointer.LastToken())
	}
	return err
}

// trimItems returns a new list, without the spaces that people put after commas.
func trimItems(list []string) []string {
	var items []string
	for _, item := range list {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (r request) options() (audit.Options, error) {
	o := audit.Options{
		// Naming accounts narrows a deployment that scans the organization.
		Org:      r.Org && len(r.Accounts) == 0,
		Accounts: r.Accounts, AssumeRole: r.AssumeRole, ExternalID: r.ExternalID,
		Regions: r.Regions, Clusters: r.Clusters, SkipSCPs: r.SkipSCPs, Confirm: r.Confirm,
		// An event or a batch may narrow the scan below what the settings name.
		SharedSettings: true,
	}
	var contextErr, rolesErr, versionsErr error
	o.Context, contextErr = keyvalue.Context("context", r.Context)
	o.ControllerRoles, rolesErr = keyvalue.ByCluster("controllerRoles", r.ControllerRoles)
	o.Versions, versionsErr = keyvalue.ByCluster("karpenterVersions", r.Versions)
	return o, errors.Join(contextErr, rolesErr, versionsErr)
}
