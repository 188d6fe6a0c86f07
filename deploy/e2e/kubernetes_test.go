//go:build e2e

package e2e_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/karpaudit/karpaudit/internal/kubetest"
	"github.com/karpaudit/karpaudit/report"
)

func TestKubernetes(t *testing.T) {
	c, api := startCloud(t), startAPIServer(t)
	nodes := c.createCluster("prod", ownNodes)
	c.createNodeRole("gpu-node")
	env := append([]string{"KUBECONFIG=" + api.scannersKubeconfig}, c.env...)
	scan := func(wantExit int, args ...string) *report.Report {
		t.Helper()
		return must(report.Read(run(t, wantExit, env, inProject("bin/karpaudit"), append([]string{"scan", "--kube-context", "test", "--format", "json"}, args...)...)))
	}

	role := "arn:aws:iam::" + account + ":role/prod-controller"
	settings := []string{"CLUSTER_NAME=prod", "AWS_REGION=" + region}
	gpuClass := kubetest.Class("gpu", "instanceProfile: gpu-node")
	api.apply(crd("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses"), crd("karpenter.sh", "NodePool", "nodepools"), crd("karpenter.sh", "NodeClaim", "nodeclaims"))
	api.apply(kubetest.ServiceAccount(role), kubetest.Deployment("1.14.0", settings...), kubetest.Pod("karpenter-1", kubetest.TokenFile, "AWS_ROLE_ARN="+role),
		kubetest.AWSAuth("arn:aws:iam::"+account+":role/prod-node", "arn:aws:iam::"+account+":role/gpu-node"),
		kubetest.Class("default", "instanceProfile: prod-node"), kubetest.Pool("default", "default", "on-demand"),
		kubetest.Claim("a", nodes[0]), kubetest.Claim("b", nodes[1]), gpuClass, kubetest.Pool("gpu", "gpu", "on-demand"))

	if r := scan(3); len(r.Findings) > 0 || !strings.Contains(fmt.Sprint(r.Gaps), "forbidden") {
		t.Fatalf("without RBAC: findings %+v, gaps %+v", r.Findings, r.Gaps)
	}
	api.apply(strings.Split(string(run(t, 0, nil, inProject("bin/karpaudit"), "permissions", "--kubernetes")), "---\n")...)

	r := scan(1)
	if !r.Complete || len(r.Findings) != 1 || r.Findings[0].Rule != "cannot-pass-role" || !strings.Contains(r.Findings[0].Message, "gpu-node") {
		t.Fatalf("with a role that cannot be passed: findings %+v, gaps %+v", r.Findings, r.Gaps)
	}
	if cluster := r.Clusters[0]; cluster.Version.Judged != "1.14.0" || cluster.ControllerFoundBy != "kubernetes" {
		t.Errorf("cluster: %+v", cluster)
	}

	api.apply(kubetest.Class("gpu", "instanceProfile: prod-node"))
	if r := scan(0); len(r.Findings) > 0 {
		t.Errorf("once repaired: %+v", r.Findings)
	}
	scan(1, "--manifests", api.write("gpu.yaml", gpuClass))
}

func crd(group, kind, plural string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: %[2]s, plural: %[3]s}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, kind, plural)
}

// apiServer is a kube-apiserver with two users: an administrator, and the scanner, who
// has nothing but the group karpaudit.
type apiServer struct {
	t                  *testing.T
	folder, url        string
	scannersKubeconfig string
	administrator      *http.Client
}

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	address, store, peer := freeAddress(t), freeAddress(t), "http://"+freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	s := &apiServer{t: t, folder: t.TempDir(), url: "https://" + address}
	serve(t, store, nil, "etcd", "--data-dir", filepath.Join(s.folder, "etcd"),
		"--listen-client-urls", "http://"+store, "--advertise-client-urls", "http://"+store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	key := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	keyFile := s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key})))
	serve(t, address, nil, "kube-apiserver", "--etcd-servers", "http://"+store, "--cert-dir", s.folder,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.0.0.0/24", "--service-account-issuer", s.url,
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--authorization-mode", "RBAC",
		"--token-auth-file", s.write("tokens.csv", "admin-token,admin,1,system:masters\nscanner-token,scanner,2,karpaudit\n"))

	authority := filepath.Join(s.folder, "apiserver.crt")
	s.eventually("a certificate", func() error { _, err := os.Stat(filepath.Join(s.folder, "apiserver.key")); return err })
	s.administrator = must(rest.HTTPClientFor(&rest.Config{Host: s.url, BearerToken: "admin-token", TLSClientConfig: rest.TLSClientConfig{CAFile: authority}}))
	t.Cleanup(s.administrator.CloseIdleConnections)
	s.scannersKubeconfig = s.write("kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: scanner, user: {token: scanner-token}}]
contexts: [{name: test, context: {cluster: test, user: scanner}}]
`, s.url, authority))
	s.eventually("readiness", func() error { return s.send(http.MethodGet, "/readyz", "") })
	return s
}

func (s *apiServer) write(name, text string) string {
	file := filepath.Join(s.folder, name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return file
}

// apply is kubectl apply --server-side. It retries, since a new kind takes a moment to be served.
func (s *apiServer) apply(documents ...string) {
	for _, document := range documents {
		var object struct {
			APIVersion, Kind string
			Metadata         struct{ Name, Namespace string }
		}
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			s.t.Fatal(err)
		}
		path := "/apis/" + object.APIVersion
		if object.APIVersion == "v1" {
			path = "/api/v1"
		}
		if object.Metadata.Namespace != "" {
			path += "/namespaces/" + object.Metadata.Namespace
		}
		path += "/" + kubetest.Plural(object.Kind) + "/" + object.Metadata.Name
		s.eventually(path, func() error { return s.send(http.MethodPatch, path+"?fieldManager=test", document) })
	}
}

func (s *apiServer) send(method, path, body string) error {
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewBufferString(body)))
	request.Header.Set("Content-Type", "application/apply-patch+yaml")
	response, err := s.administrator.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s", response.Status, reply)
	}
	return nil
}

func (s *apiServer) eventually(what string, try func() error) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s: %v", what, err)
		}
	}
}
