package main

import (
	"cmp"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/render"
)

func newCollect() *cobra.Command {
	var (
		flags auditFlags
		out   output
	)
	cmd := &cobra.Command{
		Use:   "collect --output FILE",
		Short: "Save a snapshot to judge later, with no network",
		Long: `Save what a scan reads from AWS. The file holds policies and tags, never
credentials, and only its owner can read it. The exit code is 3 if a read failed.`,
		Example: `  karpaudit collect --profile prod --output prod.json
  karpaudit scan --snapshot prod.json
  karpaudit collect --snapshot prod.json --redact --output bug-report.json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if out == "" {
				return errors.New("collect needs --output FILE, or --output - for standard output")
			}
			options, err := flags.options()
			if err := cmp.Or(err, out.check(flags.inputFiles(options)...)); err != nil {
				return err
			}
			var gaps []report.Gap
			err = out.write(cmd, func(w io.Writer, _ render.Options) (err error) {
				gaps, err = withProgress(cmd, options, func(o audit.Options) ([]report.Gap, error) { return audit.Collect(cmd.Context(), o, w) })
				return err
			})
			return cmp.Or(err, printGaps(cmd, gaps))
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.Redact, "redact", false, "replace account IDs, names, resource IDs and tags, for a snapshot to share")
	out.register(cmd)
	return cmd
}

// printGaps is for commands that print no report to list the gaps in.
func printGaps(cmd *cobra.Command, gaps []report.Gap) error {
	if len(gaps) == 0 {
		return nil
	}
	for _, gap := range gaps {
		printMessage(cmd.ErrOrStderr(), "incomplete: %s: %s", text.JoinNonEmpty(" ", gap.Account, gap.Region, gap.Cluster, gap.Operation), gap.Error)
	}
	return exitCode(report.ExitIncomplete)
}
