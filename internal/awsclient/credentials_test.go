package awsclient

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/smithy-go"

	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
)

// TestMain sends all HTTPS to a proxy that refuses it, so that a client which
// misses the fake's endpoint fails here and never looks for AWS.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	for name, value := range map[string]string{"HTTPS_PROXY": proxy.URL, "NO_PROXY": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestCredentialErrorsSayWhatToDo(t *testing.T) {
	const config = `
[profile keys]
aws_access_key_id = TEST123456789012
aws_secret_access_key = secret
[profile wrong]
aws_access_key_id = WRONG
aws_secret_access_key = secret
[profile empty]
[profile sso]
sso_session = work
sso_account_id = 123456789012
sso_role_name = Audit
[sso-session work]
sso_region = us-east-1
sso_start_url = http://127.0.0.1/start
[profile process]
credential_process = echo leaked-secret
[profile mfa]
source_profile = keys
role_arn = arn:aws:iam::123456789012:role/Audit
mfa_serial = arn:aws:iam::123456789012:mfa/me
[profile chained]
source_profile = keys
role_arn = arn:aws:iam::999999999999:role/AWSReservedSSO_Audit
`
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	server := awstest.Serve(t, accounttest.New().Snapshot)
	setEnv(t, append(server.Env(), "HOME="+home, "AWS_CONFIG_FILE="+filepath.Join(home, "config"), "AWS_REGION=", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="))
	open := func(profile string) error {
		cfg, err := LoadConfig(t.Context(), profile)
		if err == nil {
			_, err = Identify(t.Context(), configure(cfg, testRetry))
		}
		return err
	}
	if err := open("keys"); err != nil {
		t.Errorf("with keys and no region: %v", err)
	}
	for profile, mentions := range map[string]string{
		"typo": `no AWS profile "typo"`, "empty": "no AWS credentials were found", "wrong": "AWS rejects the credentials",
		"sso": "aws sso login", "mfa": "MFA code", "chained": "could not be obtained (AccessDenied",
	} {
		wantError(t, open(profile), mentions)
	}
	same(t, "a process's output", "the AWS profile's credential_process failed: run that command by itself to see why", open("process").Error())

	server.Inject(awstest.Fault{Kind: awstest.Expired, Times: 1}, awstest.Fault{Kind: awstest.Cut})
	wantError(t, open("keys"), "have expired")
	wantError(t, open("keys"), "AWS cannot be reached")
}

func TestCredentialsAreFetchedFromTheConfiguredEndpoint(t *testing.T) {
	home := t.TempDir()
	write := func(path, text string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(home, "token"), "token")
	write(filepath.Join(home, "config"), `
[profile web]
role_arn = arn:aws:iam::123456789012:role/Audit
web_identity_token_file = `+filepath.Join(home, "token")+`
[profile sso]
sso_start_url = http://127.0.0.1/start
sso_region = us-east-1
sso_account_id = 123456789012
sso_role_name = Audit
[profile refresh]
sso_session = work
sso_account_id = 123456789012
sso_role_name = Audit
[sso-session work]
sso_region = us-east-1
sso_start_url = http://127.0.0.1/start
`)
	paths := make(chan string, 8)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths <- r.URL.Path
		w.WriteHeader(http.StatusForbidden)
	}))
	defer endpoint.Close()
	setEnv(t, append(awstest.Serve(t, accounttest.New().Snapshot).Env(), "HOME="+home, "AWS_CONFIG_FILE="+filepath.Join(home, "config"),
		"AWS_ENDPOINT_URL="+endpoint.URL, "AWS_ENDPOINT_URL_SSO="+endpoint.URL+"/own"))
	for key, year := range map[string]string{"http://127.0.0.1/start": "2999", "work": "2001"} {
		path, _ := ssocreds.StandardCachedTokenFilepath(key)
		write(path, `{"accessToken":"a","refreshToken":"r","clientId":"c","clientSecret":"s","expiresAt":"`+year+`-01-01T00:00:00Z"}`)
	}
	for profile, want := range map[string]string{"web": "/", "sso": "/own/federation/credentials", "refresh": "/token"} {
		cfg, err := LoadConfig(t.Context(), profile)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = cfg.Credentials.Retrieve(t.Context()); len(paths) != 1 {
			t.Fatalf("profile %s made %d calls to the endpoint: %v", profile, len(paths), err)
		}
		same(t, profile, want, <-paths)
	}
}

func setEnv(t *testing.T, variables []string) {
	t.Helper()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestDescribeLeavesOutSecretsAndIdentifiers(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		"Not allowed. Encoded authorization failure message: AbC-d_e":      "Not allowed.",
		"The signature is wrong.\n\nx-amz-security-token:secret":           "The signature is wrong.",
		"Unknown key ASIA" + strings.Repeat("X", 16):                       "Unknown key",
		"Bad token " + strings.Repeat("Zm9v+/", 40):                        "Bad token",
		"Slow down (Request ID: 5d1c9f3a-0000-4000-8000-000000000000) now": "Slow down  now",
	} {
		same(t, "text", "Code: "+want, Describe(&smithy.GenericAPIError{Code: "Code", Message: message}))
	}
}
