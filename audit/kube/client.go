package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/text"
)

const (
	requestTimeout = 30 * time.Second

	pageSize     = "500"
	maxPages     = 2000
	maxReplySize = 128 << 20
)

// silence is how long a server may send nothing: before its first answer, and later.
type silence struct{ first, later time.Duration }

var (
	// An EKS endpoint is often private, and the scan must not wait long to learn that.
	eksSilence = silence{1900 * time.Millisecond, 5 * time.Second}
	// A context was asked for by name, and may first have to run a credential plugin.
	contextSilence = silence{10 * time.Second, 10 * time.Second}
)

// Client reads one cluster's API. It can only GET, and always verifies the certificate.
type Client struct {
	// Context is the name of the kubeconfig context, if there is one.
	Context string
	// Hosts are the names under which the server is reached or verified.
	Hosts []string
	// Log, if set, is told of each request at the debug level.
	Log *slog.Logger

	rest       *rest.RESTClient
	maxSilence silence
}

// ForEKS returns a client for an EKS cluster's endpoint, with its certificate
// authority in PEM.
func ForEKS(endpoint string, authority []byte, token string) (*Client, error) {
	return newClient(&rest.Config{Host: endpoint, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}, eksSilence)
}

// ForContext returns a client for a context of the kubeconfig that kubectl would use.
func ForContext(name string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules, rules.WarnIfAllMissing = nil, false // migrating would write a file
	file, err := rules.Load()
	if err != nil {
		// The parser's message may quote the file, which holds credentials.
		return nil, errors.New("the kubeconfig cannot be read; kubectl config view says why")
	}
	if file.Contexts[name] == nil {
		return nil, errors.New(text.JoinNonEmpty("; ", "the kubeconfig has no such context", text.DidYouMean(name, lists.Keys(file.Contexts))))
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, name, new(clientcmd.ConfigOverrides), rules).ClientConfig()
	if err != nil {
		return nil, err
	}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true // it may hold the manifests
	}
	client, err := newClient(config, contextSilence)
	if err == nil {
		client.Context = name
	}
	return client, err
}

func newClient(config *rest.Config, maxSilence silence) (*Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	switch {
	case err != nil:
		return nil, errors.New("the server's address is not a URL")
	case config.Insecure || server.Scheme != "https":
		return nil, errors.New("the server's certificate would not be verified; use https, and for a tunnel set tls-server-name in place of insecure-skip-tls-verify")
	}
	config.UserAgent, config.QPS, config.WarningHandler = "karpaudit", -1, rest.NoWarnings{}
	config.NegotiatedSerializer = runtime.NewSimpleNegotiatedSerializer(runtime.SerializerInfo{})
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	// The transport would send the token along to wherever a redirect points.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: transport, CheckRedirect: stay})
	return &Client{Hosts: lists.Names([]string{server.Host, server.Hostname(), config.ServerName}), rest: client, maxSilence: maxSilence}, err
}

func (c *Client) get(ctx context.Context, maxSilence time.Duration, path string, query map[string]string, into any) error {
	ctx, cancel := context.WithTimeout(klog.NewContext(ctx, klog.Logger{}), requestTimeout) // client-go logs to standard error
	defer cancel()
	giveUp := time.AfterFunc(maxSilence, cancel)
	defer giveUp.Stop()
	request := c.rest.Get().AbsPath(path)
	for name, value := range query {
		if value != "" {
			request.Param(name, value)
		}
	}
	start := time.Now()
	body, err := request.Stream(ctx)
	if c.Log != nil {
		c.Log.Debug("call", "kubernetes", c.rest.Get().URL().Host, "path", path, "took", time.Since(start).Round(time.Millisecond),
			"failed", err != nil, "reason", apierrors.ReasonForError(err))
	}
	if err != nil {
		return err
	}
	defer body.Close()
	return json.UnmarshalRead(io.TeeReader(io.LimitReader(body, maxReplySize), timerReset{giveUp, maxSilence}), into)
}

// timerReset restarts a timer whenever it is written to.
type timerReset struct {
	timer *time.Timer
	after time.Duration
}

func (t timerReset) Write(data []byte) (int, error) {
	t.timer.Reset(t.after)
	return len(data), nil
}

// A location is where a resource is served. The namespace is empty for all of them.
type location struct {
	resource
	version, namespace string
}

func (r resource) in(namespace string) location { return location{r, r.versions[0], namespace} }

func (l location) path() string {
	root := path.Join("/apis", l.group, l.version)
	if l.group == "" {
		root = path.Join("/api", l.version)
	}
	if l.namespace != "" {
		root = path.Join(root, "namespaces", l.namespace)
	}
	return path.Join(root, l.plural)
}

// list decodes every page of a list.
func (c *Client) list(ctx context.Context, at location, labelSelector string) (objects Objects, err error) {
	query := map[string]string{"limit": pageSize, "labelSelector": labelSelector}
	for range maxPages {
		var page struct {
			Items    []jsontext.Value `json:"items"`
			Metadata *struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
		}
		if err := c.get(ctx, c.maxSilence.later, at.path(), query, &page); err != nil {
			return Objects{}, err
		} else if page.Metadata == nil {
			return Objects{}, errNotKubernetes
		}
		for _, item := range page.Items {
			if err := at.decode(&objects, object{kind: at.kind, version: at.version, json: item}); err != nil {
				return Objects{}, err
			}
		}
		if query["continue"] = page.Metadata.Continue; page.Metadata.Continue == "" {
			return objects, nil
		}
	}
	return Objects{}, errEndlessList
}

// one decodes the object of a name.
func (c *Client) one(ctx context.Context, at location, name string) (objects Objects, err error) {
	if len(rest.IsValidPathSegmentName(name)) > 0 {
		return objects, errNotKubernetes
	}
	var item jsontext.Value
	if err := c.get(ctx, c.maxSilence.later, path.Join(at.path(), name), nil, &item); err != nil {
		return objects, err
	}
	err = at.decode(&objects, object{kind: at.kind, version: at.version, json: item})
	return objects, err
}

var (
	errNotKubernetes = errors.New("the reply is not what a Kubernetes API sends")
	errEndlessList   = fmt.Errorf("the list has more than %d pages", maxPages)
)

// describe says why a request failed. It quotes neither the server nor the request,
// either of which may hold a credential.
func describe(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		switch code := int(status.Status().Code); code {
		case http.StatusUnauthorized:
			return "the cluster does not accept the credentials"
		case http.StatusForbidden:
			return "forbidden; karpaudit permissions --kubernetes prints the RBAC that a scan needs"
		default:
			return fmt.Sprintf("the server answered %d %s", code, http.StatusText(code))
		}
	}
	if known, ok := errors.AsType[*fieldError](err); ok {
		return known.Error()
	}
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isRequest := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "the endpoint did not answer in time"
	case isUnverified:
		return "the server's certificate could not be verified"
	case isNetwork:
		return "the endpoint cannot be reached"
	case isRequest:
		return "the request failed; check the credentials and any proxy with kubectl"
	case errors.Is(err, errEndlessList):
		return err.Error()
	}
	return errNotKubernetes.Error()
}
