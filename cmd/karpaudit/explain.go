package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/render"
)

func newExplain() *cobra.Command {
	var (
		flags  auditFlags
		out    output
		format string
	)
	cmd := &cobra.Command{
		Use:   "explain NODE|FINDING",
		Short: "Show IAM's decision, statement by statement",
		Long: `Show how IAM decides whether Karpenter may terminate a node, or the request
behind a finding. Give a node by instance ID, node name or provider ID, and a
finding by its ID, or by its rule if that has only one.`,
		Example: `  karpaudit explain i-0123456789abcdef0 --profile prod
  karpaudit explain ip-10-0-1-17.ec2.internal --snapshot prod.json
  karpaudit explain cannot-launch --cluster prod`,
		Args: oneArgument("a node or a finding"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("unknown format %q: use text or json", format)
			}
			options, err := flags.options()
			if err := cmp.Or(err, out.check(flags.inputFiles(options)...)); err != nil {
				return err
			}
			explanation, err := withProgress(cmd, options, func(o audit.Options) (*report.Explanation, error) {
				return audit.Explain(cmd.Context(), o, args[0])
			})
			if err != nil {
				return err
			}
			if format == "json" {
				return out.write(cmd, func(w io.Writer, _ render.Options) error { return text.WriteJSON(w, explanation) })
			}
			return out.write(cmd, func(w io.Writer, opts render.Options) error { return render.WriteExplanation(w, explanation, opts) })
		},
	}
	flags.register(cmd)
	formatFlag(cmd, &format, "text", "json")
	out.register(cmd)
	return cmd
}
