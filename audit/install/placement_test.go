package install_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// runIn moves a cluster's controller to a pod in the hub.
func runIn(hub, spoke *cluster, source install.Source) {
	serviceAccount := spoke.Name + ":karpenter"
	if spoke.RemoveAssociation(); source == install.FromPodIdentity {
		hub.Associate(serviceAccount, spoke.Controller)
		return
	}
	spoke.EditRole(spoke.Controller, func(role *snapshot.Role) { role.Trust = hub.IRSATrust(hub.Issuer, serviceAccount) })
}

func TestHub(t *testing.T) {
	t.Parallel()
	for _, source := range []install.Source{install.FromPodIdentity, install.FromIRSA} {
		guest := "prod=prod-karpenter by " + string(source) + " in hub"
		const own = "hub=hub-karpenter by pod-identity"
		for name, test := range map[string]struct {
			hubRegion    string
			ownKarpenter bool
			change       func(spoke *cluster)
			want         string
		}{
			"with templates":                 {want: guest},
			"without templates":              {want: guest, change: func(c *cluster) { c.RemoveTemplates() }},
			"with only its policy to go by":  {want: guest, change: func(c *cluster) { c.RemoveActivity().RemoveTemplates() }},
			"with a Karpenter of its own":    {want: own + ", " + guest, ownKarpenter: true},
			"with its own, and no templates": {want: own + ", " + guest, ownKarpenter: true, change: func(c *cluster) { c.RemoveTemplates() }},
			"in another region":              {want: guest, hubRegion: west},
			"in another region, with its own": {
				want: guest + ", hub=hub-karpenter-us-west-2 by pod-identity", hubRegion: west, ownKarpenter: true,
			},
			"out of scope":        {want: guest, ownKarpenter: true, change: func(c *cluster) { c.Snapshot.Scope.Clusters = []string{"prod"} }},
			"alone in scope":      {want: own, ownKarpenter: true, change: func(c *cluster) { c.Snapshot.Scope.Clusters = []string{"hub"} }},
			"for a spoke off EKS": {want: guest, change: func(c *cluster) { c.RemoveControlPlane().AddTemplate(c.Controller, time.Minute) }},
			"with the spoke's old role left behind": {want: guest, change: func(c *cluster) {
				putIRSARole(c.RemoveTemplates(), "old", chart, c.Policy)
			}},
			"with the spoke's nodes in the hub's security group": {want: guest, change: func(c *cluster) {
				for _, node := range c.Nodes() {
					node.SecurityGroups = []string{c.Region.EKS["hub"].ControlPlane.Value.SecurityGroup}
				}
			}},
			"named by flag": {want: "prod=prod-karpenter by flag in hub", change: func(c *cluster) {
				c.RemoveTemplates().Snapshot.Scope.ControllerRoles = map[string]string{"prod": "prod-karpenter"}
			}},
		} {
			t.Run(string(source)+" "+name, func(t *testing.T) {
				t.Parallel()
				spoke := newProd()
				hub := spoke.AddCluster(cmp.Or(test.hubRegion, east), "hub")
				if !test.ownKarpenter {
					hub.RemoveController().RemoveResources()
				}
				runIn(hub, spoke, source)
				if test.change != nil {
					test.change(spoke)
				}
				got := resolve(t, spoke.Account)
				same(t, "controllers", test.want, controllersOf(got))
				same(t, "gaps", nil, got.Gaps)
				for _, in := range got.Installs {
					same(t, "name conflicts", nil, in.NameConflicts)
					if in.Name == "prod" && !in.OutOfScope {
						same(t, "the host's issuer", hub.Issuer, in.Host.Value.EKS.Value.Issuer)
						same(t, "has an association", source == install.FromPodIdentity, in.Associations[spoke.Controller].Found())
					}
				}
			})
		}
	}
}

