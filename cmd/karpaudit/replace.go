package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/render"
)

// runReplace is fix --replace.
func runReplace(cmd *cobra.Command, options audit.Options, format audit.FixFormat, out output) error {
	var replacements audit.Replacements
	result, err := withProgress(cmd, options, func(o audit.Options) (result *report.Report, err error) {
		replacements, result, err = audit.Replace(cmd.Context(), o)
		return result, err
	})
	if err != nil {
		return err
	}
	// An empty policy, once applied, would take every right away.
	fixes := replacements.Fixes()
	if len(fixes) > 0 {
		if err := out.write(cmd, func(w io.Writer, _ render.Options) error { return fixes.Write(w, format) }); err != nil {
			return err
		}
	}

	stderr := cmd.ErrOrStderr()
	for _, r := range replacements {
		if r.Err != nil {
			printMessage(stderr, "no policy is offered for %s: %v", r.Role, r.Err)
			continue
		}
		printMessage(stderr, "this policy is for %s", r.Role)
		for _, change := range r.Changes {
			printMessage(stderr, "%s", change)
		}
		if len(r.Replaces) > 0 {
			printMessage(stderr, "attach it first, then detach %s", text.List(r.Replaces, "and"))
		}
	}
	left := lists.Filter(result.Findings, func(f report.Finding) bool { return f.Status == report.Fail && !replacements.Repairs(f) })
	for _, note := range notesOn(left, func(f report.Finding) string { return f.Message }) {
		printMessage(stderr, "not covered: %s", note)
	}
	if len(replacements) == 0 {
		printMessage(stderr, "no controller was found")
	}
	if err := printGaps(cmd, result.Gaps); err != nil || replacements.AllProven() {
		return err
	}
	return exitCode(report.ExitIncomplete)
}
