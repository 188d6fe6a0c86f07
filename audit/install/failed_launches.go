package install

import (
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// describeFailedLaunches keeps the instances that a key may have ended, unless a later
// one of their class has started.
func (a *resolution) describeFailedLaunches(c *cluster) {
	in := c.install
	query := snapshot.Query{Kind: snapshot.InstancesQuery, Region: in.Region, Name: snapshot.FailedLaunches}
	failed := observe(&a.observations, query, a.encryption(in.Region).FailedLaunches)
	// Where the nodes cannot be listed either, that is the gap.
	if in.Nodes.Found() {
		a.needUnlessDenied(c, gap.Keys, "Instances that ended at launch", failed.Failures)
	}
	if len(failed.Value) == 0 {
		return
	}
	lastStart := map[classKey]time.Time{}
	for _, node := range lists.Filter(in.Nodes.Value, hasStarted) {
		if class := classKeyOf(node.Tags); node.LaunchedAt.After(lastStart[class]) {
			lastStart[class] = node.LaunchedAt
		}
	}
	in.FailedLaunches = lists.Filter(failed.Value, func(launch snapshot.FailedLaunch) bool {
		isOwn := karpenter.ClusterOf(launch.Tags) == in.NameSetting && hasTag(launch.Tags, karpenter.AutoModePoolTag) == in.IsAutoMode()
		return isOwn && launch.LaunchedAt.After(lastStart[classKeyOf(launch.Tags)])
	})
}
