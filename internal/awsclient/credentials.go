package awsclient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
)

// DefaultRegion is where calls go when no region is configured.
const DefaultRegion = "us-east-1"

// LoadConfig loads the SDK's usual configuration. An empty profile means the
// default chain, and no region need be configured.
func LoadConfig(ctx context.Context, profile string) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(profile),
		config.WithDefaultRegion(DefaultRegion),
		config.WithLogger(logging.Nop{}),
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err == nil && cfg.BaseEndpoint != nil {
		var redirected aws.Config
		redirected, err = config.LoadDefaultConfig(ctx, append(options, atEndpointsOf(ctx, cfg))...)
		cfg.Credentials = redirected.Credentials
	}
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return cfg, fmt.Errorf("there is no AWS profile %q: list yours with `aws configure list-profiles`", missing.Profile)
	}
	if _, ok := errors.AsType[config.AssumeRoleTokenProviderNotSetError](err); ok {
		return cfg, errors.New("the AWS profile asks for an MFA code: export a session with `aws configure export-credentials --format env`")
	}
	if err != nil {
		return cfg, fmt.Errorf("the AWS configuration cannot be loaded (%s): check it with `aws configure list`", redactPattern.ReplaceAllString(err.Error(), ""))
	}
	return cfg, nil
}

// atEndpointsOf makes the clients that fetch credentials (STS, SSO, OIDC and
// sign-in) heed AWS_ENDPOINT_URL. The SDK builds them before it reads that
// setting, so they would call AWS itself.
//
//nolint:staticcheck // only the deprecated resolver reaches all of them
func atEndpointsOf(ctx context.Context, cfg aws.Config) config.LoadOptionsFunc {
	resolve := func(service, region string, _ ...any) (aws.Endpoint, error) {
		if hasOwnEndpoint(ctx, cfg, service) {
			return aws.Endpoint{}, &aws.EndpointNotFoundError{} // the SDK heeds that one itself
		}
		return aws.Endpoint{URL: *cfg.BaseEndpoint, SigningRegion: region, HostnameImmutable: true}, nil
	}
	return config.WithEndpointResolverWithOptions(aws.EndpointResolverWithOptionsFunc(resolve))
}

// hasOwnEndpoint keeps the SDK's order, in which AWS_ENDPOINT_URL yields to a
// service's own variable, but not to a profile's services section.
func hasOwnEndpoint(ctx context.Context, cfg aws.Config, service string) bool {
	_, common := os.LookupEnv("AWS_ENDPOINT_URL")
	return slices.ContainsFunc(cfg.ConfigSources, func(source any) (own bool) {
		switch source := source.(type) {
		case config.EnvConfig:
			_, own, _ = source.GetServiceBaseEndpoint(ctx, service)
		case config.SharedConfig:
			_, own, _ = source.GetServiceBaseEndpoint(ctx, service)
			own = own && !common
		}
		return own
	})
}

// Identify returns the ARN behind the credentials, or says how to get working ones.
func Identify(ctx context.Context, cfg aws.Config) (arn.ARN, error) {
	if cfg.Credentials == nil {
		return arn.ARN{}, errNoCredentials
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return arn.ARN{}, adviseOnProvider(err)
	}
	identity, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return arn.ARN{}, adviseOnCall(err, cfg.Region)
	}
	caller, err := arn.Parse(aws.ToString(identity.Arn))
	if err != nil {
		return caller, errors.New("the endpoint does not answer as AWS STS does: check AWS_ENDPOINT_URL and any proxy")
	}
	return caller, nil
}

var errNoCredentials = errors.New("no AWS credentials were found: pass --profile, set AWS_PROFILE, or run `aws configure`")

func adviseOnProvider(err error) error {
	switch text := err.Error(); {
	case fromCredentialProcess(err):
		return errors.New("the AWS profile's credential_process failed: run that command by itself to see why")
	case strings.Contains(text, " SSO"):
		return errors.New("the AWS SSO session has expired or was never started: run `aws sso login`")
	case strings.Contains(text, "IMDS"):
		return errNoCredentials
	}
	return fmt.Errorf("AWS credentials could not be obtained (%s): check them with `aws sts get-caller-identity`", Describe(err))
}

func adviseOnCall(err error, region string) error {
	_, silent := errors.AsType[*noReplyError](err)
	switch {
	case HasCode(err, "ExpiredToken", "ExpiredTokenException", "RequestExpired"):
		return errors.New("the AWS credentials have expired: renew them, for example with `aws sso login`")
	case HasCode(err, "InvalidClientTokenId", "SignatureDoesNotMatch", "UnrecognizedClientException"):
		return fmt.Errorf("AWS rejects the credentials in %s (%s): check the keys, the clock, and that the account has that region", region, Describe(err))
	case silent || errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("AWS cannot be reached in %s (%s): check the network, any proxy and AWS_ENDPOINT_URL", region, Describe(err))
	}
	return fmt.Errorf("the AWS credentials could not be verified (%s): check them with `aws sts get-caller-identity`", Describe(err))
}

// fromCredentialProcess tells errors that may quote a process's output, keys included.
func fromCredentialProcess(err error) bool {
	_, ok := errors.AsType[*processcreds.ProviderError](err)
	return ok
}
