package publish_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/karpaudit/karpaudit/report/publish"
)

func TestABucketInAnotherRegionIsFoundOnce(t *testing.T) {
	var redirects atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/ap-south-1/s3/"):
			redirects.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
			http.Error(w, "<Error><Code>PermanentRedirect</Code></Error>", http.StatusMovedPermanently)
		case r.URL.Query().Has("list-type"):
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>config/a</Key></Contents></ListBucketResult>")
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `"a"`)
		default:
			if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"a"`) {
				w.WriteHeader(http.StatusBadRequest)
			}
		}
	}))
	defer server.Close()
	_, cfg := startAWS(t)
	cfg.BaseEndpoint = &server.URL

	for name, call := range map[string]func(*publish.Location) (string, error){
		"read": func(l *publish.Location) (got string, err error) {
			err = l.Join("a").ReadJSON(t.Context(), &got)
			return got, err
		},
		"write": func(l *publish.Location) (string, error) { return "a", l.Join("a").WriteJSON(t.Context(), "a") },
		"list": func(l *publish.Location) (string, error) {
			names, err := l.List(t.Context())
			return strings.Join(names, " "), err
		},
	} {
		redirects.Store(0)
		folder, err := publish.ParseLocation(cfg, "s3://far/config")
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, err := call(folder); got != "a" || err != nil || redirects.Load() != 1 {
				t.Errorf("%s gives %q, %v after %d redirects", name, got, err, redirects.Load())
			}
		}
	}
}
