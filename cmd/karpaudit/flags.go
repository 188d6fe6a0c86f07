package main

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/karpaudit/karpaudit/audit"
	"github.com/karpaudit/karpaudit/internal/keyvalue"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// auditFlags say what to read and how to judge it. Four commands share them.
type auditFlags struct {
	audit.Options
	controllerRoles, versions, context []string
	policies, addedPolicies, manifests []string
	snapshot, plan, rules              path
	stdin                              standardInput
	config                             path
	debug                              bool
	stderr                             func() io.Writer
}

func (f *auditFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.stdin.open, f.stderr = cmd.InOrStdin, cmd.ErrOrStderr
	flags.StringVar(&f.Profile, "profile", "", "AWS `profile` to use (default: the SDK's own choice)")
	flags.StringSliceVar(&f.Regions, "region", nil, "only this `region`; repeatable (default: all enabled)")
	flags.StringSliceVar(&f.Clusters, "cluster", nil, "only this `cluster`; repeatable")
	flags.StringArrayVar(&f.controllerRoles, "controller-role", nil, "the controller's role, as `CLUSTER=ROLE`; repeatable")
	flags.StringArrayVar(&f.versions, "karpenter-version", nil, "the running or next version, as `[CLUSTER=]VERSION`; repeatable")
	flags.StringArrayVar(&f.context, "context", nil, "a condition key that AWS cannot show, as `KEY=VALUE`, or KEY= if absent; repeatable")
	flags.BoolVar(&f.SkipSCPs, "skip-scps", false, "judge as if no service control policy applied")
	flags.StringArrayVar(&f.KubeContexts, "kube-context", nil, "read this kubeconfig `context`; repeatable (default: each EKS cluster with an access entry)")
	flags.BoolVar(&f.SkipKubernetes, "skip-kubernetes", false, "read no Kubernetes API")
	flags.Var(&f.snapshot, "snapshot", "judge this `file` from karpaudit collect, not AWS")
	flags.StringArrayVar(&f.policies, "policy", nil, "judge as if the file were the role's only policy, as `ROLE=FILE`; repeatable")
	flags.StringArrayVar(&f.addedPolicies, "add-policy", nil, "judge as if the role also had the policy in the file, as `ROLE=FILE`; repeatable")
	flags.Var(&f.plan, "plan", "judge the account after this `file` from terraform show -json, or - for standard input")
	flags.StringArrayVar(&f.manifests, "manifests", nil, "judge as if the Kubernetes objects at this `path` (a file, a folder or -) were applied; repeatable")
	flags.BoolVar(&f.Org, "org", false, "scan every active account of the organization")
	flags.StringSliceVar(&f.Accounts, "account", nil, "scan this account `ID`; repeatable")
	flags.StringVar(&f.AssumeRole, "assume-role", audit.DefaultRole, "`name` of the role to assume in other accounts")
	flags.StringVar(&f.ExternalID, "external-id", "", "external `ID` that the assumed role asks for")
	flags.Var(&f.rules, "rules", "also run the Rego rules in this `folder`")
	flags.DurationVar(&f.Timeout, "timeout", 0, "stop after this long, such as 90s, and report what was read and judged by then")
	flags.Var(&f.config, configFlag, "take the flags that are not given from this YAML `file`")
	flags.BoolVar(&f.debug, "debug", false, "log each call, and why each role was chosen, to standard error")
	cmd.PreRunE = refuseEmptyFlags
}

