package collect

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/kube"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
	"github.com/karpaudit/karpaudit/internal/parallel"
)

// kubeContext is what was read through a context of the kubeconfig.
type kubeContext struct {
	name    string
	hosts   []string
	objects snapshot.Lookup[snapshot.Kubernetes]
}

func readContexts(ctx context.Context, names []string, log *slog.Logger) []kubeContext {
	contexts, _ := parallel.Map(names, func(name string) (kubeContext, error) {
		client, err := kube.ForContext(name)
		if err != nil {
			failures := []snapshot.Failure{{Operation: kube.Connect, Error: err.Error()}}
			return kubeContext{name: name, objects: snapshot.Lookup[snapshot.Kubernetes]{Failures: failures}}, nil //nolint:nilerr // it is recorded, and becomes a gap
		}
		client.Log = log
		return kubeContext{name, client.Hosts, client.Read(ctx)}, nil
	})
	return contexts
}

// A site is a cluster's place in a snapshot.
type site struct {
	account         *snapshot.Account
	region, cluster string
}

// addContexts files each context's objects under its cluster, and reads what they lead to.
func (c *Collector) addContexts(ctx context.Context, s *snapshot.Snapshot, contexts []kubeContext, plan Planner) {
	var unmatched []kubeContext
	var changed []*snapshot.Account
	store := func(k kubeContext, at site) {
		snapshot.Put(&at.account.Regions[at.region].Kubernetes, at.cluster, k.objects)
		if !slices.Contains(changed, at.account) {
			changed = append(changed, at.account)
		}
	}
	addGap := func(k kubeContext, problem string) {
		c.addFailures(s, "", "", []snapshot.Failure{{Operation: "--kube-context", Error: fmt.Sprintf("%s: %s", k.name, problem)}}, gap.Kubernetes)
	}
	for _, k := range contexts {
		if !k.objects.Found() {
			addGap(k, k.objects.Failures[0].Error)
		} else if at, ok := c.siteByEndpoint(ctx, s, k.hosts); ok {
			store(k, at)
		} else {
			unmatched = append(unmatched, k)
		}
	}
	for _, k := range unmatched {
		if at, ok := siteByContents(s, k); ok {
			store(k, at)
		} else if failures := k.objects.Value.Deployments.Failures; len(failures) > 0 {
			addGap(k, failures[0].Operation+": "+failures[0].Error)
		} else {
			addGap(k, "neither its address nor its Karpenter's cluster name and region match one cluster of this scan")
		}
	}
	parallel.Each(accountSlots, changed, func(account *snapshot.Account) {
		if reader, err := c.reader(ctx, account.ID); err == nil {
			reader.answer(ctx, account, func() []snapshot.Query { return plan(s, account) }, func() {})
			reader.recheckUnclaimed(ctx, account)
		}
	})
}

// siteByEndpoint tries the clusters that were described before those out of scope.
func (c *Collector) siteByEndpoint(ctx context.Context, s *snapshot.Snapshot, hosts []string) (site, bool) {
	var all []site
	for _, account := range s.Accounts {
		for name, region := range account.Regions {
			all = append(all, lists.Map(region.ClusterNames.Value, func(cluster string) site { return site{account, name, cluster} })...)
		}
	}
	described := lists.GroupBy(all, func(at site) bool {
		held := at.account.Regions[at.region].EKS[at.cluster]
		return held != nil && held.ControlPlane.Tried()
	})
	for _, sites := range [][]site{described[true], described[false]} {
		endpoints, _ := parallel.Map(sites, func(at site) (string, error) { return c.endpointOf(ctx, at), nil })
		for i, endpoint := range endpoints {
			if slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold("https://"+host, endpoint) }) {
				return sites[i], true
			}
		}
	}
	return site{}, false
}

func (c *Collector) endpointOf(ctx context.Context, at site) string {
	if reader, err := c.reader(ctx, at.account.ID); err == nil {
		if cluster, _ := reader.region(at.region).describeCluster(ctx, at.cluster); cluster != nil {
			return aws.ToString(cluster.Endpoint)
		}
	}
	return ""
}

var eksHost = regexp.MustCompile(`\.(eks\.amazonaws\.com(\.cn)?|api\.aws)$`)

// siteByContents places a cluster that is behind a proxy, or not on EKS, by the name
// that its Karpenter is given. A hub, or a second cluster that uses the name, is filed
// in the same region under the name of its context.
func siteByContents(s *snapshot.Snapshot, k kubeContext) (site, bool) {
	objects := k.objects.Value
	for _, d := range lists.Prefer(objects.Deployments.Value, func(d snapshot.Deployment) bool { return !d.UsesKubeconfig }) {
		settings := d.Settings.Over(objects.GlobalSettings[d.Namespace].Value)
		sites := sitesNamed(s, settings.ClusterName.Value, settings.Region.Value)
		// An EKS endpoint that matched none is in another account, where the name means another cluster.
		if len(sites) != 1 || (!d.UsesKubeconfig && slices.ContainsFunc(k.hosts, eksHost.MatchString)) {
			continue
		}
		at := sites[0]
		held := at.account.Regions[at.region].Kubernetes[at.cluster]
		if d.UsesKubeconfig || (held.Found() && !reflect.DeepEqual(held.Value.Deployments, objects.Deployments)) {
			at.cluster = "context " + k.name
		}
		return at, true
	}
	return site{}, false
}

// sitesNamed returns where EKS or a node shows a cluster of the name or, if nowhere,
// where one could be. The region may be empty.
func sitesNamed(s *snapshot.Snapshot, cluster, region string) []site {
	var sites []site
	for _, account := range s.Accounts {
		for name := range account.Regions {
			if cluster != "" && (region == "" || region == name) {
				sites = append(sites, site{account, name, cluster})
			}
		}
	}
	return lists.Prefer(sites, func(at site) bool {
		held := at.account.Regions[at.region]
		return slices.Contains(held.ClusterNames.Value, cluster) ||
			slices.ContainsFunc(held.Nodes.Value, func(node snapshot.Instance) bool { return karpenter.ClusterOf(node.Tags) == cluster })
	})
}