func TestLinkInAnUnreadHubIsUnknown(t *testing.T) {
	t.Parallel()
	spoke := newProd()
	runIn(spoke.AddCluster(east, "hub").RemoveController().RemoveResources(), spoke, install.FromPodIdentity)
	spoke.Deny("eks:ListPodIdentityAssociations", "hub")
	installs := resolve(t, spoke.Account).Installs
	prod, _ := lists.Find(installs, func(in *install.Install) bool { return in.Name == "prod" })
	same(t, "association", snapshot.Unread, prod.Associations[spoke.Controller].State)
}

func TestHubIsToldFromABrokenLink(t *testing.T) {
	t.Parallel()
	trustUnknownCluster := func(c *cluster) {
		c.RemoveAssociation().PutRole("prod-karpenter", c.IRSATrust("oidc.eks.us-east-1.amazonaws.com/id/OTHER", chart), c.Policy)
	}
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string
	}{
		"a hub in an unscanned account": {trustUnknownCluster, "prod=prod-karpenter by launch-template in an unscanned cluster"},
		"a hub in an unscanned region": {want: "prod=prod-karpenter by launch-template in an unscanned cluster", change: func(c *cluster) {
			runIn(c.AddCluster(west, "hub"), c, install.FromPodIdentity)
			c.Snapshot.Scope.Regions = []string{east}
		}},
		"an unknown issuer, and a role that is idle": {want: "prod=prod-karpenter by launch-template", change: func(c *cluster) {
			trustUnknownCluster(c)
			c.Region.Events.Value = nil
			c.SetLastUsed(c.Controller, 9*day)
		}},
		"a cluster that was just made again": {want: "prod=prod-karpenter by launch-template", change: func(c *cluster) {
			trustUnknownCluster(c)
			c.EKS.ControlPlane.Value.CreatedAt = accounttest.Now.Add(-time.Hour)
		}},
		"a lost association": {func(c *cluster) { c.RemoveAssociation() }, "prod=prod-karpenter by launch-template"},
		"a shared role whose second cluster lost its association": {
			want: "dev=prod-karpenter by launch-template, prod=prod-karpenter by pod-identity",
			change: func(c *cluster) {
				c.PutPolicy("prod-karpenter", unscoped)
				c.AddCluster(east, "dev").RemoveController().AddTemplate(c.Controller, day)
			},
		},
		"the orphans of a deleted cluster that shared the role": {want: "gone has none, prod=prod-karpenter by pod-identity", change: func(c *cluster) {
			c.PutPolicy("prod-karpenter", unscoped)
			c.AddCluster(east, "gone").RemoveController().RemoveControlPlane().AddTemplate(c.Controller, day)
		}},
		"orphans, and a neighbour that has launched nothing": {want: "gone has none, prod=prod-karpenter by pod-identity", change: func(c *cluster) {
			c.RemoveResources().PutPolicy("prod-karpenter", unscoped)
			c.AddCluster(east, "gone").RemoveController().RemoveControlPlane().AddTemplate(c.Controller, day)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd()
			test.change(c)
			same(t, "controllers", test.want, controllersOf(resolve(t, c.Account)))
		})
	}
}

// misname has a new cluster's controller work under the name of prod, and returns
// that cluster. Nothing shows yet that it has launched anything.
func misname(prod *cluster) *cluster {
	dev := prod.AddCluster(east, "dev").RemoveActivity().RemoveResources()
	dev.ReplaceInPolicy("cluster/dev", "cluster/prod")
	return dev
}

