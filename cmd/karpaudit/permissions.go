package main

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/karpaudit/karpaudit/audit"
)

func newPermissions() *cobra.Command {
	var (
		org, kubernetes bool
		role, namespace string
	)
	cmd := &cobra.Command{
		Use:   "permissions",
		Short: "Print the read-only policy that a scan needs",
		Example: `  karpaudit permissions > karpaudit.json
  karpaudit permissions --org
  karpaudit permissions --kubernetes | kubectl apply -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if kubernetes || cmd.Flags().Changed("namespace") {
				return audit.WriteRBAC(cmd.OutOrStdout(), namespace)
			}
			if !org && !cmd.Flags().Changed("assume-role") {
				role = ""
			}
			return json.MarshalEncode(jsontext.NewEncoder(cmd.OutOrStdout(), jsontext.WithIndent("  ")), audit.ScanPolicy(role))
		},
	}
	cmd.Flags().BoolVar(&org, "org", false, "add what scanning other accounts needs")
	cmd.Flags().StringVar(&role, "assume-role", audit.DefaultRole, "`name` of the role to assume in other accounts")
	cmd.Flags().BoolVar(&kubernetes, "kubernetes", false, "print the Kubernetes roles instead")
	cmd.Flags().StringVar(&namespace, "namespace", "kube-system", "the `namespace` that Karpenter runs in, for --kubernetes")
	return cmd
}
