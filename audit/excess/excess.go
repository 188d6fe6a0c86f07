// Package excess holds, as data, the actions that a controller should not have and why.
package excess

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/internal/lists"
)

//go:embed actions.yaml
var source []byte

// Danger is an action on one kind of resource. actions.yaml explains the fields.
type Danger struct {
	Rule    string `json:"rule"`
	Ability string `json:"ability"`
	Lets    string `json:"lets"`
	Reason  string `json:"reason"`
	Own     string `json:"own"`
	Also    string `json:"also"`
	// PassesRole is a service's principal, or empty.
	PassesRole string `json:"passes_role"`
	// Query lacks its regions and its exceptions, which depend on the cluster.
	Query iam.Query `json:"query"`
}

type dataFile struct {
	Resources map[string]resource `yaml:"resources"`
	Abilities []ability           `yaml:"abilities"`
	Expected  []action            `yaml:"expected"`
}

type resource struct {
	Noun    string         `yaml:"noun"`
	ARN     string         `yaml:"arn"`
	Own     string         `yaml:"own"`
	Also    string         `yaml:"also"`
	Unnamed bool           `yaml:"unnamed"`
	Broad   *regexp.Regexp `yaml:"broad"`
}

type ability struct {
	Name    string   `yaml:"name"`
	Rule    string   `yaml:"rule"`
	Lets    string   `yaml:"lets"`
	Actions []action `yaml:"actions"`
}

type action struct {
	Action      string     `yaml:"action"`
	On          []string   `yaml:"on"`
	Reason      string     `yaml:"reason"`
	RequestTags iam.TagUse `yaml:"request_tags"`
	Absent      []string   `yaml:"absent"`
	PassesRole  string     `yaml:"passes_role"`
}

var data = sync.OnceValue(func() dataFile {
	var file dataFile
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		panic(fmt.Errorf("actions.yaml: %w", err))
	}
	return file
})

// Dangers returns those for which the role's identity policies may have an Allow.
func Dangers(role *iam.Principal) []Danger {
	arn, _ := iam.ParseARN(role.ID)
	fill := strings.NewReplacer("{partition}", arn.Partition, "{account}", arn.Account)
	var dangers []Danger
	for _, group := range data().Abilities {
		for _, a := range lists.Filter(group.Actions, func(a action) bool { return role.MayAllow(a.Action) }) {
			for _, name := range a.On {
				kind := data().Resources[name]
				kind.ARN = fill.Replace(kind.ARN)
				for _, on := range append([]resource{kind}, kind.broadlyGranted(role, a.Action)...) {
					dangers = append(dangers, Danger{
						Rule: group.Rule, Ability: group.Name, Lets: group.Lets, Reason: a.Reason, Own: on.Own, Also: on.Also, PassesRole: a.PassesRole,
						Query: a.query(on, arn.Account),
					})
				}
			}
		}
	}
	return dangers
}

func (a action) query(on resource, account string) iam.Query {
	// The ARNs of images and objects do not say whose they are.
	arn, _ := iam.ParseARN(on.ARN)
	context := iam.Context{"aws:ResourceAccount": {cmp.Or(arn.Account, account)}}
	for _, key := range a.Absent {
		context[key] = nil
	}
	return iam.Query{Action: a.Action, Resource: on.ARN, Noun: on.Noun, Untagged: on.Unnamed, RequestTags: a.RequestTags, Context: context}
}

var fillWildcards = strings.NewReplacer("*", "0unnamed", "?", "0")

// broadlyGranted returns an example for each pattern in the role's Allows that names
// nothing, and that r's own ARN does not match.
func (r resource) broadlyGranted(role *iam.Principal, action string) []resource {
	if r.Broad == nil {
		return nil
	}
	var patterns []string
	for _, example := range role.Examples(action) {
		patterns = append(patterns, example.Resources...)
	}
	unnamed, _ := iam.ParseARN(r.ARN)
	var examples []resource
	for _, text := range lists.Set(patterns) {
		pattern, _ := iam.ParseARN(text)
		if pattern.Service != unnamed.Service || !r.Broad.MatchString(pattern.Resource) || iam.Match(pattern.Resource, unnamed.Resource) {
			continue
		}
		arn := unnamed
		arn.Resource = fillWildcards.Replace(pattern.Resource)
		if !iam.Match(pattern.Account, arn.Account) {
			arn.Account = fillWildcards.Replace(pattern.Account)
		}
		examples = append(examples, resource{Noun: r.Noun + " that matches " + pattern.Resource, ARN: arn.String(), Unnamed: true})
	}
	return examples
}

// Expected returns the patterns of actions that Karpenter does not call and that are no surplus.
func Expected() []string {
	return lists.Map(data().Expected, func(a action) string { return a.Action })
}