// refuseEmptyFlags keeps an unset shell variable, as in --profile "$NAME", from
// turning a gate into a different scan that may pass.
func refuseEmptyFlags(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"profile", "region", "cluster", "account", "kube-context", "output"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[]") == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// conflictingFlags lists the flags that cannot be used together, and why.
var conflictingFlags = []struct{ first, second, reason string }{
	{"plan", "baseline", "a plan is compared with the live account"},
	{"manifests", "baseline", "manifests are compared with the live account"},
	{"org", "account", "each says which accounts to scan"},
	{"org", "kubernetes", "each prints another document"},
	{"save", "output", "--save writes a snapshot in place of the report"},
}

// refuseConflictingFlags runs after the config file is applied, which may set one of a pair.
func refuseConflictingFlags(cmd *cobra.Command) error {
	for _, pair := range conflictingFlags {
		if cmd.Flags().Changed(pair.first) && cmd.Flags().Changed(pair.second) {
			return fmt.Errorf("--%s cannot be used with --%s, since %s", pair.first, pair.second, pair.reason)
		}
	}
	return nil
}

// refuseRepeatedFlags keeps --profile a --profile b from scanning only b. The flags
// remember only their last value, so it goes through the arguments again.
func refuseRepeatedFlags(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing { // as in shell completion, whose line is unfinished
		return nil
	}
	seen := map[string]bool{}
	return cmd.Flags().ParseAll(args, func(flag *pflag.Flag, _ string) error {
		_, repeatable := flag.Value.(pflag.SliceValue)
		takesValue := flag.NoOptDefVal == ""
		if seen[flag.Name] && takesValue && !repeatable {
			return fmt.Errorf("--%s can be given only once", flag.Name)
		}
		seen[flag.Name] = true
		return nil
	})
}

// options reads the files that the flags name.
func (f *auditFlags) options() (o audit.Options, err error) {
	o = f.Options
	if f.debug {
		o.Log = slog.New(slog.NewTextHandler(f.stderr(), &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	if o.ControllerRoles, err = keyvalue.ByCluster("--controller-role", f.controllerRoles); err != nil {
		return o, err
	}
	if o.Versions, err = keyvalue.ByCluster("--karpenter-version", f.versions); err != nil {
		return o, err
	}
	if o.Context, err = keyvalue.Context("--context", f.context); err != nil {
		return o, err
	}
	if o.Policies, err = readRoleFiles("--policy", f.policies); err != nil {
		return o, err
	}
	if o.AddedPolicies, err = readRoleFiles("--add-policy", f.addedPolicies); err != nil {
		return o, err
	}
	if o.Manifests, err = audit.ReadManifests(f.manifests, func() (*audit.File, error) { return f.stdin.read("--manifests", audit.MaxManifestsSize) }); err != nil {
		return o, err
	}
	if o.Rules, err = f.rules.folder(); err != nil {
		return o, err
	}
	if o.Plan, err = f.plan.readFileOr(&f.stdin, "--plan", audit.MaxPlanSize); err != nil {
		return o, err
	}
	o.Snapshot, err = f.snapshot.read(audit.MaxSnapshotSize)
	return o, err
}

// inputFiles names the files that went into o. A flag that was not given adds "".
func (f *auditFlags) inputFiles(o audit.Options) []string {
	names := []string{string(f.snapshot), string(f.plan), string(f.config)}
	for _, policy := range slices.Concat(o.Policies, o.AddedPolicies) {
		names = append(names, policy.Name)
	}
	for _, manifest := range o.Manifests {
		names = append(names, manifest.Name)
	}
	rules, _ := audit.RuleFiles(o.Rules) // The scan fails on the same error, before it writes.
	for _, rule := range rules {
		names = append(names, string(f.rules)+"/"+rule)
	}
	return names
}

func readRoleFiles(flag string, arguments []string) ([]audit.RoleFile, error) {
	var files []audit.RoleFile
	for _, argument := range arguments {
		role, name, _ := strings.Cut(argument, "=")
		if role == "" || name == "" {
			return nil, fmt.Errorf("%s: %q is not ROLE=FILE", flag, argument)
		}
		file, err := audit.ReadFile(name, audit.MaxPolicySize)
		if err != nil {
			return nil, err
		}
		files = append(files, audit.RoleFile{Role: role, File: *file})
	}
	return files, nil
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument; did you mean --profile %[2]s or --cluster %[2]s?", cmd.Name(), args[0])
	}
	return nil
}

func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s; see %s --help", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

func completeFlag(cmd *cobra.Command, flag string, values []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func namesOf[T ~string](values []T) []string {
	return lists.Map(values, func(value T) string { return string(value) })
}
