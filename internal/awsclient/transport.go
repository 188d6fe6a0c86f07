// Package awsclient sets up the AWS SDK for a scan: credentials, retries, rate
// limits, a list of the only calls allowed, and errors that are safe to publish.
package awsclient

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/karpaudit/karpaudit/internal/parallel"
)

// RetryPolicy is the timeout and backoff of one call.
type RetryPolicy struct {
	// Timeout is for one request and its whole reply.
	Timeout time.Duration
	// FirstPause comes before the first retry; each later one doubles.
	FirstPause time.Duration
}

// DefaultRetryPolicy is the one that scans use.
var DefaultRetryPolicy = RetryPolicy{Timeout: 20 * time.Second, FirstPause: 100 * time.Millisecond}

// Options govern every call.
type Options struct {
	Retry RetryPolicy
	// Permitted says whether an IAM action may be called at all.
	Permitted func(action string) bool
}

// Base returns the configuration that all accounts share.
func (o Options) Base(cfg aws.Config) aws.Config {
	cfg.HTTPClient, cfg.Logger = sharedPool(cfg.HTTPClient), logging.Nop{}
	cfg.Retryer, cfg.RetryMaxAttempts = o.Retry.retryer, 0
	return cfg
}

// ForAccount gives one account's credentials their own share of AWS's rate limits.
func (o Options) ForAccount(base aws.Config, credentials aws.CredentialsProvider) aws.Config {
	base.Credentials = credentials
	base.APIOptions = append(slices.Clip(base.APIOptions), (&transport{Options: o}).install)
	return base
}

// Throttles pass, so they get many attempts. A silent endpoint seldom recovers.
const (
	maxAttempts = 8
	maxBroken   = 4
	maxHangs    = 2
)

func (p RetryPolicy) retryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			pause := p.FirstPause << max(attempt-1, 0)
			return pause/2 + rand.N(pause), nil //nolint:gosec // jitter needs no secrecy
		})
	})
}

// sharedPool gives all clients one connection pool. Left alone, each of the
// hundreds that an organization needs would open its own.
func sharedPool(client aws.HTTPClient) aws.HTTPClient {
	if client == nil {
		client = awshttp.NewBuildableClient()
	}
	buildable, ok := client.(*awshttp.BuildableClient)
	if !ok {
		return client
	}
	return buildable.WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = 512, 256
	}).Freeze()
}

// transport governs every call made in one account.
type transport struct {
	Options
	buckets parallel.Memo[bucket, *rate.Limiter]
}

type bucket struct{ region, name string }

// install is run by the SDK once for each call.
func (t *transport) install(stack *middleware.Stack) error {
	return errors.Join(
		stack.Initialize.Add(middleware.InitializeMiddlewareFunc("ListedCallsOnly", t.refuseUnlisted), middleware.After),
		stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Pace", t.pace), "Retry", middleware.After),
		stack.Deserialize.Add(&wholeReply{timeout: t.Retry.Timeout}, middleware.After),
	)
}

func currentAction(ctx context.Context) string {
	return actionOf(middleware.GetServiceID(ctx), middleware.GetOperationName(ctx))
}

// refuseUnlisted keeps a scan read-only whatever its credentials allow.
func (t *transport) refuseUnlisted(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	if action := currentAction(ctx); !t.Permitted(action) {
		return middleware.InitializeOutput{}, middleware.Metadata{}, fmt.Errorf("%s is not one of karpaudit's permissions", action)
	}
	return next.HandleInitialize(ctx, in)
}

func (t *transport) pace(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	name, burst, perSecond := rateLimit(currentAction(ctx))
	limiter, _ := t.buckets.Get(bucket{awsmiddleware.GetRegion(ctx), name}, func() (*rate.Limiter, error) {
		return rate.NewLimiter(perSecond, burst), nil
	})
	if action := currentAction(ctx); action == "iam:ListRoles" || action == "iam:GetAccountAuthorizationDetails" {
		// Their pages come one after another and much waits for them, so they take
		// their token ahead of the calls that are queued.
		limiter.Reserve()
	} else if err := limiter.Wait(ctx); err != nil {
		if ctx.Err() == nil {
			err = context.DeadlineExceeded // the wait would have outlasted it
		}
		return middleware.FinalizeOutput{}, middleware.Metadata{}, err
	}
	out, metadata, err := next.HandleFinalize(ctx, in)
	// A throttle means that the real limit is lower, or that others need it too.
	switch throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool(); {
	case name == simulateAction:
		if throttled {
			limiter.SetLimit(throttledSimulatorRate)
			limiter.SetBurst(1)
		}
	case throttled:
		limiter.SetLimit(max(limiter.Limit()*0.8, perSecond/4))
	case limiter.Limit() < perSecond:
		limiter.SetLimit(min(limiter.Limit()+perSecond/50, perSecond))
	}
	return out, metadata, err
}

// The simulator has been seen to allow only about two calls a second, so after one
// throttle the scan keeps just under that.
const (
	simulateAction         = "iam:SimulatePrincipalPolicy"
	throttledSimulatorRate = 1.9
)

// rateLimit names an action's bucket and says how much of it a scan may use.
// EC2's are halved because Karpenter draws on them too. IAM and EKS publish no
// figures, and the rest stay just under theirs.
func rateLimit(action string) (name string, burst int, perSecond rate.Limit) {
	switch action {
	case "organizations:DescribeOrganization", "organizations:ListRoots":
		return action, 2, 0.9
	case "organizations:DescribePolicy", "cloudtrail:LookupEvents":
		return action, 2, 1.8
	case simulateAction:
		return action, 50, 19
	}
	switch service, _, _ := strings.Cut(action, ":"); service {
	case "ec2":
		return action, 50, 10
	case "organizations":
		return action, 7, 4.8
	case "iam":
		return service, 95, 19
	case "eks":
		return service, 90, 9
	default:
		return service, 100, 40
	}
}

var actionPrefixes = map[string]string{
	"CloudTrail": "cloudtrail", "EC2": "ec2", "EKS": "eks", "EventBridge": "events",
	"IAM": "iam", "KMS": "kms", "Organizations": "organizations", "SQS": "sqs", "STS": "sts",
}

// actionOf turns the SDK's names for a call into its IAM action.
func actionOf(serviceID, operation string) string {
	return actionPrefixes[serviceID] + ":" + operation
}
