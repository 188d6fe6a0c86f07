package collect

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/awsclient"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// kubernetes reads an EKS cluster's API as the scanner. It is Absent without an access
// entry: a cluster that would refuse the token is not sent one, nor waited for.
func (r regionReader) kubernetes(ctx context.Context, name string) snapshot.Lookup[snapshot.Kubernetes] {
	if opts := r.account.collector.opts; opts.SkipKubernetes || len(opts.KubeContexts) > 0 {
		return snapshot.Lookup[snapshot.Kubernetes]{State: snapshot.Skipped}
	}
	cluster, err := r.describeCluster(ctx, name)
	if cluster == nil {
		return failed[snapshot.Kubernetes](err)
	}
	if controlPlaneOf(cluster).AuthenticationMode == snapshot.ConfigMapMode || aws.ToString(cluster.Endpoint) == "" {
		return snapshot.Missing[snapshot.Kubernetes]()
	}
	if entry := r.scannersEntry(ctx, name); !entry.Found() {
		return snapshot.WithValue(entry, snapshot.Kubernetes{})
	}
	client, err := r.kubeClient(ctx, name, cluster)
	if err != nil {
		return snapshot.Lookup[snapshot.Kubernetes]{Failures: []snapshot.Failure{{Operation: kube.Connect, Error: awsclient.Describe(err)}}}
	}
	client.Log = r.account.collector.opts.Log
	return client.Read(ctx)
}

// scannersEntry looks for the access entry of the role or user that reads the account.
func (r regionReader) scannersEntry(ctx context.Context, cluster string) snapshot.Lookup[string] {
	c := r.account.collector
	roleARN := func(name string) string {
		return iam.ARN{Partition: r.partition, Service: "iam", Account: r.account.id, Resource: "role/" + strings.TrimPrefix(name, "/")}.String()
	}
	session, isRole := strings.CutPrefix(c.caller.Resource, "assumed-role/")
	switch {
	case r.account.id != c.caller.AccountID:
		return r.accessEntry(ctx, cluster, roleARN(cmp.Or(c.opts.AssumeRole, DefaultRole)))
	case !isRole:
		return r.accessEntry(ctx, cluster, c.caller.String())
	}
	// An entry has the role's path, and a session's ARN does not.
	name, _, _ := strings.Cut(session, "/")
	var entry snapshot.Lookup[string]
	var withPath string
	parallel.Do(
		func() { entry = r.accessEntry(ctx, cluster, roleARN(name)) },
		func() {
			withPath, _ = c.callersRole.Get(name, func() (string, error) { return r.account.getRole(ctx, name).arn, nil })
		})
	if entry.Found() || withPath == "" || withPath == roleARN(name) {
		return entry
	}
	return r.accessEntry(ctx, cluster, withPath)
}

func (r regionReader) kubeClient(ctx context.Context, name string, cluster *types.Cluster) (*kube.Client, error) {
	token, err := eksToken(ctx, r.cfg, name)
	if err != nil {
		return nil, err
	}
	authority, err := base64.StdEncoding.DecodeString(aws.ToString(cmp.Or(cluster.CertificateAuthority, new(types.Certificate)).Data))
	if err != nil {
		return nil, err
	}
	return kube.ForEKS(aws.ToString(cluster.Endpoint), authority, token)
}

// eksToken returns what aws eks get-token does: a call to sts:GetCallerIdentity that is
// signed for one cluster and never sent. EKS accepts only STS's public host in it.
func eksToken(ctx context.Context, cfg aws.Config, cluster string) (string, error) {
	client := sts.New(sts.Options{Region: cfg.Region, Credentials: cfg.Credentials}, sts.WithAPIOptions(
		smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60")))
	request, err := sts.NewPresignClient(client).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", err
	}
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(request.URL)), nil
}
