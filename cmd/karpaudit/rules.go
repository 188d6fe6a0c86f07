package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

func newRules() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List, show and test rules, built-in or your own",
		Example: `  karpaudit rules list
  karpaudit rules show cannot-terminate
  karpaudit rules list --rules ./policy
  karpaudit rules test ./policy
  karpaudit rules export ./kit`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		withRules(&cobra.Command{Use: "list", Short: "List the rules", Args: cobra.NoArgs}, listRules),
		withRules(&cobra.Command{Use: "show RULE", Short: "Say what a rule checks, and why", Args: oneArgument("a rule")}, showRule),
		&cobra.Command{
			Use:   "test [DIR]",
			Short: "Run the Rego tests in a folder, or the built-in ones",
			Args:  cobra.MaximumNArgs(1),
			RunE:  testRules,
		},
		&cobra.Command{
			Use:   "export DIR",
			Short: "Write the libraries, input schema and capabilities, for OPA and Regal",
			Args:  oneArgument("a folder"),
			RunE:  func(_ *cobra.Command, args []string) error { return audit.ExportRules(args[0]) },
		},
	)
	return cmd
}

// withRules gives a command the --rules flag, and runs it on the loaded rules.
func withRules(cmd *cobra.Command, run func(*cobra.Command, []string, []*audit.Rule) error) *cobra.Command {
	var custom path
	cmd.Flags().Var(&custom, "rules", "also load the Rego rules in this `folder`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		folder, err := custom.folder()
		if err != nil {
			return err
		}
		rules, err := audit.Rules(cmd.Context(), folder)
		if err != nil {
			return err
		}
		return run(cmd, args, rules)
	}
	return cmd
}

func listRules(cmd *cobra.Command, _ []string, rules []*audit.Rule) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, rule := range rules {
		fmt.Fprintf(table, "%s\t%s\t%s\n", text.OneLine(rule.ID), rule.Severity, text.OneLine(rule.Title))
	}
	return table.Flush()
}

func showRule(cmd *cobra.Command, args []string, rules []*audit.Rule) error {
	at := slices.Index(ruleIDs(rules), args[0])
	if at < 0 {
		return fmt.Errorf("there is no rule %q; karpaudit rules list names them all", args[0])
	}
	rule := rules[at]
	paragraphs := []string{fmt.Sprintf("%s (%s): %s", rule.ID, rule.Severity, rule.Title), rule.Description}
	if rule.Remedy != "" {
		paragraphs = append(paragraphs, "Fix: "+rule.Remedy)
	}
	if len(rule.Controls) > 0 {
		paragraphs = append(paragraphs, "Controls: "+rule.ControlList())
	}
	for _, paragraph := range paragraphs {
		if paragraph != "" {
			fmt.Fprintf(cmd.OutOrStdout(), "%s\n\n", strings.Join(text.Wrap(text.OneLine(paragraph), 80), "\n"))
		}
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), "Source:", text.OneLine(rule.Source))
	return err
}

func testRules(cmd *cobra.Command, args []string) error {
	var custom path
	for _, name := range args {
		if err := custom.Set(name); err != nil {
			return fmt.Errorf("the folder's name: %w", err)
		}
	}
	folder, err := custom.folder()
	if err != nil {
		return err
	}
	results, err := audit.TestRules(cmd.Context(), folder)
	if err != nil {
		return err
	}
	if len(results) == 0 {
		return errors.New("the folder holds no test: name a file *_test.rego and its rules test_*")
	}
	failed := 0
	for _, result := range results {
		if result.Failure != "" {
			failed++
			fmt.Fprintln(cmd.OutOrStdout(), "FAIL", result.Name)
			for line := range strings.Lines(result.Failure) {
				fmt.Fprintln(cmd.OutOrStdout(), " ", text.OneLine(line))
			}
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed\n", len(results)-failed, failed)
	if failed > 0 {
		return exitCode(report.ExitFailed)
	}
	return nil
}

func ruleIDs(rules []*audit.Rule) []string {
	return lists.Map(rules, func(rule *audit.Rule) string { return rule.ID })
}
