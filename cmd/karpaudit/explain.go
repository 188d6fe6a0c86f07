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
		Use:   "explain NODE|ACTION|FINDING|-",
		Short: "Show IAM's decision, statement by statement",
		Long: `Show how IAM decides one of Karpenter's requests.

  NODE     its termination; give an instance ID or ARN, a node's or NodeClaim's
           name, or a provider ID
  ACTION   the controller's use of it, such as ec2:CreateFleet
  FINDING  the request behind it; give its ID, or its rule if that has only one
  -        each call that AWS refused in the controller's log, on standard input`,
		Example: `  karpaudit explain i-0123456789abcdef0 --profile prod
  karpaudit explain iam:PassRole --cluster prod
  karpaudit explain cannot-launch --snapshot prod.json
  kubectl logs -n kube-system deployment/karpenter --all-pods | karpaudit explain -`,
		Args: oneArgument("a node, an action, a finding or -"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("unknown format %q: use text or json", format)
			}
			options, err := flags.options()
			if err := cmp.Or(err, out.check(flags.inputFiles(options)...)); err != nil {
				return err
			}
			if args[0] == "-" {
				return explainLog(cmd, options, &flags.stdin, out, format)
			}
			explanation, err := withProgress(cmd, options, func(o audit.Options) (*report.Explanation, error) {
				return audit.Explain(cmd.Context(), o, args[0])
			})
			if err != nil {
				return err
			}
			return out.write(cmd, func(w io.Writer, opts render.Options) error {
				if format == "json" {
					return text.WriteJSON(w, explanation)
				}
				return render.WriteExplanation(w, explanation, opts)
			})
		},
	}
	flags.register(cmd)
	formatFlag(cmd, &format, "text", "json")
	out.register(cmd)
	return cmd
}

func explainLog(cmd *cobra.Command, options audit.Options, stdin *standardInput, out output, format string) error {
	log, err := stdin.read("explain -", audit.MaxLogSize)
	if err != nil {
		return err
	}
	explanations, err := withProgress(cmd, options, func(o audit.Options) ([]*report.Explanation, error) {
		return audit.ExplainLog(cmd.Context(), o, log.Text)
	})
	if err != nil {
		return err
	}
	return out.write(cmd, func(w io.Writer, opts render.Options) error {
		if format == "json" {
			return text.WriteJSON(w, explanations)
		}
		for i, explanation := range explanations {
			if i > 0 {
				fmt.Fprint(w, "\n\n")
			}
			if err := render.WriteExplanation(w, explanation, opts); err != nil {
				return err
			}
		}
		return nil
	})
}
