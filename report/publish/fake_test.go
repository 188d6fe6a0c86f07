package publish_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/report/siem"
)

const scannerAccount = "999988887777"

// fakeAWS serves the sinks' calls.
type fakeAWS struct {
	mu       sync.Mutex
	objects  map[string][]byte
	imported map[string]siem.ASFFFinding
	messages []url.Values
	// denied and hung are prefixes of calls: "GET latest/", "PUT ", "hub" or "sns".
	denied, hung string
	// refused is the ID of a finding that fails inside a successful import.
	refused string
	// before runs ahead of each call.
	before func(call string)
}

func startAWS(t *testing.T) (*fakeAWS, aws.Config) {
	t.Helper()
	f := &fakeAWS{objects: map[string][]byte{}, imported: map[string]siem.ASFFFinding{}, before: func(string) {}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	return f, aws.Config{
		Region: "eu-west-1", BaseEndpoint: &server.URL, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
}

func (f *fakeAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	key, isS3 := strings.CutPrefix(r.URL.Path, "/bucket/audit/")
	call := map[string]string{"Publish": "sns", "GetCallerIdentity": "sts"}[form.Get("Action")]
	if isS3 {
		call = r.Method + " " + key
	} else if r.URL.Path == "/findings/import" {
		call = "hub"
	}
	if f.hung != "" && strings.HasPrefix(call, f.hung) {
		<-r.Context().Done()
		return
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.before(call)
	switch {
	case f.denied != "" && strings.HasPrefix(call, f.denied):
		w.WriteHeader(http.StatusForbidden)
	case isS3:
		f.serveS3(w, r, key, body)
	case call == "hub":
		f.serveHub(w, body)
	case call == "sns":
		f.messages = append(f.messages, form)
		fmt.Fprint(w, "<PublishResponse><PublishResult/></PublishResponse>")
	case call == "sts":
		fmt.Fprintf(w, "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>arn:aws:sts::%s:assumed-role/scanner/run</Arn>"+
			"</GetCallerIdentityResult></GetCallerIdentityResponse>", scannerAccount)
	default:
		w.WriteHeader(http.StatusNotImplemented)
	}
}

func (f *fakeAWS) serveS3(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	object, exists := f.objects[key]
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(object))
	wanted := r.Header.Get("If-Match")
	switch {
	case r.Method == http.MethodGet && exists:
		w.Header().Set("ETag", etag)
		_, _ = w.Write(object)
	case r.Method == http.MethodGet:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	case wanted != "" && wanted != etag, r.Header.Get("If-None-Match") == "*" && exists:
		http.Error(w, "<Error><Code>PreconditionFailed</Code></Error>", http.StatusPreconditionFailed)
	default:
		f.objects[key] = body
	}
}

func (f *fakeAWS) serveHub(w http.ResponseWriter, body []byte) {
	var batch struct{ Findings []siem.ASFFFinding }
	if json.Unmarshal(body, &batch) != nil || len(batch.Findings) > 100 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	reply := `{"FailedCount": 0}`
	for _, finding := range batch.Findings {
		id := strings.TrimPrefix(finding.ID, "karpaudit/")
		if id == f.refused {
			reply = fmt.Sprintf(`{"FailedCount": 1, "FailedFindings": [{"Id": %q, "ErrorCode": "InvalidAccess"}]}`, finding.ID)
		} else {
			f.imported[id] = finding
		}
	}
	fmt.Fprint(w, reply)
}
