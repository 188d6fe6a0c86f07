package tfplan

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// configuration is the plan's outline of the source code. It says what each
// expression refers to, but not what it does with it, and it omits locals and
// dynamic blocks.
type configuration struct {
	Providers map[string]struct {
		Expressions map[string]expression `json:"expressions"`
	} `json:"provider_config"`
	Root moduleConfig `json:"root_module"`
}

type moduleConfig struct {
	Resources resourceConfigs       `json:"resources"`
	Calls     map[string]moduleCall `json:"module_calls"`
	Outputs   map[string]struct {
		Expression expression `json:"expression"`
	} `json:"outputs"`
}

type moduleCall struct {
	Source      string                `json:"source"`
	Expressions map[string]expression `json:"expressions"`
	ForEach     expression            `json:"for_each_expression"`
	Module      moduleConfig          `json:"module"`
}

type resourceConfig struct {
	Provider    string
	Expressions map[string]expression
	ForEach     expression
}

// resourceConfigs holds a module's resource blocks by address. Only the types
// in keptAttributes have their expressions.
type resourceConfigs map[string]resourceConfig

func (c *resourceConfigs) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var blocks []struct {
		Address     string         `json:"address"`
		Type        string         `json:"type"`
		Provider    string         `json:"provider_config_key"`
		Expressions jsontext.Value `json:"expressions"`
		ForEach     expression     `json:"for_each_expression"`
	}
	if err := json.UnmarshalDecode(decoder, &blocks); err != nil {
		return err
	}
	*c = make(resourceConfigs, len(blocks))
	for _, block := range blocks {
		config := resourceConfig{Provider: block.Provider, ForEach: block.ForEach}
		if block.Expressions != nil && (keptAttributes[block.Type] != nil || keptAttributes["data."+block.Type] != nil) {
			if err := json.Unmarshal(block.Expressions, &config.Expressions); err != nil {
				return err
			}
		}
		(*c)[block.Address] = config
	}
	return nil
}

// expression is the argument of a block, or the blocks nested under one name.
type expression struct {
	references []string
	constant   string
	blocks     []map[string]expression
}

func (e *expression) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	switch decoder.PeekKind() {
	case '[':
		return json.UnmarshalDecode(decoder, &e.blocks)
	case '{':
		var argument struct {
			References []string    `json:"references"`
			Constant   looseString `json:"constant_value"`
		}
		err := json.UnmarshalDecode(decoder, &argument)
		e.references, e.constant = argument.References, string(argument.Constant)
		return err
	default:
		return decoder.SkipValue()
	}
}

// across joins the references of one argument in all of e's blocks. A plan
// orders a set of blocks differently from the source, so they cannot be paired.
func (e expression) across(argument string) expression {
	var all expression
	for _, block := range e.blocks {
		all.references = append(all.references, block[argument].references...)
	}
	return all
}

// module returns the configuration of a module instance.
func (c *configuration) module(address string) moduleConfig {
	module, steps := c.Root, SplitSteps(address)
	for i := 1; i < len(steps); i += 2 {
		module = module.Calls[steps[i].Name].Module
	}
	return module
}

func (c *configuration) resource(module, block string) resourceConfig {
	return c.module(module).Resources[block]
}
