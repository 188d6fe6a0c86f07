package install_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// changes can each be made to a cluster, in any order and with any neighbour. The
// listing of roles is never denied: the fully observed account would still have them.
var changes = map[string]func(c, neighbour *cluster){
	"IRSA":               func(c, _ *cluster) { c.UseIRSA() },
	"no association":     func(c, _ *cluster) { c.RemoveAssociation() },
	"no activity":        func(c, _ *cluster) { c.RemoveActivity() },
	"no nodes":           func(c, _ *cluster) { c.RemoveNodes() },
	"no templates":       func(c, _ *cluster) { c.RemoveTemplates() },
	"no resources":       func(c, _ *cluster) { c.RemoveResources() },
	"no control plane":   func(c, _ *cluster) { c.RemoveControlPlane() },
	"no queue":           func(c, _ *cluster) { delete(c.Region.Queues, c.Queue) },
	"unscoped policy":    func(c, _ *cluster) { c.PutPolicy(iam.NameOf(c.Controller), unscoped) },
	"ready-made profile": func(c, _ *cluster) { useReadyMadeProfile(c, c.Name+"_2024") },
	"idle class":         func(c, _ *cluster) { c.AddProfile("gpu", putNodeRole(c, "gpu-"+c.Name), day) },
	"stale IRSA role":    func(c, _ *cluster) { putIRSARole(c, "old-"+c.Name, chart, c.Policy) },
	"rival in use": func(c, _ *cluster) {
		c.AddCall(putIRSARole(c, "rival-"+c.Name, "ops:karpenter", c.Policy), time.Minute)
	},
	"bystanders":          func(c, _ *cluster) { addBystanders(c) },
	"Pod Identity hub":    func(c, neighbour *cluster) { runIn(neighbour, c, install.FromPodIdentity) },
	"IRSA hub":            func(c, neighbour *cluster) { runIn(neighbour, c, install.FromIRSA) },
	"shared role":         func(c, neighbour *cluster) { c.Associate(chart, neighbour.Controller) },
	"neighbour's launch":  func(c, neighbour *cluster) { c.AddTemplate(neighbour.Controller, time.Minute) },
	"neighbour's node":    func(c, neighbour *cluster) { c.AddNode(time.Hour).Tags[karpenter.JoinedClusterTag] = neighbour.Name },
	"--cluster":           func(c, _ *cluster) { c.Snapshot.Scope.Clusters = []string{c.Name} },
	"--controller-role":   func(c, _ *cluster) { c.Snapshot.Scope.ControllerRoles = map[string]string{c.Name: c.Controller} },
	"Pod Identity denied": func(c, _ *cluster) { denyPodIdentity(c) },
	"CloudTrail denied":   func(c, _ *cluster) { c.Deny("cloudtrail:*", "") },
	"policies denied":     func(c, _ *cluster) { c.Deny("iam:GetPolicy", c.Name) },
}

// Every test that calls resolve checks this for its own account. This one does for
// accounts that nobody thought of.
func TestLiveScanConcludesWhatFullObservationWould(t *testing.T) {
	t.Parallel()
	names := lists.Keys(changes)
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, account := rand.New(rand.NewPCG(seed, 1)), accounttest.New()
			clusters := []*cluster{account.AddCluster(east, "prod"), account.AddCluster(east, "dev"), account.AddCluster(west, "edge")}
			for range 1 + random.IntN(6) {
				order, name := random.Perm(len(clusters)), names[random.IntN(len(names))]
				c, neighbour := clusters[order[0]], clusters[order[1]]
				t.Logf("%s: %s (neighbour %s)", c.Name, name, neighbour.Name)
				changes[name](c, neighbour)
			}
			resolve(t, account)
		})
	}
}

func TestFewOfManyRolesAreRead(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(*cluster){
		"by service account": func(c *cluster) { putIRSARole(c, "x", chart, c.Policy) },
		"by template":        func(c *cluster) { c.AddTemplate(putIRSARole(c, "x", "z:z", c.Policy), day) },
		"by CloudTrail":      func(c *cluster) { c.AddCall(putIRSARole(c, "x", "z:z", c.Policy), time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd().RemoveController()
			for n := range 1200 {
				putIRSARole(c, fmt.Sprint("app-", n), fmt.Sprint("apps:app-", n), allowing("s3:GetObject"))
			}
			build(c)
			same(t, "controllers", "prod=x by irsa", controllersOf(resolve(t, c.Account)))
			for seed := range uint64(5) {
				same(t, "roles read", []string{"prod-node", "x"}, lists.Map(lists.Keys(observe(t, c.Account, seed).Roles), iam.NameOf))
			}
		})
	}
}

func TestObservationThatASnapshotLacksIsAGap(t *testing.T) {
	t.Parallel()
	c := newProd()
	seen := c.Observed()
	seen.Regions[east].Images = nil
	got := install.NewResolver(new(access.Parser)).Resolve(seen, c.Settings())
	same(t, "gaps", []string{"us-east-1/prod ec2:DescribeImages [images]"}, gapsOf(got))
}
