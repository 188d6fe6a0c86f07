package gap

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMergeJoinsWhatOneFailureAffects(t *testing.T) {
	t.Parallel()
	failure := func(cluster string, affects ...Part) Gap {
		return Gap{Kind: Read, Cluster: cluster, Operation: "iam:GetRole", Affects: affects}
	}
	got := Merge([]Gap{failure("b", Queue), failure("a", Policies), failure("b"), failure("a", NodeRoles, Policies)})
	if diff := cmp.Diff([]Gap{failure("a", NodeRoles, Policies), failure("b")}, got); diff != "" {
		t.Error(diff)
	}
}

func TestGapOfOneClusterLeavesItsNeighbourAlone(t *testing.T) {
	t.Parallel()
	g := Gap{Account: "1", Region: "us-east-1", Cluster: "prod", Affects: []Part{Queue}}
	got := []bool{g.Covers("1", "us-east-1", "prod"), g.Covers("1", "", ""), g.Covers("1", "us-east-1", "dev"), g.MayAffect(Nodes), Gap{}.MayAffect(Nodes)}
	if diff := cmp.Diff([]bool{true, true, false, false, true}, got); diff != "" {
		t.Error(diff)
	}
}
