package tfplan

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Location is an account and a region. Either is empty if it is not known.
type Location struct{ Account, Region string }

func (p Location) or(other Location) Location {
	return Location{cmp.Or(p.Account, other.Account), cmp.Or(p.Region, other.Region)}
}

var (
	arnPattern     = regexp.MustCompile(`^arn:[^:]*:[^:]*:([^:]*):(\d{12}):`)
	queuePattern   = regexp.MustCompile(`^https://sqs\.([a-z0-9-]+)\.[^/]+/(\d{12})/`)
	accountPattern = regexp.MustCompile(`^\d{12}$`)
)

// Locate returns the location that an ARN or a queue's URL names.
func Locate(id string) Location {
	for _, pattern := range []*regexp.Regexp{arnPattern, queuePattern} {
		if match := pattern.FindStringSubmatch(id); match != nil {
			return Location{Region: match[1], Account: match[2]}
		}
	}
	return Location{}
}

// locationIn reads a resource's location from attributes that cannot point elsewhere.
func locationIn(attributes Value) Location {
	p := Location{Region: attributes.TextOf("region")}
	for _, name := range []string{"access_entry_arn", "association_arn", "queue_url", "policy_arn", "role_arn"} {
		p = p.or(Locate(attributes.TextOf(name)))
	}
	return p
}

// locationIndex works out where resources are. A plan does not say: an attachment
// holds only a role's name, and provider aliases may reach several accounts.
// So a resource is taken to be where others of its provider or module are.
type locationIndex struct {
	byProvider, byModule map[string]Location
	accounts             map[string]bool
	// split holds the modules whose resources are in several accounts.
	split map[string]bool
}

func newLocationIndex() locationIndex {
	return locationIndex{byProvider: map[string]Location{}, byModule: map[string]Location{}, accounts: map[string]bool{}, split: map[string]bool{}}
}

// Accounts returns the IDs of the AWS accounts that the plan names.
func (p *Plan) Accounts() []string { return lists.Keys(p.locations.accounts) }

// LocationOf returns the account and region of r, as far as the plan shows them.
func (p *Plan) LocationOf(r *Resource) Location { return r.location.or(p.locations.ofNeighbours(r)) }

func (index *locationIndex) learn(r *Resource) {
	index.byProvider[r.config.Provider] = index.byProvider[r.config.Provider].or(r.location)
	index.byModule[r.Module] = index.byModule[r.Module].or(r.location)
	if account := r.location.Account; account != "" {
		index.accounts[account] = true
		if account != index.byModule[r.Module].Account {
			index.split[r.Module] = true
		}
	}
}

// learnFromOthers takes the ARNs of other types only where nothing better is
// known: some, such as an accepted share's, name the account that shared it.
func (index *locationIndex) learnFromOthers(others []*Resource) {
	for _, r := range others {
		r.location = index.ofNeighbours(r).or(r.location)
		index.learn(r)
	}
}

// ofNeighbours returns where r's neighbours are. A resource that is gone from the
// configuration has no provider, which leaves its module.
func (index *locationIndex) ofNeighbours(r *Resource) Location {
	switch {
	case r.config.Provider != "":
		return index.byProvider[r.config.Provider]
	case index.split[r.Module]:
		return Location{}
	default:
		return index.byModule[r.Module]
	}
}

// stateModule is a module in the prior state, which alone holds the data
// sources that were read while planning.
type stateModule struct {
	Address   string `json:"address"`
	Resources []struct {
		Type   string `json:"type"`
		Name   string `json:"name"`
		Values struct {
			ID        looseString `json:"id"`
			AccountID looseString `json:"account_id"`
		} `json:"values"`
	} `json:"resources"`
	Children []stateModule `json:"child_modules"`
}

func (index *locationIndex) learnFromState(module stateModule, config *configuration) {
	for _, r := range module.Resources {
		var p Location
		switch {
		case r.Type == "aws_caller_identity" && accountPattern.MatchString(string(r.Values.AccountID)):
			p.Account = string(r.Values.AccountID)
		case r.Type == "aws_region":
			p.Region = string(r.Values.ID)
		default:
			continue
		}
		index.learn(&Resource{Module: module.Address, location: p, config: config.resource(module.Address, "data."+r.Type+"."+r.Name)})
	}
	for _, child := range module.Children {
		index.learnFromState(child, config)
	}
}

// learnFromProviders reads provider blocks, which outrank what was inferred.
func (index *locationIndex) learnFromProviders(file *planFile) {
	text := func(e expression) string {
		if len(e.references) == 1 {
			if name, ok := strings.CutPrefix(e.references[0], "var."); ok {
				return string(file.Variables[name].Value)
			}
		}
		return e.constant
	}
	for key, provider := range file.Configuration.Providers {
		if key != "aws" && !strings.HasPrefix(key, "aws.") {
			continue
		}
		p := Location{Region: text(provider.Expressions["region"])}
		// With a chain of roles, the last one is where the provider acts.
		if roles := provider.Expressions["assume_role"].blocks; len(roles) > 0 {
			p.Account = Locate(text(roles[len(roles)-1]["role_arn"])).Account
		}
		index.learn(&Resource{location: p, config: resourceConfig{Provider: key}})
		index.byProvider[key] = p.or(index.byProvider[key])
	}
}
