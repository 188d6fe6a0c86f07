package install_test

import (
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

// chainTo gives Karpenter's pod a role from which Pod Identity goes on to the target.
func chainTo(c *cluster, target string) {
	c.Associate(chart, c.PutRole("hop", podTrust, allowing("sts:AssumeRole")))
	c.EditAssociation(chart, func(a *snapshot.Association) { a.TargetRole = target })
}

// addBystanders adds roles with broad or similar rights that are no controller.
func addBystanders(c *cluster) {
	c.Associate("ci:runner", c.PutRole("admin", podTrust, allowing("*")))
	c.Associate("karpenter:log-shipper", c.PutRole("logs", podTrust, allowing("logs:PutLogEvents")))
	putIRSARole(c, "autoscaler", "kube-system:cluster-autoscaler", allowing("autoscaling:*", "ec2:DescribeLaunchTemplates", "ec2:TerminateInstances"))
	putIRSARole(c, "ebs", "kube-system:ebs-csi-controller-sa", allowing("ec2:*"))
	c.PutRole("KarpenterAdmin-prod", accounttest.Trusting("arn:aws:iam::123456789012:root"), allowing("*"))
	c.PutRole("KarpenterNodeRole-prod", accounttest.EC2Trust, c.Policy)
}

func TestController(t *testing.T) {
	t.Parallel()
	const podIdentity = "eks:*PodIdentity*"
	const oldIssuer, ownIssuer = "oidc.eks.us-east-1.amazonaws.com/id/OLD", "keys.example.com/prod"
	tests := map[string]struct {
		build  func(*cluster)
		denied string
		scope  snapshot.Scope
		want   string
	}{
		"bystanders alone": {want: "prod has none", build: func(*cluster) {}},
		"the flag wins": {want: "prod=admin by flag", scope: snapshot.Scope{ControllerRoles: map[string]string{"prod": "admin"}}, build: func(c *cluster) {
			c.Associate(chart, c.PutRole("x", podTrust, c.Policy))
		}},
		"Pod Identity under opaque names": {want: "prod=x by pod-identity", build: func(c *cluster) { c.Associate("a:b", c.PutRole("x", podTrust, c.Policy)) }},
		"IRSA under opaque names":         {want: "prod=x by irsa", build: func(c *cluster) { putIRSARole(c, "team/x", "a:b", unscoped) }},
		"a policy that grants nothing":    {want: "prod=x by irsa", build: func(c *cluster) { putIRSARole(c, "x", "ops:blue-karpenter", "{") }},
		"an unusual name and no rights":   {want: "prod=x by irsa", build: func(c *cluster) { putIRSARole(c, "x", "ops:karpenter-sa", "{") }},
		"an unusual name among others": {want: "prod=x by irsa", build: func(c *cluster) {
			putIRSARole(c, "karpenter-alerts", "kube-system:node-alerts", "{}")
			putIRSARole(c, "x", "ops:karpenter-sa", "{}")
		}},
		"a broken trust policy": {want: "prod=x by pod-identity", build: func(c *cluster) { c.Associate(chart, c.PutRole("x", "{}", c.Policy)) }},
		"a boundary that shapes a broad policy": {want: "prod=x by irsa", build: func(c *cluster) {
			c.EditRole(putIRSARole(c, "x", "a:b", allowing("*")), func(r *snapshot.Role) { r.Boundary = snapshot.Have(c.PutPolicy("limit", c.Policy)) })
		}},
		"a stale IRSA role": {want: "prod=x by pod-identity", build: func(c *cluster) {
			putIRSARole(c, "KarpenterIRSA-prod", chart, c.Policy)
			c.Associate("a:b", c.PutRole("x", podTrust, c.Policy))
		}},
		"a stale IRSA role, with Pod Identity unread": {want: "prod=x by launch-template", denied: podIdentity, build: func(c *cluster) {
			putIRSARole(c, "KarpenterIRSA-prod", chart, c.Policy)
			c.AddTemplate(c.PutRole("x", podTrust, c.Policy), day)
		}},
		"two IRSA roles, of which one makes templates": {want: "prod=x by irsa", build: func(c *cluster) {
			putIRSARole(c, "KarpenterIRSA-prod", chart, c.Policy)
			c.AddTemplate(putIRSARole(c, "x", chart, unscoped), day)
		}},
		"two IRSA roles, of which one is heard": {want: "prod=x by irsa", build: func(c *cluster) {
			putIRSARole(c, "KarpenterIRSA-prod", chart, c.Policy)
			c.AddCall(putIRSARole(c, "x", chart, unscoped), time.Minute)
		}},
		"an association that no pod uses": {want: "prod=x by irsa", build: func(c *cluster) {
			c.Associate(chart, c.PutRole("new", podTrust, c.Policy))
			c.AddTemplate(putIRSARole(c, "x", "karpenter:karpenter", c.Policy), day)
		}},
		"a template from before Pod Identity": {want: "prod=x by pod-identity", build: func(c *cluster) {
			c.Associate(chart, c.PutRole("x", podTrust, c.Policy))
			c.AddTemplate(putIRSARole(c, "old", chart, c.Policy), day)
		}},
		"a service account that only ends in karpenter": {want: "prod=x by irsa", build: func(c *cluster) {
			c.Associate("monitoring:exporter-karpenter", c.PutRole("exporter", podTrust, allowing("logs:*")))
			putIRSARole(c, "x", chart, c.Policy)
		}},
		"a role that the pod's role may assume": {want: "prod=x by grants", build: func(c *cluster) {
			putIRSARole(c, "hop", chart, accounttest.Assuming(c.PutRole("x", accounttest.Trusting(accounttest.ID), c.Policy)))
		}},
		"a role that trusts the pod's role": {want: "prod=x by grants", build: func(c *cluster) {
			c.PutRole("x", accounttest.Trusting(putIRSARole(c, "hop", chart, "{}")), c.Policy)
		}},
		"a role to assume in another account": {want: "", build: func(c *cluster) {
			c.RemoveResources().PutRole("hop", c.IRSATrust(c.Issuer, chart), accounttest.Assuming("arn:aws:iam::999999999999:role/x"))
		}},
		"a node's role that is heard": {want: "prod=KarpenterNodeRole-prod by grants", build: func(c *cluster) { c.AddCall(c.RoleARN("KarpenterNodeRole-prod"), time.Minute) }},
		"a name that ends in another cluster's": {want: "preprod=karpenter-preprod by grants", denied: podIdentity, build: func(c *cluster) {
			c.RemoveResources().AddCluster(west, "preprod").RemoveController().PutRole("karpenter-preprod", podTrust, unscoped)
		}},
		"a name that begins with another cluster's": {want: "prod-2=karpenter-prod-2 by grants", denied: podIdentity, build: func(c *cluster) {
			c.RemoveResources().AddCluster(east, "prod-2").RemoveController().PutRole("karpenter-prod-2", podTrust, unscoped)
		}},
		"the roles of clusters out of scope": {want: "prod has none", scope: snapshot.Scope{Clusters: []string{"prod"}}, build: func(c *cluster) {
			c.PutRole("x", c.IRSATrust(c.AddCluster(east, "dev").RemoveController().Issuer, chart), unscoped)
			c.AddCluster(east, "test").RemoveController().Associate(chart, c.PutRole("karpenter-non-prod", podTrust, unscoped))
		}},
		"a target role": {want: "prod=x by pod-identity", build: func(c *cluster) {
			chainTo(c, c.PutRole("x", "{}", c.Policy))
		}},
		"a target role in another account": {want: "", build: func(c *cluster) {
			c.PutRole("x", "{}", unscoped)
			chainTo(c.RemoveResources(), "arn:aws:iam::999999999999:role/x")
		}},
		"one role for two clusters": {want: "dev=x by pod-identity, prod=x by pod-identity", build: func(c *cluster) {
			c.Associate(chart, c.PutRole("x", podTrust, unscoped))
			c.AddCluster(east, "dev").RemoveController().Associate(chart, c.RoleARN("x"))
		}},
		"a neighbour with this cluster's policy": {want: "dev=dev-karpenter by pod-identity, prod has none", build: func(c *cluster) {
			c.AddCluster(east, "dev").PutRole("dev-karpenter", podTrust, c.Policy)
		}},
		"a namesake in another region": {want: "prod is unread, prod=prod-karpenter-us-west-2 by grants", denied: podIdentity, build: func(c *cluster) { c.AddCluster(west, "prod").RemoveActivity() }},
		"a lost association":           {want: "prod=x by grants", build: func(c *cluster) { c.PutRole("x", podTrust, c.Policy) }},
		"Pod Identity unread":          {want: "prod=x by grants", denied: podIdentity, build: func(c *cluster) { c.PutRole("x", podTrust, unscoped) }},
		"Pod Identity unread, and two roles that might be": {want: "prod is unread", denied: podIdentity, build: func(c *cluster) {
			c.PutRole("x", podTrust, unscoped)
			c.PutRole("y", podTrust, unscoped)
		}},
		"EKS unread":             {want: "prod=x by grants", denied: "eks:*", build: func(c *cluster) { putIRSARole(c, "x", "a:b", c.Policy) }},
		"a cluster made again":   {want: "prod=x by grants", build: func(c *cluster) { c.RemoveResources().PutRole("x", c.IRSATrust(oldIssuer, chart), c.Policy) }},
		"scaled to zero":         {want: "prod=x by irsa", build: func(c *cluster) { c.RemoveResources().PutRole("x", c.IRSATrust(c.Issuer, chart), c.Policy) }},
		"EKS without Karpenter":  {want: "", build: func(c *cluster) { c.RemoveResources().EKS.ControlPlane.Value.AutoMode = true }},
		"only a profile is left": {want: "prod has none", build: func(c *cluster) { c.RemoveNodes().RemoveTemplates().RemoveControlPlane() }},
		"not on EKS": {want: "prod=karpenter.kube-system.sa.prod by grants", build: func(c *cluster) {
			c.RemoveControlPlane()
			c.PutRole("karpenter.kube-system.sa.prod", c.IRSATrust(ownIssuer, chart), allowing("ec2:*"))
		}},
		"running on a node's role": {want: "prod=prod-node by launch-template", build: func(c *cluster) { c.AddTemplate(c.NodeRole, day) }},
		"a role that outlived its cluster": {want: "prod has none", build: func(c *cluster) {
			c.RemoveControlPlane()
			c.AddTemplate(putIRSARole(c, "karpenter-prod", chart, c.Policy), day)
		}},
		"a stale IRSA role, with Pod Identity unread and no template": {want: "prod=prod-new by grants", denied: podIdentity, build: func(c *cluster) {
			c.Associate(chart, c.PutRole("prod-new", podTrust, c.Policy))
			putIRSARole(c, "prod-old", chart, c.Policy)
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd().RemoveController()
			c.Snapshot.Scope = test.scope
			c.Deny(test.denied, "")
			addBystanders(c)
			test.build(c)
			same(t, "controllers", test.want, controllersOf(resolve(t, c.Account)))
		})
	}
}

func TestRivalRoles(t *testing.T) {
	t.Parallel()
	type ages = map[string]time.Duration
	const byPod, byIRSA = "prod=pod by pod-identity", "prod=irsa by irsa"
	tie := []string{"us-east-1/prod --controller-role [controller]"}
	for name, test := range map[string]struct {
		lastUse, lastCall, template ages
		unreadPolicy                bool
		want, other                 string
		gaps                        []string
	}{
		"nothing tells":      {want: byPod, other: "irsa"},
		"one was never used": {lastUse: ages{"irsa": time.Hour}, want: byIRSA, other: "pod"},
		"one fell idle":      {lastUse: ages{"irsa": time.Hour, "pod": 9 * day}, want: byIRSA, other: "pod"},
		"the move broke it":  {lastUse: ages{"irsa": 3 * day}, want: byPod, other: "irsa"},
		"one cannot be read": {unreadPolicy: true, want: byPod, other: "irsa", gaps: []string{"us-east-1/prod iam:GetPolicy [controller]"}},

		"both are in use": {lastUse: ages{"irsa": time.Hour, "pod": 3 * time.Hour}, want: byIRSA, other: "pod", gaps: tie},
		"both are in use, and one made a template long ago": {
			lastUse: ages{"irsa": time.Hour, "pod": 3 * time.Hour}, template: ages{"pod": 5 * day}, want: byIRSA, other: "pod", gaps: tie,
		},
		"both are in use, and one has just made a template": {
			lastUse: ages{"irsa": time.Hour, "pod": 3 * time.Hour}, template: ages{"pod": time.Minute}, want: byPod, other: "irsa",
		},
		"both were used today, and CloudTrail shows that one stopped": {
			lastUse: ages{"irsa": time.Hour, "pod": 3 * time.Hour}, lastCall: ages{"irsa": time.Hour, "pod": time.Minute}, want: byPod, other: "irsa",
		},
		"CloudTrail shows both calling": {lastCall: ages{"irsa": time.Minute, "pod": 2 * time.Minute}, want: byPod, other: "irsa", gaps: tie},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProd().RemoveController()
			c.Associate(chart, c.PutRole("pod", podTrust, c.Policy))
			putIRSARole(c, "irsa", "karpenter:karpenter", c.Policy)
			for role, ago := range test.lastUse {
				c.SetLastUsed(c.RoleARN(role), ago)
			}
			for role, ago := range test.lastCall {
				c.AddCall(c.RoleARN(role), ago)
			}
			for role, age := range test.template {
				c.AddTemplate(role, age)
			}
			if test.lastCall == nil {
				c.Deny("cloudtrail:*", "")
			}
			if test.unreadPolicy {
				c.Deny("iam:GetPolicy", "irsa")
			}
			got := resolve(t, c.Account)
			same(t, "controllers", test.want, controllersOf(got))
			same(t, "gaps", test.gaps, gapsOf(got))
			same(t, "notes on the other", 1, len(lists.Filter(got.Notes, func(n snapshot.Note) bool { return strings.Contains(n.Message, "("+test.other+")") })))
		})
	}
}

