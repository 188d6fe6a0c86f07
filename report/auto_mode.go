package report

import (
	"slices"

	"github.com/karpaudit/karpaudit/audit/karpenter"
)

// AutoMode is the part of a cluster that EKS Auto Mode runs.
type AutoMode struct {
	// ClusterRole is the ARN of the role with which it launches nodes.
	ClusterRole string `json:"clusterRole"`
	// Instances counts its nodes, which are among the cluster's.
	Instances int `json:"instances"`
}

// IsAutoMode reports whether v stands for EKS Auto Mode, which has no version.
func (v Version) IsAutoMode() bool { return v.Source == karpenter.FromAutoMode }

// AddAutoMode adds the results of EKS Auto Mode to those of the same cluster's own Karpenter.
func (c *Cluster) AddAutoMode(other Cluster) {
	c.AutoMode = other.AutoMode
	c.Instances, c.InstancesUnread = c.Instances+other.Instances, c.InstancesUnread || other.InstancesUnread
	c.NodeRoles, c.NodeClasses = slices.Concat(c.NodeRoles, other.NodeRoles), slices.Concat(c.NodeClasses, other.NodeClasses)
	bestFirst := []Status{"", Pass, Unknown, Fail}
	for rule, status := range other.Checks {
		if slices.Index(bestFirst, status) > slices.Index(bestFirst, c.Checks[rule]) {
			c.Checks[rule] = status
		}
	}
}

// runs reports whether the cluster has the one of Karpenter and Auto Mode that f is about.
func (c *Cluster) runs(f *Finding) bool {
	if f.Version.IsAutoMode() {
		return c.AutoMode != AutoMode{}
	}
	return !c.Version.IsAutoMode()
}
