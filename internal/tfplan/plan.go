// Package tfplan reads a Terraform or OpenTofu JSON plan: the IAM, EKS, SQS and
// EventBridge resources in it, their values before and after apply, and what
// each value that is known only after apply refers to.
package tfplan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	convertHint = "terraform plan -out=tfplan && terraform show -json tfplan > plan.json (or the same with tofu)"
	// maxDepth is where the JSON decoder gives up.
	maxDepth = 10000
)

// Plan is what a Terraform or OpenTofu plan says about IAM, EKS access and the
// interruption queue. It is safe for concurrent use.
type Plan struct {
	// Resources are the instances of the types in keptAttributes, in the plan's order.
	Resources []*Resource
	// Unsupported are those that the plan changes and that can affect what is audited,
	// but whose values this package does not read.
	Unsupported []*Resource
	// Manifests and HelmReleases are what it changes in Kubernetes.
	Manifests    []Manifest
	HelmReleases []HelmRelease
	// AWSAuth holds its changes to that ConfigMap by kubernetes_config_map and its variants.
	AWSAuth []Manifest
	// instances holds the resources that exist after apply, by the address of
	// their block. Of other types it holds those with values yet to be known.
	instances map[string][]*Resource
	// modules holds the addresses of each module call's instances.
	modules     map[string][]string
	config      configuration
	locations   locationIndex
	looksUpLate bool
}

// planFile is the part of the JSON plan format that is decoded. The types of
// terraform-json would hold every value of every resource, secrets included,
// three times over.
type planFile struct {
	FormatVersion   string           `json:"format_version"`
	Errored         bool             `json:"errored"`
	PlannedValues   *struct{}        `json:"planned_values"`
	ResourceChanges []resourceChange `json:"resource_changes"`
	Configuration   configuration    `json:"configuration"`
	Variables       map[string]struct {
		Value looseString `json:"value"`
	} `json:"variables"`
	PriorState struct {
		Values struct {
			Root stateModule `json:"root_module"`
		} `json:"values"`
	} `json:"prior_state"`

	// These mark files that are easily mistaken for a plan.
	LogLevel  looseString `json:"@level"`
	Lineage   looseString `json:"lineage"`
	Values    *struct{}   `json:"values"`
	Statement present     `json:"Statement"`
}

// Parse reads the output of terraform show -json or tofu show -json. Its
// errors never quote the file, which may hold secrets.
func Parse(data []byte) (*Plan, error) {
	file, err := decodePlan(data)
	if err != nil {
		return nil, err
	}
	if err := file.check(); err != nil {
		return nil, err
	}
	return newPlan(file), nil
}

func decodePlan(data []byte) (*planFile, error) {
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return nil, errors.New("the file is empty; make a plan with: " + convertHint)
	case bytes.HasPrefix(text, []byte("PK")):
		return nil, errors.New("this is a binary plan file; convert it with: terraform show -json FILE > plan.json (or tofu show -json)")
	case bytes.HasPrefix(text, []byte("[command]")):
		return nil, errors.New("the setup-terraform wrapper wrote its log into this file; set terraform_wrapper: false")
	case text[0] != '{':
		return nil, errors.New("this is not a JSON plan; make one with: " + convertHint)
	}

	var file planFile
	// The decoder reads a bytes.Buffer in place. Terraform writes no duplicate
	// names, and looking for them would double the time.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	err := json.UnmarshalDecode(decoder, &file)
	line := func() int { return 1 + bytes.Count(data[:decoder.InputOffset()], []byte("\n")) }
	var syntax *jsontext.SyntacticError
	switch {
	case file.LogLevel != "":
		return nil, errors.New("this is the log that plan -json prints, not the plan; make one with: " + convertHint)
	case errors.Is(err, errUnknownAction):
		return nil, errUnknownAction
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the plan is cut short: its JSON ends early")
	case errors.As(err, &syntax) && strings.Count(string(syntax.JSONPointer), "/") >= maxDepth-1:
		return nil, fmt.Errorf("the plan is nested more than %d levels deep", maxDepth)
	case syntax != nil:
		end := min(int(syntax.ByteOffset), len(data))
		return nil, fmt.Errorf("the plan is not valid JSON at line %d (byte %d)", 1+bytes.Count(data[:end], []byte("\n")), end)
	case err != nil:
		return nil, fmt.Errorf("this is not in Terraform's plan format: a value near line %d has the wrong type", line())
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return nil, fmt.Errorf("more text follows the plan, which ends at line %d; the file must hold one plan and nothing else", line())
	}
	return &file, nil
}

func (f *planFile) check() error {
	isPlan := f.PlannedValues != nil || f.ResourceChanges != nil
	major, _, _ := strings.Cut(f.FormatVersion, ".")
	switch {
	case f.Errored:
		return errors.New("planning failed, so this plan is incomplete; fix the errors that it printed and plan again")
	case !isPlan && (f.Values != nil || f.Lineage != "" || f.FormatVersion != ""):
		return errors.New("this is Terraform state, not a plan; give show the plan file: " + convertHint)
	case !isPlan && bool(f.Statement):
		return errors.New("this is an IAM policy, not a plan; pass it with --policy ROLE=FILE")
	case !isPlan:
		return errors.New("this JSON is not a Terraform plan; make one with: " + convertHint)
	case major != "" && major != "0" && major != "1":
		return errors.New("the plan's format_version is newer than 1.x; upgrade karpaudit")
	}
	return nil
}

func newPlan(file *planFile) *Plan {
	p := &Plan{
		instances: map[string][]*Resource{}, modules: map[string][]string{}, config: file.Configuration,
		locations: newLocationIndex(),
	}
	seenModules := map[string]bool{"": true}
	var others []*Resource
	for _, change := range file.ResourceChanges {
		r := change.resource
		if r == nil {
			continue
		}
		r.config = p.config.resource(r.Module, r.block)
		p.addKubernetes(r)

		_, supported := keptAttributes[r.Type]
		if supported {
			p.Resources = append(p.Resources, r)
			p.locations.learn(r)
		} else {
			others = append(others, r)
		}
		if change.unsupported {
			p.Unsupported = append(p.Unsupported, r)
		}
		p.looksUpLate = p.looksUpLate || r.isLateLookup()
		if !r.remains || (!supported && !r.Creates && !r.Updates) {
			continue
		}
		block := joinAddress(r.Module, r.block)
		p.instances[block] = append(p.instances[block], r)
		for module := r.Module; !seenModules[module]; {
			seenModules[module] = true
			parent, call := splitModule(module)
			address := joinAddress(parent, "module."+call.Name)
			p.modules[address] = append(p.modules[address], module)
			module = parent
		}
	}
	p.locations.learnFromState(file.PriorState.Values.Root, &p.config)
	p.locations.learnFromProviders(file)
	p.locations.learnFromOthers(others)
	return p
}

// looseString is a string where other JSON may also stand, and is then skipped.
type looseString string

func (s *looseString) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, (*string)(s))
}

// present records that a field exists, whatever its value.
type present bool

func (p *present) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*p = true
	return decoder.SkipValue()
}
