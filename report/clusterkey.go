package report

import (
	"cmp"

	"github.com/karpaudit/karpaudit/internal/text"
)

// ClusterKey identifies a cluster. With no cluster it stands for a region or an account.
type ClusterKey struct{ Account, Region, Cluster string }

// ClusterKey returns where the finding is.
func (f *Finding) ClusterKey() ClusterKey { return ClusterKey{f.Account, f.Region, f.Cluster} }

// ClusterKey returns the cluster's key.
func (c *Cluster) ClusterKey() ClusterKey { return ClusterKey{c.Account, c.Region, c.Name} }

// ClusterKey returns where the note applies.
func (n *Note) ClusterKey() ClusterKey { return ClusterKey{n.Account, n.Region, n.Cluster} }

func (key ClusterKey) compare(other ClusterKey) int {
	return cmp.Or(cmp.Compare(key.Account, other.Account), cmp.Compare(key.Region, other.Region), cmp.Compare(key.Cluster, other.Cluster))
}

func (key ClusterKey) String() string {
	where := text.JoinNonEmpty(", ", key.Account, key.Region)
	if key.Cluster == "" || where == "" {
		return key.Cluster + where
	}
	return key.Cluster + " (" + where + ")"
}

func (r *Report) clustersByKey() map[ClusterKey]*Cluster {
	clusters := make(map[ClusterKey]*Cluster, len(r.Clusters))
	for i := range r.Clusters {
		clusters[r.Clusters[i].ClusterKey()] = &r.Clusters[i]
	}
	return clusters
}
