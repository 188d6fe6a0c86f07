// Package kubetest serves objects, written as YAML, as a Kubernetes API on 127.0.0.1.
package kubetest

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/karpaudit/karpaudit/internal/lists"
)

// Token is the one in the kubeconfig.
const Token = "test-kube-token"

// pageSize is smaller than any limit that is asked for, as the API allows.
const pageSize = 2

// Server is a stand-in for one cluster's API. Set its fields before the first request.
type Server struct {
	// Forbidden holds the plurals that RBAC denies.
	Forbidden []string
	// Hangs makes it answer nothing, and Stalls nothing but the list of API groups.
	Hangs, Stalls bool
	// Accepts says whether a token other than Token is valid.
	Accepts func(token string) bool

	http    *httptest.Server
	objects []object
	// apiVersions holds, by plural, those that are served.
	apiVersions map[string][]string

	mu       sync.Mutex
	requests []string
}

type object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
	} `json:"metadata"`
	raw jsontext.Value
}

// Plural returns the name of a kind in a path.
func Plural(kind string) string {
	if strings.HasSuffix(kind, "s") {
		kind += "e"
	}
	return strings.ToLower(kind) + "s"
}

// Serve starts a server that ends with the test. It has the built-in kinds, and those
// of the documents.
func Serve(tb testing.TB, documents ...string) *Server {
	tb.Helper()
	s := &Server{apiVersions: map[string][]string{"deployments": {"apps/v1"}, "pods": {"v1"}, "serviceaccounts": {"v1"}, "configmaps": {"v1"}}}
	for _, document := range documents {
		var o object
		raw, err := yaml.YAMLToJSON([]byte(document))
		if err != nil || json.Unmarshal(raw, &o) != nil {
			tb.Fatalf("not an object (%v):\n%s", err, document)
		}
		o.raw = raw
		s.objects, s.apiVersions[Plural(o.Kind)] = append(s.objects, o), append(s.apiVersions[Plural(o.Kind)], o.APIVersion)
	}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.http.StartTLS()
	tb.Cleanup(s.http.Close)
	return s
}

// URL returns the server's endpoint.
func (s *Server) URL() string { return s.http.URL }

// Authority returns the server's certificate authority in PEM.
func (s *Server) Authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
}

// Requests returns the method and path of each request so far.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// UseKubeconfig points KUBECONFIG at a file with a context for each server, by name.
func UseKubeconfig(tb testing.TB, servers map[string]*Server) {
	tb.Helper()
	var clusters, contexts []string
	for name, s := range servers {
		authority := base64.StdEncoding.EncodeToString(s.Authority())
		clusters = append(clusters, fmt.Sprintf(`{name: %s, cluster: {server: %q, certificate-authority-data: %s}}`, name, s.URL(), authority))
		contexts = append(contexts, fmt.Sprintf(`{name: %s, context: {cluster: %[1]s, user: test}}`, name))
	}
	SetKubeconfig(tb, fmt.Sprintf("users: [{name: test, user: {token: %s}}]\nclusters: [%s]\ncontexts: [%s]\n",
		Token, strings.Join(clusters, ", "), strings.Join(contexts, ", ")))
}

// SetKubeconfig points KUBECONFIG at a file that holds the text.
func SetKubeconfig(tb testing.TB, text string) {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "kubeconfig")
	if err := os.WriteFile(file, []byte("apiVersion: v1\nkind: Config\n"+text), 0o600); err != nil {
		tb.Fatal(err)
	}
	tb.Setenv("KUBECONFIG", file)
}

var route = regexp.MustCompile(`^/(?:api|apis)/(v1|[^/]+/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?$`)

// serve checks the token, then RBAC, and only then whether the resource exists.
func (s *Server) serve(w http.ResponseWriter, in *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, in.Method+" "+in.URL.Path)
	s.mu.Unlock()
	token, at := strings.TrimPrefix(in.Header.Get("Authorization"), "Bearer "), route.FindStringSubmatch(in.URL.Path)
	switch {
	case s.Hangs, s.Stalls && at != nil:
		<-in.Context().Done()
	case token != Token && (s.Accepts == nil || !s.Accepts(token)):
		refuse(w, http.StatusUnauthorized)
	case in.Method != http.MethodGet, at != nil && slices.Contains(s.Forbidden, at[3]):
		refuse(w, http.StatusForbidden)
	case in.URL.Path == "/apis":
		reply(w, http.StatusOK, s.groups())
	case at == nil || !slices.Contains(s.apiVersions[at[3]], at[1]):
		refuse(w, http.StatusNotFound)
	default:
		s.serveObjects(w, in, at[2], at[3], at[4])
	}
}

type fields = map[string]any

func (s *Server) groups() fields {
	var groups []fields
	for _, apiVersions := range s.apiVersions {
		for _, apiVersion := range lists.Set(apiVersions) {
			if group, version, named := strings.Cut(apiVersion, "/"); named {
				groups = append(groups, fields{"name": group, "versions": []fields{{"groupVersion": apiVersion, "version": version}}})
			}
		}
	}
	return fields{"kind": "APIGroupList", "groups": groups}
}

func (s *Server) serveObjects(w http.ResponseWriter, in *http.Request, namespace, plural, name string) {
	selector, err := labels.Parse(in.FormValue("labelSelector"))
	if err != nil {
		refuse(w, http.StatusBadRequest)
		return
	}
	items := lists.Map(lists.Filter(s.objects, func(o object) bool {
		meta := o.Metadata
		return Plural(o.Kind) == plural && (namespace == "" || namespace == meta.Namespace) && (name == "" || name == meta.Name) && selector.Matches(labels.Set(meta.Labels))
	}), func(o object) jsontext.Value { return o.raw })
	start, _ := strconv.Atoi(in.FormValue("continue"))
	switch end := start + pageSize; {
	case name != "" && len(items) == 0:
		refuse(w, http.StatusNotFound)
	case name != "":
		reply(w, http.StatusOK, items[0])
	case end < len(items) && in.FormValue("limit") != "":
		reply(w, http.StatusOK, fields{"metadata": fields{"continue": strconv.Itoa(end)}, "items": items[start:end]})
	default:
		reply(w, http.StatusOK, fields{"metadata": fields{}, "items": items[start:]})
	}
}

func refuse(w http.ResponseWriter, code int) {
	reason := strings.ReplaceAll(http.StatusText(code), " ", "")
	reply(w, code, fields{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": reason, "code": code})
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.MarshalWrite(w, body) // the client may have gone
}
