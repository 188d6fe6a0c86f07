//go:build e2e

package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

const (
	account = "123456789012" // moto's own
	region  = "us-east-1"
)

var issuerID = regexp.MustCompile(`/id/\w+`)

// cloud is a moto server behind a proxy, which answers the reads that moto
// lacks as AWS does for a cluster with IRSA, aws-auth and no add-ons.
type cloud struct {
	t *testing.T
	// config and env point the SDK and a program at it.
	config aws.Config
	env    []string
	// denied and hung each hold the name of an IAM operation, to refuse or never answer.
	denied, hung atomic.Value
	// defaultKey holds the region's default key for disks.
	defaultKey atomic.Value
	moto       http.Handler
}

func startCloud(t *testing.T) *cloud {
	t.Helper()
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	serve(t, address, []string{"MOTO_EC2_LOAD_DEFAULT_AMIS=false"}, "moto_server", "-H", host, "-p", port)

	c := &cloud{t: t, moto: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})}
	c.defaultKey.Store("alias/aws/ebs")
	proxy := httptest.NewServer(c)
	t.Cleanup(proxy.Close)
	c.config = aws.Config{Region: region, BaseEndpoint: &proxy.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	c.env = []string{"AWS_ENDPOINT_URL=" + proxy.URL, "AWS_REGION=" + region, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"}
	must(iam.NewFromConfig(c.config).CreateRole(t.Context(), &iam.CreateRoleInput{
		RoleName: new("AWSServiceRoleForEC2Spot"), Path: new("/aws-service-role/spot.amazonaws.com/"), AssumeRolePolicyDocument: trusts("spot"),
	}))
	return c
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	form, _ := url.ParseQuery(string(body))
	refuse := func(status int, code, message string) {
		w.Header().Set("X-Amzn-Errortype", code)
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"message": %q}`, message)
	}

	switch action := form.Get("Action"); {
	case action != "" && action == c.denied.Load():
		http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not authorized</Message></Error></ErrorResponse>", http.StatusForbidden)
	case action == c.hung.Load():
		<-r.Context().Done()
	case action == "GetEbsDefaultKmsKeyId":
		fmt.Fprintf(w, "<GetEbsDefaultKmsKeyIdResponse><kmsKeyId>%s</kmsKeyId></GetEbsDefaultKmsKeyIdResponse>", c.defaultKey.Load())
	case action == "GetInstanceMetadataDefaults":
		fmt.Fprint(w, "<GetInstanceMetadataDefaultsResponse><accountLevel/></GetInstanceMetadataDefaultsResponse>")
	case strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".LookupEvents"):
		fmt.Fprint(w, `{"Events": []}`)
	case strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".DescribeEffectivePolicy"):
		refuse(http.StatusBadRequest, "EffectivePolicyNotFoundException", "No policy of this type applies to the account")
	case strings.HasSuffix(r.URL.Path, "/pod-identity-associations"):
		fmt.Fprint(w, `{"associations": []}`)
	case strings.Contains(r.URL.Path, "/addons/"):
		refuse(http.StatusNotFound, "ResourceNotFoundException", "No addon found")
	case strings.Contains(r.URL.Path, "/access-entries"):
		refuse(http.StatusBadRequest, "InvalidRequestException", "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP]")
	case strings.HasPrefix(r.URL.Path, "/clusters/"):
		// moto gives every cluster the same OIDC issuer.
		reply := httptest.NewRecorder()
		c.moto.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		fmt.Fprint(w, issuerID.ReplaceAllString(reply.Body.String(), "/id/"+strings.ToUpper(path.Base(r.URL.Path))))
	default:
		c.moto.ServeHTTP(w, r)
	}
}
