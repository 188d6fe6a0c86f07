// Command karpaudit says whether Karpenter has the IAM permissions that it needs, and no more.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/heap"
	"github.com/karpaudit/karpaudit/internal/text"
)

const exitUsage = 2

// exitCode ends a command that has already printed its result.
type exitCode int //nolint:errname // it is an outcome, not a fault

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	heap.Tune()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first Ctrl-C asks for the report so far. A second ends the program.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		return cmp.Or(refuseRepeatedFlags(cmd, args), applyConfig(cmd), refuseConflictingFlags(cmd), inferFormat(cmd))
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	printMessage(stderr, "%v", err)
	return exitUsage
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "karpaudit",
		Short: "Check that Karpenter has the IAM permissions that it needs, and no more",
		Long: `karpaudit reads an AWS account, replays the requests that Karpenter would send
for the nodes that are running, and reports those that IAM would deny, and those
that it should deny but would not. It never changes anything.`,
		Example: `  karpaudit demo
  karpaudit scan --profile prod`,
		Version:       audit.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	// pflag writes [=true|false] after every switch, which reads as if it took a value.
	cobra.AddTemplateFunc("plainSwitches", func(usage string) string { return strings.ReplaceAll(usage, "[=true|false]", "             ") })
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages |", "FlagUsages | plainSwitches |"))
	root.AddCommand(newScan(), newCollect(), newExplain(), newFix(), newRules(), newPermissions(), newDemo())
	return root
}

// printMessage writes one line for the person at the terminal, never part of a report.
func printMessage(stderr io.Writer, format string, args ...any) {
	fmt.Fprintln(stderr, "karpaudit:", text.OneLine(fmt.Sprintf(format, args...)))
}