func TestTieBetweenRolesIsAGapUntilTheUserNamesOne(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveController()
	putIRSARole(c, "blue", chart, c.Policy)
	putIRSARole(c, "green", chart, c.Policy)
	same(t, "gaps", []gap.Gap{{
		Kind: gap.Setting, Account: accounttest.ID, Region: east, Cluster: "prod", Affects: []gap.Part{gap.Controller}, Operation: "--controller-role",
		Error: "nothing shows which of blue, green is the controller of prod; name it with this flag",
	}}, resolve(t, c.Account).Gaps)

	c.Snapshot.Scope.ControllerRoles = map[string]string{"prod": "green"}
	same(t, "controller", c.RoleARN("green"), resolveOne(t, c).Controller.Value)
}

func TestAssociationThatThePodHasNotPickedUpIsAGap(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveController()
	c.Associate(chart, c.PutRole("new", podTrust, c.Policy))
	c.AddCall(putIRSARole(c, "old", chart, c.Policy), time.Minute)
	same(t, "gaps", []string{"us-east-1/prod --controller-role [controller]"}, gapsOf(resolve(t, c.Account)))

	c.AddCall(c.RoleARN("new"), time.Second)
	same(t, "controller after the restart", c.RoleARN("new"), resolveOne(t, c).Controller.Value)
}

func TestIdleRoleDoesNotEndTheSearch(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveController()
	c.SetLastUsed(putIRSARole(c, "KarpenterIRSA-prod", chart, c.Policy), 90*day)
	c.SetLastUsed(putIRSARole(c, "x", "ops:autoscaler", c.Policy), time.Hour)
	same(t, "controller", c.RoleARN("x"), resolveOne(t, c).Controller.Value)
}

func TestDeletedCreatorIsNoControllerEvenUnread(t *testing.T) {
	t.Parallel()
	c := newProd().RemoveController()
	c.AddTemplate("deleted", time.Hour)
	c.Deny("iam:GetRole", "deleted")
	same(t, "controllers", "prod has none", controllersOf(resolve(t, c.Account)))
}
