// Package awstest serves the accounts that a snapshot describes over AWS's wire
// protocols on 127.0.0.1, so that tests can go through the real SDK. The first
// account is the caller's, and a role can be assumed in each of the others. What the
// snapshot does not hold as found does not exist, and its listings are not used.
package awstest

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// The made-up credentials: an access key is keyPrefix and the account's ID.
const (
	keyPrefix = "TEST"
	Secret    = "test-secret-key"
)

// Server is a stand-in for AWS's read APIs. Set its fields before the first call.
type Server struct {
	// TinyPages makes every listing begin with an empty page, and go on by twos.
	TinyPages bool
	// Simulator answers iam:SimulatePrincipalPolicy, which is denied without one.
	Simulator func(snapshot.Question) snapshot.Simulation
	// Protected holds the IDs of instances with termination protection.
	Protected []string
	// Suspended holds the IDs of accounts that the organization lists as such.
	Suspended []string
	// StalePolicyListing makes iam:ListPolicies name a version that is no longer the default.
	StalePolicyListing bool
	// ExactIDs makes EC2's instance-id filter take no wildcards.
	ExactIDs bool
	// Endpoints holds the Kubernetes APIs of EKS clusters, by name.
	Endpoints map[string]Endpoint

	world   *snapshot.Snapshot
	http    *httptest.Server
	closing chan struct{}

	mu     sync.Mutex
	faults []*Fault
	calls  []Call
}

// Endpoint is a Kubernetes API, with its certificate authority in PEM.
type Endpoint struct {
	URL       string
	Authority []byte
}

// Call is a request that the server got.
type Call struct {
	// Action is the IAM action, such as ec2:DescribeInstances.
	Action, Account, Region string
	// Params holds the form, the query or the JSON body's top-level strings, and
	// for EKS also "path".
	Params url.Values
}

// Serve starts a server that ends with the test.
func Serve(tb testing.TB, world *snapshot.Snapshot) *Server {
	tb.Helper()
	s := Start(world)
	tb.Cleanup(s.Close)
	return s
}

// Start starts a server that the caller must Close.
func Start(world *snapshot.Snapshot) *Server {
	s := &Server{world: world, closing: make(chan struct{})}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Close ends the server, and the calls that hang.
func (s *Server) Close() {
	close(s.closing)
	s.http.Close()
}

// Env returns the variables under which the SDK reaches this server and nothing else.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.http.URL,
		"AWS_REGION=" + s.homeRegion(),
		"AWS_ACCESS_KEY_ID=" + keyPrefix + s.world.Accounts[0].ID,
		"AWS_SECRET_ACCESS_KEY=" + Secret,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Config returns the same as Env, for use in the test's own process.
func (s *Server) Config() aws.Config {
	return aws.Config{
		Region:       s.homeRegion(),
		BaseEndpoint: &s.http.URL,
		Credentials:  credentials.NewStaticCredentialsProvider(keyPrefix+s.world.Accounts[0].ID, Secret, ""),
	}
}

// Calls returns the calls so far whose action begins with prefix.
func (s *Server) Calls(prefix string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return !strings.HasPrefix(c.Action, prefix) })
}

func (s *Server) homeRegion() string {
	return append(lists.Keys(s.world.Accounts[0].Regions), "us-east-1")[0]
}

// request is a Call while it is being answered.
type request struct {
	Call
	*Server
	service, operation string
	caller             *snapshot.Account
	body               []byte
}

// A handler returns xml or, for a JSON protocol, an object; or else a refusal.
type handler func(*request) any

var credentialScope = regexp.MustCompile(`Credential=` + keyPrefix + `(\d+)/\d+/([^/]+)/([^/]+)/`)

func (s *Server) serve(w http.ResponseWriter, in *http.Request) {
	scope := credentialScope.FindStringSubmatch(in.Header.Get("Authorization"))
	if scope == nil || s.world.Account(scope[1]) == nil {
		(&request{service: "sts"}).reply(w, refusal{http.StatusForbidden, "InvalidClientTokenId", "The security token is invalid."}, false)
		return
	}
	r := &request{Call: Call{Account: scope[1], Region: scope[2]}, Server: s, service: scope[3], caller: s.world.Account(scope[1])}
	r.read(in)
	switch kind := s.admit(r.Call); kind {
	case Hang:
		select {
		case <-in.Context().Done():
		case <-s.closing:
		}
	case Cut, none:
		r.reply(w, r.answer(), kind == Cut)
	default:
		r.reply(w, r.refuse(kind), false)
	}
}

func (r *request) read(in *http.Request) {
	r.body, _ = io.ReadAll(in.Body)
	if target := in.Header.Get("X-Amz-Target"); target != "" {
		var fields map[string]any
		_ = json.Unmarshal(r.body, &fields) // the SDK wrote it
		r.operation, r.Params = target[strings.LastIndexByte(target, '.')+1:], url.Values{}
		for name, value := range fields {
			if text, ok := value.(string); ok {
				r.Params.Set(name, text)
			}
		}
	} else if r.service == "eks" {
		r.Params = in.URL.Query()
		for part := range strings.SplitSeq(strings.Trim(in.URL.EscapedPath(), "/"), "/") {
			part, _ = url.PathUnescape(part)
			r.Params.Add("path", part)
		}
		r.operation = eksOperation(in.Method, r.Params["path"])
	} else {
		r.Params, _ = url.ParseQuery(string(r.body))
		r.operation = r.Params.Get("Action")
	}
	r.Action = r.service + ":" + r.operation
}

func (r *request) answer() any {
	services := map[string]map[string]handler{
		"ec2": ec2Handlers, "iam": iamHandlers, "sts": stsHandlers, "eks": eksHandlers, "organizations": organizationHandlers,
		"sqs": queueHandlers, "events": queueHandlers, "cloudtrail": trailHandlers, "kms": kmsHandlers,
	}
	if handle := services[r.service][r.operation]; handle != nil {
		return handle(r)
	}
	return refusal{http.StatusBadRequest, "InvalidAction", r.Action + " is not served"}
}

// region returns what the caller has in the request's region.
func (r *request) region() *snapshot.Region {
	return cmp.Or(r.caller.Regions[r.Region], new(snapshot.Region))
}

// arn returns the ARN of a resource that belongs to no region.
func (r *request) arn(service, resource string) string {
	return strings.Join([]string{"arn", cmp.Or(r.caller.Partition, "aws"), service, "", r.Account, resource}, ":")
}

// numbered returns the values of PREFIX.1, PREFIX.2 and so on.
func (r *request) numbered(prefix string) []string {
	var values []string
	for n := 1; r.Params.Has(prefix + "." + strconv.Itoa(n)); n++ {
		values = append(values, r.Params.Get(prefix+"."+strconv.Itoa(n)))
	}
	return values
}

// page returns the page that the request asks for, and the next one's token.
func page[T any](r *request, items []T, tokenParam, sizeParam string) ([]T, string) {
	size, err := strconv.Atoi(r.Params.Get(sizeParam))
	if err != nil {
		size = 100
	}
	start, err := strconv.Atoi(r.Params.Get(tokenParam))
	if r.TinyPages {
		if size = 2; err != nil {
			return nil, "0"
		}
	}
	if start+size >= len(items) {
		return items[start:], ""
	}
	return items[start : start+size], strconv.Itoa(start + size)
}
