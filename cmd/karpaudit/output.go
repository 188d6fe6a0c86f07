package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report/render"
)

// ownerOnly is the mode of every file written: each one maps an account's weaknesses.
const ownerOnly = 0o600

// output is the --output flag: a file, or standard output.
type output string

func (o output) isStdout() bool { return o == "" || o == "-" }

func (o *output) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP((*string)(o), "output", "o", "", "write to this `file`, not standard output")
}

// check fails now, before a long scan, if the file could not be written after it,
// or is one of the inputs.
func (o output) check(inputs ...string) error {
	if o.isStdout() {
		return nil
	}
	for _, input := range inputs {
		if sameFile(string(o), input) {
			return fmt.Errorf("--output %s would overwrite the input %s; write to another file", o, input)
		}
	}
	file, err := atomicwriter.New(string(o), ownerOnly)
	if err != nil {
		return fmt.Errorf("--output %s: %w", o, err)
	}
	return file.Close()
}

// sameFile reports whether two paths lead to one existing file, through any link.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// write replaces the file only once all of it has been rendered.
func (o output) write(cmd *cobra.Command, produce func(io.Writer, render.Options) error) error {
	if o.isStdout() {
		width, isTerminal := terminalWidth(cmd.OutOrStdout())
		return produce(cmd.OutOrStdout(), render.Options{Width: width, Color: isTerminal && os.Getenv("NO_COLOR") == ""})
	}
	var content bytes.Buffer
	if err := produce(&content, render.Options{}); err != nil {
		return err
	}
	return atomicwriter.WriteFile(string(o), content.Bytes(), ownerOnly)
}

func terminalWidth(w io.Writer) (width int, isTerminal bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}

// withProgress runs an audit that says what it is reading, if a person is watching.
func withProgress[T any](cmd *cobra.Command, o audit.Options, do func(audit.Options) (T, error)) (T, error) {
	const eraseLine = "\r\x1b[K"
	stderr := cmd.ErrOrStderr()
	if width, isTerminal := terminalWidth(stderr); isTerminal && width > 1 && o.Log == nil {
		o.Progress = func(step string) { fmt.Fprintf(stderr, "%s%.*s", eraseLine, width-1, text.OneLine(step)) }
		defer fmt.Fprint(stderr, eraseLine)
	}
	return do(o)
}
