package rego

import (
	"context"

	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/karpaudit/karpaudit/audit/install"
)

// Attempts returns the requests that a cluster's controller is certain to send,
// whatever IAM makes of them.
func (j *Judge) Attempts(ctx context.Context, c *install.Install) ([]Attempt, error) {
	query, err := opa.New(
		opa.Compiler(j.engine.compiler),
		opa.Query(`[{"status": "pass", "attempts": data.lib.calls.certain}]`),
		opa.StrictBuiltinErrors(true),
	).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	ctx = context.WithValue(ctx, sessionKey{}, newSession(&j.engine.parser, j.account.Simulations, j.resources))
	checks, err := newEvaluator(j.grouped, c, j.grouped.Input(c)).run(ctx, &Rule{query: query})
	if len(checks) == 0 {
		return nil, err
	}
	return checks[0].Attempts, nil
}
