package awsclient

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
)

// loggedParameters name what a call is about. No other part of a request or reply is
// logged, so neither a credential nor an external ID can be.
var loggedParameters = []string{
	"AddonName", "AssociationId", "ChildId", "ClusterName", "InstanceId", "InstanceProfileName", "KeyId", "LaunchTemplateId",
	"Name", "OpenIDConnectProviderArn", "PolicyArn", "PolicyId", "PolicyName", "PolicySourceArn", "PrincipalArn",
	"QueueUrl", "RoleArn", "RoleName", "Rule", "TargetArn", "TargetId",
}

// WithLog returns a configuration whose clients log each call once it has ended.
func WithLog(cfg aws.Config, log *slog.Logger) aws.Config {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return cfg
	}
	logCall := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		start := time.Now()
		out, metadata, err := next.HandleInitialize(ctx, in)
		attrs := slices.Concat(
			[]slog.Attr{slog.String("action", currentAction(ctx)), slog.String("region", awsmiddleware.GetRegion(ctx))},
			namesIn(in.Parameters),
			[]slog.Attr{slog.Duration("took", time.Since(start).Round(time.Millisecond))},
		)
		if attempts, _ := retry.GetAttemptResults(metadata); len(attempts.Results) > 1 {
			attrs = append(attrs, slog.Int("attempts", len(attempts.Results)))
		}
		if err != nil {
			attrs = append(attrs, slog.String("error", Describe(err)))
		}
		log.LogAttrs(ctx, slog.LevelDebug, "call", attrs...)
		return out, metadata, err
	}
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Log", logCall), middleware.After)
	})
	return cfg
}

// namesIn takes one of the SDK's inputs, which are all pointers to structs.
func namesIn(input any) (names []slog.Attr) {
	fields := reflect.ValueOf(input).Elem()
	for _, parameter := range loggedParameters {
		if field := fields.FieldByName(parameter); field.IsValid() {
			if name, ok := field.Interface().(*string); ok && name != nil {
				names = append(names, slog.String(parameter, *name))
			}
		}
	}
	return names
}
