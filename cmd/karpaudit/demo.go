package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/report/render"
)

func newDemo() *cobra.Command {
	var (
		out, save  output
		formatName string
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Scan a built-in account; needs no AWS",
		Long: `Run the real rules on a made-up account with one healthy cluster and three
broken ones. Unlike scan, it exits 0 in spite of its findings.`,
		Example: `  karpaudit demo
  karpaudit demo --save demo.json
  karpaudit explain cannot-terminate --snapshot demo.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			snapshot := audit.Demo()
			if save != "" {
				return save.write(cmd, func(w io.Writer, _ render.Options) error { _, err := w.Write(snapshot.Text); return err })
			}
			format, err := render.ParseFormat(formatName)
			if err := cmp.Or(err, out.check()); err != nil {
				return err
			}
			result, err := audit.Scan(cmd.Context(), audit.Options{Snapshot: snapshot})
			if err != nil {
				return err
			}
			return out.write(cmd, func(w io.Writer, opts render.Options) error { return render.Write(w, result, format, opts) })
		},
	}
	formatFlag(cmd, &formatName, namesOf(render.Formats())...)
	out.register(cmd)
	cmd.Flags().StringVar((*string)(&save), "save", "", "save the account to this `file`, to try other commands with --snapshot")
	return cmd
}
