package kube

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// Connect is the Operation of a failure to reach an API at all.
const Connect = snapshot.KubernetesOperation + "connect"

// Read returns Karpenter's objects. The result is Unread if the API does not answer
// at all, and otherwise each part says for itself whether it was read.
func (c *Client) Read(ctx context.Context) snapshot.Lookup[snapshot.Kubernetes] {
	served, err := c.discover(ctx)
	if err != nil {
		return snapshot.Lookup[snapshot.Kubernetes]{Failures: []snapshot.Failure{{Operation: Connect, Error: describe(err)}}}
	}
	r := reader{c, served}
	k := snapshot.Kubernetes{Context: c.Context}
	parallel.Do(
		func() { r.readControllers(ctx, &k) },
		func() {
			k.Classes = listAll(ctx, r, classResources, func(o Objects) []snapshot.NodeClass { return o.Classes })
		},
		func() {
			k.Pools = listAll(ctx, r, poolResources, func(o Objects) []snapshot.NodePool { return o.Pools })
		},
		func() {
			k.Claims = listAll(ctx, r, claimResources, func(o Objects) []snapshot.NodeClaim { return o.Claims })
		},
		func() {
			k.AWSAuth = getOne(ctx, c, configMaps.in(awsAuthNamespace), awsAuthName, func(o Objects) []snapshot.RoleMapping { return o.AWSAuth.Value })
		})
	return snapshot.Have(k)
}

func failure(operation string, err error) []snapshot.Failure {
	return []snapshot.Failure{{Operation: snapshot.KubernetesOperation + operation, Error: describe(err)}}
}

// discover returns the versions that the server has of each group. Asking for a
// resource would not tell, since the server checks RBAC before it looks for it.
func (c *Client) discover(ctx context.Context) (map[string][]string, error) {
	var reply struct {
		Groups []struct {
			Name     string `json:"name"`
			Versions []struct {
				Version string `json:"version"`
			} `json:"versions"`
		} `json:"groups"`
	}
	if err := c.get(ctx, c.maxSilence.first, "/apis", nil, &reply); err != nil {
		return nil, err
	} else if len(reply.Groups) == 0 {
		return nil, errNotKubernetes
	}
	served := map[string][]string{}
	for _, group := range reply.Groups {
		for _, version := range group.Versions {
			served[group.Name] = append(served[group.Name], version.Version)
		}
	}
	return served, nil
}

type reader struct {
	*Client
	served map[string][]string
}

// listAll joins the lists of several kinds. It is Absent if the server has none of them.
func listAll[T any](ctx context.Context, r reader, resources []resource, pick func(Objects) []T) snapshot.Lookup[[]T] {
	parts, _ := parallel.Map(resources, func(res resource) (snapshot.Lookup[Objects], error) { return r.listServed(ctx, res), nil })
	all := snapshot.Missing[[]T]()
	for _, part := range parts {
		all.Value, all.Failures = append(all.Value, pick(part.Value)...), append(all.Failures, part.Failures...)
		if part.Found() {
			all.State = snapshot.Found
		}
	}
	if len(all.Failures) > 0 {
		all.State = snapshot.Unread
	}
	return all
}

// listServed falls back on an older version, which needs no conversion webhook.
func (r reader) listServed(ctx context.Context, res resource) snapshot.Lookup[Objects] {
	result := snapshot.Missing[Objects]()
	for _, version := range lists.Filter(res.versions, func(version string) bool { return slices.Contains(r.served[res.group], version) }) {
		objects, err := r.list(ctx, location{resource: res, version: version}, "")
		if err == nil {
			return snapshot.Have(objects)
		} else if !apierrors.IsNotFound(err) {
			result = snapshot.Lookup[Objects]{Failures: failure("list "+res.plural, err)}
		}
	}
	return result
}

func getOne[T any](ctx context.Context, c *Client, at location, name string, pick func(Objects) T) snapshot.Lookup[T] {
	switch objects, err := c.one(ctx, at, name); {
	case err == nil:
		return snapshot.Have(pick(objects))
	case apierrors.IsNotFound(err):
		return snapshot.Missing[T]()
	default:
		return snapshot.Lookup[T]{Failures: failure("get "+at.plural+"/"+name+" in "+at.namespace, err)}
	}
}

// readControllers lists every Deployment only if the chart's label finds none in a
// cluster that has Karpenter's API.
func (r reader) readControllers(ctx context.Context, k *snapshot.Kubernetes) {
	found, err := r.list(ctx, deployments.in(""), "app.kubernetes.io/name="+chartName)
	if err == nil && len(found.Deployments) == 0 && r.served[providerGroup] != nil {
		found, err = r.list(ctx, deployments.in(""), "")
	}
	if err != nil {
		k.Deployments.Failures = failure("list deployments", err)
		return
	}
	for i := range found.Deployments {
		d, subject := &found.Deployments[i], string(found.Deployments[i].ServiceAccount)
		parallel.Do(
			func() { d.Pods = r.readPods(ctx, d.Namespace, found.podSelectors[i]) },
			func() {
				snapshot.Put(&k.ServiceAccountRoles, subject, getOne(ctx, r.Client, serviceAccounts.in(d.Namespace), d.ServiceAccount.Name(),
					func(o Objects) string { return o.ServiceAccountRoles[subject] }))
			},
			func() {
				snapshot.Put(&k.GlobalSettings, d.Namespace, getOne(ctx, r.Client, configMaps.in(d.Namespace), globalSettingsName,
					func(o Objects) snapshot.ControllerSettings { return o.GlobalSettings[d.Namespace] }))
			})
	}
	k.Deployments = snapshot.Have(found.Deployments)
}

func (r reader) readPods(ctx context.Context, namespace, selector string) snapshot.Lookup[[]snapshot.Pod] {
	found, err := r.list(ctx, pods.in(namespace), selector)
	if err != nil {
		return snapshot.Lookup[[]snapshot.Pod]{Failures: failure("list pods in "+namespace, err)}
	}
	slices.SortFunc(found.pods, func(a, b snapshot.Pod) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.Name, b.Name))
	})
	return snapshot.Have(found.pods)
}
