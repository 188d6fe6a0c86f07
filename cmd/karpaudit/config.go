package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

const (
	configFlag    = "config"
	maxConfigSize = 1 << 20
)

// settings are flags' values by the flags' names. Nodes keep each value as it was
// written: decoding would turn version 1.10 into 1.1, and drop an account's leading zero.
type settings map[string]yaml.Node

// applyConfig sets the flags that the command line leaves unset from the --config file.
// A key at the top is for every command that has the flag, and one under a command's
// name is for that command alone.
func applyConfig(cmd *cobra.Command) error {
	flag := cmd.Flags().Lookup(configFlag)
	if flag == nil || !flag.Changed {
		return nil
	}
	file, err := audit.ReadFile(flag.Value.String(), maxConfigSize)
	if err != nil {
		return err
	}
	values, err := settingsFor(cmd, file.Text)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	for _, name := range lists.Keys(values) {
		if flag := cmd.Flags().Lookup(name); flag != nil && !flag.Changed {
			if err := setFlag(cmd.Flags(), flag, new(values[name])); err != nil {
				return fmt.Errorf("%s:%d: %s: %w", file.Name, values[name].Line, name, err)
			}
		}
	}
	return nil
}

// settingsFor checks the names in all of the file, and returns the command's part.
func settingsFor(cmd *cobra.Command, config []byte) (settings, error) {
	shared, own := settings{}, settings{}
	if err := yaml.Unmarshal(config, &shared); err != nil {
		return nil, fmt.Errorf("write it as YAML, with flags' names as keys (%w)", err)
	}
	var allNames []string
	for _, command := range cmd.Root().Commands() {
		if command.Flags().Lookup(configFlag) == nil {
			continue
		}
		names, section := configurableFlags(command), settings{}
		allNames = append(allNames, names...)
		if node, ok := shared[command.Name()]; ok {
			delete(shared, command.Name())
			if err := cmp.Or(node.Decode(&section), section.checkNames(names)); err != nil {
				return nil, fmt.Errorf("under %s: %w", command.Name(), err)
			}
		}
		if command == cmd {
			own = section
		}
	}
	if err := shared.checkNames(allNames); err != nil {
		return nil, err
	}
	values := settings{}
	maps.Copy(values, shared)
	maps.Copy(values, own)
	return values, nil
}

func configurableFlags(cmd *cobra.Command) (names []string) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != configFlag && flag.Name != "help" {
			names = append(names, flag.Name)
		}
	})
	return names
}

func (s settings) checkNames(known []string) error {
	for _, name := range lists.Keys(s) {
		if !slices.Contains(known, name) {
			return errors.New(text.JoinNonEmpty("; ", fmt.Sprintf("there is no setting %q", name), text.DidYouMean(name, known)))
		}
	}
	return nil
}

// setFlag gives a flag a value, or each of a list of them, as the command line would.
func setFlag(flags *pflag.FlagSet, flag *pflag.Flag, value *yaml.Node) error {
	value = cmp.Or(value.Alias, value)
	items := []*yaml.Node{value}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable && value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	if len(items) == 0 {
		return errors.New("it is empty")
	}
	for _, item := range items {
		switch item = cmp.Or(item.Alias, item); {
		case item.Kind != yaml.ScalarNode:
			return errors.New("write its value as on the command line; only a repeatable flag takes a list")
		case item.Value == "" || item.ShortTag() == "!!null":
			return errors.New("it is empty")
		}
		if err := flags.Set(flag.Name, item.Value); err != nil {
			return err
		}
	}
	return nil
}
