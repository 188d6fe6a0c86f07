package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/kubetest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

func healthy() []string {
	documents := []string{
		kubetest.Deployment("1.8.0", "CLUSTER_NAME=prod"), kubetest.Pod("running", kubetest.PodIdentity), kubetest.ServiceAccount("arn:role"),
		strings.Replace(kubetest.Pod("evicted"), "Running", "Failed", 1), kubetest.AWSAuth("arn:node"), kubetest.Pool("a", "a"),
		kubetest.Class("a", "role: nodes", "aNewerField: true") + "status: {instanceProfile: prod_1, subnets: [{id: subnet-1, zone: a}]}\n",
	}
	for i := range 5 {
		documents = append(documents, kubetest.Claim(fmt.Sprint("claim-", i), fmt.Sprint("i-", i)))
	}
	return documents
}

func read(t *testing.T, url string, authority []byte, token string) snapshot.Lookup[snapshot.Kubernetes] {
	t.Helper()
	client, err := kube.ForEKS(url, authority, token)
	if err != nil {
		t.Fatal(err)
	}
	return client.Read(t.Context())
}

func TestReadPagesAndOnlyGets(t *testing.T) {
	server := kubetest.Serve(t, healthy()...)
	got := read(t, server.URL(), server.Authority(), kubetest.Token).Value
	same(t, "pods", snapshot.Have([]snapshot.Pod{
		{Name: "running", ServiceAccount: "kube-system:karpenter", Credentials: snapshot.Credentials{Source: snapshot.PodIdentity}},
	}), got.Deployments.Value[0].Pods)
	same(t, "annotation", snapshot.Have("arn:role"), got.ServiceAccountRoles["kube-system:karpenter"])
	same(t, "global settings", snapshot.Absent, got.GlobalSettings["kube-system"].State)
	same(t, "instances", []string{"i-0", "i-1", "i-2", "i-3", "i-4"}, lists.Map(got.Claims.Value, func(c snapshot.NodeClaim) string { return c.Instance }))
	same(t, "subnets", []string{"subnet-1"}, got.Classes.Value[0].Subnets.Resolved)
	same(t, "aws-auth", []snapshot.RoleMapping{{Role: "arn:node", Groups: []string{"system:bootstrappers", "system:nodes"}}}, got.AWSAuth.Value)
	if slices.ContainsFunc(server.Requests(), func(r string) bool { return !strings.HasPrefix(r, "GET ") || strings.Contains(r, "secret") }) {
		t.Errorf("requests: %q", server.Requests())
	}
}

func TestForbiddenListIsUnreadAndUnservedOneAbsent(t *testing.T) {
	server := kubetest.Serve(t, kubetest.Claim("a", "i-1"), kubetest.Pool("a", "a"))
	server.Forbidden = []string{"nodeclaims", "provisioners", "ec2nodeclasses"}
	got := read(t, server.URL(), server.Authority(), kubetest.Token).Value
	same(t, "states", []snapshot.State{snapshot.Unread, snapshot.Found, snapshot.Absent}, []snapshot.State{got.Claims.State, got.Pools.State, got.Classes.State})
	same(t, "operation", "kubernetes: list nodeclaims", got.Claims.Failures[0].Operation)
}

func TestControllerWithoutTheChartsLabel(t *testing.T) {
	renamed := strings.Replace(kubetest.Deployment("1.8.0"), "app.kubernetes.io/name: karpenter", "app.kubernetes.io/name: nodes", 1)
	other := strings.NewReplacer("karpenter", "web").Replace(kubetest.Deployment("2.0.0"))
	server := kubetest.Serve(t, other, renamed, kubetest.Class("a", "role: a"))
	got := read(t, server.URL(), server.Authority(), kubetest.Token).Value.Deployments.Value
	same(t, "tags", []string{"1.8.0"}, lists.Map(got, func(d snapshot.Deployment) string { return d.ImageTag }))
}

func TestAPIThatCannotBeRead(t *testing.T) {
	server, hanging := kubetest.Serve(t), kubetest.Serve(t)
	hanging.Hangs = true
	redirecting := httptest.NewTLSServer(http.RedirectHandler(server.URL()+"/apis", http.StatusFound))
	defer redirecting.Close()
	for want, got := range map[string]snapshot.Lookup[snapshot.Kubernetes]{
		"the server's certificate could not be verified": read(t, server.URL(), nil, kubetest.Token),
		"the endpoint did not answer in time":            read(t, hanging.URL(), hanging.Authority(), kubetest.Token),
		"the server answered 302 Found":                  read(t, redirecting.URL, server.Authority(), kubetest.Token),
	} {
		same(t, want, snapshot.Lookup[snapshot.Kubernetes]{Failures: []snapshot.Failure{{Operation: kube.Connect, Error: want}}}, got)
	}
	same(t, "requests that carried the token", nil, server.Requests())
	same(t, "bad token", "the cluster does not accept the credentials", read(t, server.URL(), server.Authority(), "other").Failures[0].Error)
}

func TestContextThatCannotBeUsed(t *testing.T) {
	kubetest.SetKubeconfig(t, `
users: [{name: u, user: {token: t}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", insecure-skip-tls-verify: true}}]
contexts: [{name: tunnel, context: {cluster: c, user: u}}]
`)
	for name, want := range map[string]string{"tunnel": "set tls-server-name", "tunel": `did you mean "tunnel"?`} {
		if _, err := kube.ForContext(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestAPIThatAnswersOnceIsNotWaitedFor(t *testing.T) {
	server := kubetest.Serve(t, healthy()...)
	server.Stalls = true
	client, err := kube.ForEKS(server.URL(), server.Authority(), kubetest.Token)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
	defer cancel()
	got := client.Read(ctx).Value
	same(t, "the client gave up by itself", true, ctx.Err() == nil)
	same(t, "pools", snapshot.Lookup[[]snapshot.NodePool]{
		Failures: []snapshot.Failure{{Operation: "kubernetes: list nodepools", Error: "the endpoint did not answer in time"}},
	}, got.Pools)
}
