package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/render"
)

func newFix() *cobra.Command {
	var (
		flags      auditFlags
		out        output
		formatName string
		replace    bool
	)
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Print the statements to add to each role, or a whole policy",
		Long: `Print the narrowest statements that lift each denial. Each was checked against
the account first: it clears its finding and grants nothing on other resources.
Findings that no added statement can repair are listed on standard error. AWS is
never changed.

With --replace, print one least-privilege policy to use in place of all of the
controller's. Standard error lists what it drops.`,
		Example: `  karpaudit fix --profile prod --output fix.json
  karpaudit scan --profile prod --add-policy KarpenterController-prod=fix.json
  karpaudit fix --karpenter-version 1.14 --format terraform
  karpaudit fix --replace --profile prod --output whole.json
  karpaudit scan --profile prod --policy KarpenterController-prod=whole.json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, formatErr := audit.ParseFixFormat(formatName)
			options, optionsErr := flags.options()
			if err := cmp.Or(formatErr, optionsErr, out.check(flags.inputFiles(options)...)); err != nil {
				return err
			}
			if replace {
				return runReplace(cmd, options, format, out)
			}
			result, err := withProgress(cmd, options, func(o audit.Options) (*report.Report, error) { return audit.Scan(cmd.Context(), o) })
			if err != nil {
				return err
			}
			fixes := audit.FixesOf(result)
			if err := out.write(cmd, func(w io.Writer, _ render.Options) error { return fixes.Write(w, format) }); err != nil {
				return err
			}
			return printFixNotes(cmd, result, fixes)
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&replace, "replace", false, "print a whole policy to use in place of the controller's")
	formatFlag(cmd, &formatName, namesOf(audit.FixFormats())...)
	out.register(cmd)
	return cmd
}

// printFixNotes says whom the statements are for, and what they leave unrepaired.
func printFixNotes(cmd *cobra.Command, result *report.Report, fixes audit.Fixes) error {
	stderr := cmd.ErrOrStderr()
	withInstaller := lists.Filter(result.Findings, func(f report.Finding) bool { return f.Fix.Installer != "" })
	for _, note := range notesOn(withInstaller, func(f report.Finding) string { return f.Fix.Installer }) {
		printMessage(stderr, "%s", note)
	}
	for _, fix := range fixes {
		printMessage(stderr, "these statements are for %s", fix.Role)
	}
	left := lists.Filter(result.Findings, func(f report.Finding) bool { return f.Status == report.Fail && len(f.Fix.Statements) == 0 })
	for _, note := range notesOn(left, func(f report.Finding) string { return f.Fix.Summary }) {
		printMessage(stderr, "not covered: %s", note)
	}
	if result.Summary.Unknown > 0 {
		printMessage(stderr, "not covered: %s; karpaudit scan says why", text.Plural(result.Summary.Unknown, "unknown finding"))
	}
	if len(result.Gaps) == 0 && !result.FoundKarpenter() {
		printMessage(stderr, "no Karpenter was found")
		return exitCode(report.ExitIncomplete)
	}
	if len(fixes) == 0 {
		printMessage(stderr, "there is no statement to add")
	}
	return printGaps(cmd, result.Gaps)
}

// notesOn gives each text once for a cluster, after the rules that it is about, in the
// findings' order. One outdated policy often causes many findings with the same advice.
func notesOn(findings []report.Finding, textOf func(report.Finding) string) []string {
	type note struct{ cluster, text string }
	var notes []note
	rules := map[note][]string{}
	for _, f := range findings {
		n := note{f.Cluster, textOf(f)}
		if rules[n] == nil {
			notes = append(notes, n)
		}
		rules[n] = append(rules[n], f.Rule)
	}
	return lists.Map(notes, func(n note) string {
		return fmt.Sprintf("%s in %s: %s", text.List(lists.Set(rules[n]), "and"), n.cluster, n.text)
	})
}
