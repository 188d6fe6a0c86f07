package karpenter

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"
)

// Installer is a tool that writes the controller's policy. installers.yaml explains the fields.
type Installer struct {
	Name        string    `yaml:"name"`
	PolicyNames []string  `yaml:"policy_names"`
	Texts       textSigns `yaml:",inline"`
	Cures       []cure    `yaml:"cures"`
}

type cure struct {
	Actions []string  `yaml:"actions"`
	On      []string  `yaml:"on"`
	Tags    []string  `yaml:"tags"`
	Texts   textSigns `yaml:",inline"`
	Advice  string    `yaml:"advice"`
}

type textSigns struct {
	Has   []string `yaml:"has"`
	Lacks []string `yaml:"lacks"`
}

// DeniedRequest is as much of a request as tells whether a release allows it.
type DeniedRequest struct {
	Action, ResourceType string
	// Tags are the resource's or, if the request creates it, those that it is to get.
	Tags map[string]string
}

//go:embed installers.yaml
var installersSource []byte

// Installers returns those that karpaudit can recognise.
var Installers = sync.OnceValue(func() []Installer { return decode[[]Installer]("installers.yaml", installersSource) })

// Wrote reports whether a policy looks like one of the installer's.
func (i Installer) Wrote(policyName, document string) bool {
	return i.Texts.match(document) && slices.ContainsFunc(i.PolicyNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, policyName)
		return matched
	})
}

// Advice returns the release or setting with which the installer's policies would allow
// all of the requests, or "" if none is known.
func (i Installer) Advice(cluster string, documents []string, denied []DeniedRequest) string {
	policies := strings.Join(documents, "\n")
	latest := -1
	for _, request := range denied {
		first := slices.IndexFunc(i.Cures, func(c cure) bool { return c.allows(cluster, request) && c.Texts.match(policies) })
		if first < 0 {
			return ""
		}
		latest = max(latest, first)
	}
	if latest < 0 {
		return ""
	}
	return i.Cures[latest].Advice
}

func (c cure) allows(cluster string, request DeniedRequest) bool {
	lacksTag := func(key string) bool {
		_, has := request.Tags[Names{Cluster: cluster}.Fill(key)]
		return !has
	}
	return slices.Contains(c.Actions, request.Action) && (c.On == nil || slices.Contains(c.On, request.ResourceType)) &&
		!slices.ContainsFunc(c.Tags, lacksTag)
}

func (s textSigns) match(text string) bool {
	has := func(part string) bool { return strings.Contains(text, part) }
	return !slices.ContainsFunc(s.Lacks, has) && !slices.ContainsFunc(s.Has, func(part string) bool { return !has(part) })
}
