package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/report"
	"github.com/karpaudit/karpaudit/report/render"
)

type scanCommand struct {
	flags             auditFlags
	output            output
	format, failOn    string
	waivers, baseline path
}

func newScan() *cobra.Command {
	var s scanCommand
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Audit an account, an organization or a snapshot",
		Long: `Audit an account, an organization or a snapshot.

Exit codes:
  0  complete, and nothing fails at or above --fail-on
  1  something fails at or above it
  2  bad usage, a bad input file or no working credentials
  3  nothing fails, but something is unknown or no Karpenter was found`,
		Example: `  karpaudit scan --profile prod
  karpaudit scan --karpenter-version 1.14
  karpaudit scan --plan plan.json --format markdown
  karpaudit scan --org --format json --output report.json`,
		Args: noArguments,
		RunE: s.run,
	}
	s.flags.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&s.flags.Confirm, "confirm", false, "check the verdicts against AWS's policy simulator")
	flags.Var(&s.waivers, "waivers", "YAML `file` of findings to accept")
	flags.Var(&s.baseline, "baseline", "fail only on what is new since this JSON `report`")
	flags.StringVar(&s.failOn, "fail-on", string(report.Medium), "least `severity` that fails: low, medium, high or critical")
	completeFlag(cmd, "fail-on", namesOf(report.Severities()))
	formatFlag(cmd, &s.format, namesOf(render.Formats())...)
	s.output.register(cmd)
	return cmd
}

func (s *scanCommand) run(cmd *cobra.Command, _ []string) error {
	format, formatErr := render.ParseFormat(s.format)
	failOn, failOnErr := report.ParseSeverity(s.failOn)
	options, optionsErr := s.flags.options()
	waivers, waiversErr := parse(&s.waivers, audit.MaxWaiversSize, report.ParseWaivers)
	baseline, baselineErr := parse(&s.baseline, audit.MaxReportSize, report.Read)
	inputs := append(s.flags.inputFiles(options), string(s.waivers), string(s.baseline))
	if err := cmp.Or(formatErr, failOnErr, optionsErr, waiversErr, baselineErr, s.output.check(inputs...)); err != nil {
		return err
	}
	if err := s.checkWaivers(cmd, waivers, options); err != nil {
		return err
	}

	result, err := withProgress(cmd, options, func(o audit.Options) (*report.Report, error) { return audit.Scan(cmd.Context(), o) })
	if err != nil {
		return err
	}
	if err := result.Waive(waivers, time.Now()); err != nil {
		return err
	}
	if baseline != nil {
		result.CompareBaseline(baseline)
	}
	if err := s.output.write(cmd, func(w io.Writer, opts render.Options) error {
		opts.FailOn = failOn
		return render.Write(w, result, format, opts)
	}); err != nil {
		return err
	}
	code := result.ExitCode(failOn)
	// Otherwise a failed CI step would have nothing in its log.
	if code != 0 && !s.output.isStdout() {
		sentence, _ := render.Conclusion(result, failOn)
		printMessage(cmd.ErrOrStderr(), "%s The report is in %s", sentence, s.output)
	}
	return exitCode(code)
}

// checkWaivers finds a misspelt rule before the scan rather than after it.
func (s *scanCommand) checkWaivers(cmd *cobra.Command, waivers report.Waivers, options audit.Options) error {
	if len(waivers) == 0 {
		return nil
	}
	rules, err := audit.Rules(cmd.Context(), options.Rules)
	if err != nil {
		return err
	}
	if err := waivers.Check(ruleIDs(rules)); err != nil {
		return fmt.Errorf("%s: %w", s.waivers, err)
	}
	return nil
}