func TestTwoClustersWithOneName(t *testing.T) {
	t.Parallel()
	for sign, launch := range map[string]func(prod, dev *cluster){
		"a template's creator": func(prod, dev *cluster) {
			prod.AddTemplate(dev.Controller, time.Hour)
			node := prod.AddNode(time.Hour)
			node.Profile, node.SecurityGroups = prod.AddProfile("default", dev.NodeRole, day), []string{"sg-workers"}
		},
		"EKS's tag":        func(prod, _ *cluster) { prod.AddNode(time.Hour).Tags[karpenter.JoinedClusterTag] = "dev" },
		"a security group": func(prod, dev *cluster) { prod.AddNode(time.Hour).SecurityGroups = []string{dev.SecurityGroup} },
	} {
		for scope, reportedBy := range map[string]string{"": "dev", "dev": "dev", "prod": "prod"} {
			t.Run(sign+" --cluster="+scope, func(t *testing.T) {
				t.Parallel()
				prod := newProd()
				dev := misname(prod)
				launch(prod, dev)
				prod.Snapshot.Scope.Clusters = lists.Names([]string{scope})

				got := resolve(t, prod.Account)
				conflicts := map[string][]install.NameConflict{}
				for _, in := range lists.Filter(got.Installs, func(in *install.Install) bool { return !in.OutOfScope }) {
					if len(in.NameConflicts) > 0 {
						conflicts[in.Name] = in.NameConflicts
					}
					own := map[string]struct {
						controller string
						nodes      []*snapshot.Instance
					}{"prod": {prod.Controller, prod.Nodes()[:2]}, "dev": {dev.Controller, prod.Nodes()[2:]}}[in.Name]
					same(t, in.Name+"'s controller", own.controller, in.Controller.Value)
					same(t, in.Name+"'s nodes", own.nodes, in.Nodes.Value)
					same(t, in.Name+"'s setting", "prod", in.NameSetting)
				}
				same(t, "conflicts", map[string][]install.NameConflict{
					reportedBy: {{Role: dev.Controller, Host: "dev", Name: "prod", OtherRole: prod.Controller}},
				}, conflicts)
				same(t, "gaps", nil, got.Gaps)
			})
		}
	}
}

func TestPolicyWrittenForANeighbourThatHasItsOwnController(t *testing.T) {
	t.Parallel()
	prod := newProd()
	dev := misname(prod)
	installs := resolve(t, prod.Account).Installs
	same(t, "conflicts in dev", []install.NameConflict{
		{Role: dev.Controller, Host: "dev", Name: "prod", OtherRole: prod.Controller, ByPolicyAlone: true},
	}, installs[0].NameConflicts)
	same(t, "conflicts in prod", nil, installs[1].NameConflicts)
}

func TestNameThatFitsNoCluster(t *testing.T) {
	t.Parallel()
	typo := newProd().RemoveController().RemoveControlPlane()
	dev := misname(typo)
	for _, node := range typo.Nodes() {
		node.Tags[karpenter.JoinedClusterTag] = "dev"
	}
	typo.RemoveTemplates().AddTemplate(dev.Controller, day)
	in := resolveOne(t, dev)
	same(t, "name and setting", []string{"dev", "prod"}, []string{in.Name, in.NameSetting})
	same(t, "conflicts", []install.NameConflict{{Role: dev.Controller, Host: "dev", Name: "prod"}}, in.NameConflicts)
	same(t, "nodes", typo.Nodes(), in.Nodes.Value)
}

func TestNoNameConflict(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(prod *cluster){
		"a leftover role with a neighbour's policy": func(prod *cluster) {
			dev := misname(prod)
			dev.SetLastUsed(dev.Controller, 90*day)
		},
		"clusters that share a security group": func(prod *cluster) {
			dev := prod.AddCluster(east, "dev")
			dev.PutPolicy("dev-karpenter", unscoped)
			prod.AddNode(time.Hour).SecurityGroups = []string{dev.SecurityGroup}
		},
		"one name in two regions": func(prod *cluster) { prod.AddCluster(west, "prod") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prod := newProd()
			change(prod)
			installs := resolve(t, prod.Account).Installs
			same(t, "installs", 2, len(installs))
			for _, in := range installs {
				same(t, "conflicts", nil, in.NameConflicts)
				same(t, "setting", in.Name, in.NameSetting)
			}
		})
	}
}
