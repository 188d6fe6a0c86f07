package install

import (
	"strings"
	"time"

	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const (
	// Most nodes join within two minutes. Windows and bare metal take longer to boot.
	joinTime     = 7 * time.Minute
	slowJoinTime = 14 * time.Minute
	// Karpenter terminates a node that has not joined in 15 minutes, so one that is
	// far older lacks its tags for another reason.
	joinEvidenceAge = time.Hour
)

// findUnjoinedNodes goes by the NodeClaim tag, which Karpenter adds once a node has joined.
func (a *resolution) findUnjoinedNodes(c *cluster) {
	in := c.install
	in.Unjoined = map[string]bool{}
	if !hasTag(karpenter.EraOf(karpenter.Nearest(in.Version.Running), c.poolKey()).Later, karpenter.NodeClaimTag) {
		return
	}
	for _, nodes := range c.members {
		var lastJoined time.Time
		for _, node := range nodes {
			if hasTag(node.Tags, karpenter.NodeClaimTag) && node.LaunchedAt.After(lastJoined) {
				lastJoined = node.LaunchedAt
			}
		}
		overdue := lists.Filter(nodes, func(node *snapshot.Instance) bool { return node.LaunchedAt.After(lastJoined) && a.isOverdue(node) })
		// One node of a pool that has worked may just be a bad machine.
		if len(overdue) > 1 || lastJoined.IsZero() {
			for _, node := range overdue {
				in.Unjoined[node.ID] = true
			}
		}
	}
}

func (a *resolution) isOverdue(node *snapshot.Instance) bool {
	allowed := joinTime
	if node.Windows || strings.Contains(node.Type, ".metal") {
		allowed = slowJoinTime
	}
	return node.State == "running" && !a.isWithin(allowed, node.LaunchedAt) && a.isWithin(joinEvidenceAge, node.LaunchedAt)
}
