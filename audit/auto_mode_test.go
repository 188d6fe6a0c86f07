package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

type autoMode = *accounttest.AutoMode

// newAutoMode returns a cluster with no Karpenter of its own.
func newAutoMode() autoMode {
	return newStaging().RemoveController().RemoveResources().TurnOnAutoMode()
}

var teamTag = snapshot.Tags{"team": "data"}

func denyingAll(action string) string {
	return `{"Effect":"Deny","Action":"` + action + `","Resource":"*"}`
}

func TestAutoMode(t *testing.T) {
	const cannotJoin, cannotLaunch = "fail node-cannot-join", "fail cannot-launch"
	editRole := func(change func(*snapshot.Role)) func(autoMode) {
		return func(m autoMode) { m.EditRole(m.ClusterRole, change) }
	}
	scaleToZero := func(m autoMode) { m.Region.AutoMode.Nodes.Value = nil }
	for name, test := range map[string]struct {
		change func(autoMode)
		want   []string
		says   string
	}{
		"healthy":        {func(autoMode) {}, nil, ""},
		"scaled to zero": {scaleToZero, nil, ""},
		"no pool in sight": {func(m autoMode) {
			scaleToZero(m)
			m.EKS.ControlPlane.Value.AutoModeConfig = snapshot.AutoModeConfig{ClusterRole: m.ClusterRole}
		}, nil, "No node role was found"},
		"termination denied": {func(m autoMode) { m.AddStatements(denyingAll("ec2:TerminateInstances")) }, nil, ""},
		"launch denied":      {func(m autoMode) { m.AddStatements(denyingAll("ec2:CreateFleet")) }, []string{cannotLaunch}, "EKS Auto Mode cannot launch nodes"},
		"passing denied":     {func(m autoMode) { m.AddStatements(denyingAll("iam:PassRole")) }, []string{"fail cannot-pass-role"}, "staging-auto-node"},
		"filling a profile denied": {
			func(m autoMode) { m.AddStatements(denyingAll("iam:AddRoleToInstanceProfile")) }, []string{"fail cannot-manage-instance-profile"}, "",
		},
		"Deny that exempts managed instances": {func(m autoMode) {
			m.AddStatements(`{"Effect":"Deny","Action":"ec2:RunInstances","Resource":"arn:aws:ec2:*:*:instance/*",
				"Condition":{"StringNotEquals":{"ec2:ManagedResourceOperator":"eks.amazonaws.com"}}}`)
		}, nil, ""},
		"no compute policy": {
			editRole(func(role *snapshot.Role) { role.Attached.Value = role.Attached.Value[:2] }),
			[]string{cannotLaunch, "fail cannot-manage-instance-profile", "fail cannot-pass-role"}, "Attach arn:aws:iam::aws:policy/AmazonEKSComputePolicy",
		},
		"own policy in its place fills no profile": {func(m autoMode) {
			editRole(func(role *snapshot.Role) { role.Attached.Value = role.Attached.Value[:2] })(m)
			m.AddStatements(`{"Effect":"Allow","Action":["ec2:CreateFleet","ec2:CreateLaunchTemplate","ec2:CreateTags","ec2:RunInstances","iam:PassRole"],
				"Resource":["arn:aws:ec2:*:*:*","` + m.NodeRole + `"]}`)
		}, []string{"fail cannot-manage-instance-profile"}, "Attach arn:aws:iam::aws:policy/AmazonEKSComputePolicy"},
		"role's tag that the session's overrides": {editRole(func(role *snapshot.Role) { role.Tags.Value["EKS:eks-cluster-name"] = "other" }), nil, ""},
		"session cannot be tagged": {
			editRole(func(role *snapshot.Role) { role.Trust = strings.Replace(role.Trust, `,"sts:TagSession"`, "", 1) }),
			[]string{"fail cannot-assume-role"}, "call sts:TagSession",
		},
		"cluster role is gone": {func(m autoMode) { delete(m.Roles, m.ClusterRole) }, []string{"fail cannot-assume-role"}, "does not exist"},
		"added right to escalate": {
			func(m autoMode) { m.AddStatements(`{"Effect":"Allow","Action":"iam:PutRolePolicy","Resource":"*"}`) }, []string{"fail can-escalate"}, "",
		},

		"built-in pool tagged after launch": {func(m autoMode) { scaleToZero(m); m.AddNode("general-purpose", "default", teamTag) }, nil, ""},
		"own class with a tag on its nodes": {func(m autoMode) { m.AddNode("data", "tagged", teamTag) }, []string{"unknown cannot-launch"}, "in the pool data"},
		"own class tagged after launch":     {func(m autoMode) { m.AddNode("data", "tagged", teamTag); m.AddTemplate("data", "tagged", nil) }, nil, ""},
		"own class that asks for a tag":     {func(m autoMode) { m.AddTemplate("data", "tagged", teamTag) }, []string{cannotLaunch}, "allows no tag of your own"},

		"no access entry":           {func(m autoMode) { scaleToZero(m); delete(m.EKS.AccessEntries, m.NodeRole) }, []string{cannotJoin}, "has no access entry"},
		"entry of Karpenter's type": {func(m autoMode) { m.EKS.AccessEntries[m.NodeRole] = snapshot.Have("EC2_LINUX") }, []string{cannotJoin}, "not EC2,"},
		"entry without its policy": {
			func(m autoMode) { m.EKS.AccessPolicies[m.NodeRole] = snapshot.Have([]string{}) }, []string{cannotJoin}, "without AmazonEKSAutoNodePolicy",
		},
		"scanner with the first release's policy": {func(m autoMode) { m.Deny("eks:ListAssociatedAccessPolicies", "") }, nil, "ListAssociatedAccessPolicies was denied"},
		"closed default key":                      {func(m autoMode) { setDefaultKey(m.Cluster) }, []string{keyClosed}, "EKS Auto Mode cannot use"},
		"default key open to the cluster role":    {func(m autoMode) { setDefaultKey(m.Cluster, accounttest.KeyStatement(m.ClusterRole)) }, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newAutoMode()
			test.change(m)
			r := scan(t, offline(m.Cluster))
			wantVerdicts(t, r, test.want...)
			if said := fmt.Sprint(r.Findings, r.NotChecked); !r.Complete || !strings.Contains(said, test.says) {
				t.Errorf("gaps are %v; want none, and %q in %s", r.Gaps, test.says, said)
			}
		})
	}
}

func TestUnlistedAutoModeNodesAreAGap(t *testing.T) {
	m := newAutoMode()
	m.Deny("ec2:DescribeInstances", snapshot.OfAutoMode)
	if r := scan(t, offline(m.Cluster)); r.Complete || !r.Clusters[0].InstancesUnread {
		t.Errorf("the cluster is %+v, with the gaps %v", r.Clusters[0], r.Gaps)
	}
}

func TestAutoModeIsReadOnlyWhereItIsOn(t *testing.T) {
	c := newStaging()
	server := serve(t, c)
	scan(t, Options{})
	listings := len(server.Calls("ec2:DescribeInstances")) + len(server.Calls("ec2:DescribeLaunchTemplates"))
	if calls := server.Calls("eks:ListAssociatedAccessPolicies"); len(calls) > 0 {
		t.Errorf("a cluster without Auto Mode cost %v", calls)
	}

	m := c.TurnOnAutoMode()
	m.AddTemplate("data", "tagged", teamTag)
	server = serve(t, c)
	r := scan(t, Options{})
	wantVerdicts(t, r, "fail cannot-launch")
	if got := r.Clusters[0].AutoMode; got != (report.AutoMode{ClusterRole: m.ClusterRole, Instances: 2}) {
		t.Errorf("Auto Mode is %+v", got)
	}
	if with := len(server.Calls("ec2:DescribeInstances")) + len(server.Calls("ec2:DescribeLaunchTemplates")); with < listings+2 {
		t.Errorf("a scan listed %d times with Auto Mode, and %d times without", with, listings)
	}
}

func TestKarpenterBesideAutoMode(t *testing.T) {
	c := newStaging()
	m := c.TurnOnAutoMode()
	r := scan(t, offline(c))
	wantVerdicts(t, r)
	if got := r.Clusters[0]; len(r.Clusters) != 1 || got.Instances != 4 || got.Controller != c.Controller || len(got.NodeRoles) != 2 {
		t.Errorf("clusters are %+v", r.Clusters)
	}

	// Each is judged on its own nodes and roles.
	c.AddStatements(denyingAll("ec2:TerminateInstances"))
	m.AddStatements(denyingAll("ec2:CreateFleet"))
	r = scan(t, offline(c))
	wantVerdicts(t, r, "fail cannot-launch", "fail cannot-terminate")
	if launch, terminate := r.Findings[0], r.Findings[1]; launch.Role != m.ClusterRole || terminate.Role != c.Controller || len(terminate.Resources) != 2 {
		t.Errorf("findings are %+v", r.Findings)
	}
	if got := r.Clusters[0].Checks["cannot-launch"]; got != report.Fail {
		t.Errorf("cannot-launch is %s, though it fails for Auto Mode", got)
	}
}

func TestFaultOfASharedNodeRoleIsOneFinding(t *testing.T) {
	c := newStaging()
	m := c.TurnOnAutoMode()
	m.Region.AutoMode.Nodes.Value, c.EKS.ControlPlane.Value.AutoModeConfig.NodeRole = nil, c.NodeRole
	c.EKS.AccessEntries[c.NodeRole], c.EKS.AccessPolicies[c.NodeRole] = c.EKS.AccessEntries[m.NodeRole], c.EKS.AccessPolicies[m.NodeRole]
	c.EditRole(c.NodeRole, func(role *snapshot.Role) {
		role.Inline.Value = []snapshot.Policy{{Name: "stray", Document: accounttest.Allowing("iam:PassRole")}}
	})
	wantVerdicts(t, scan(t, offline(c)), "fail node-over-privileged")
}

func TestRemovingOneOfTheTwoResolvesItsFindings(t *testing.T) {
	for rule, remove := range map[string]func(*accounttest.Cluster){
		"cannot-terminate": func(c *accounttest.Cluster) { c.RemoveController().RemoveResources() },
		"cannot-launch":    func(c *accounttest.Cluster) { c.EKS.ControlPlane.Value.AutoMode = false },
	} {
		c := newStaging()
		c.TurnOnAutoMode().AddStatements(denyingAll("ec2:CreateFleet"))
		c.AddStatements(denyingAll("ec2:TerminateInstances"))
		before := scan(t, offline(c))
		remove(c)
		after := scan(t, offline(c))
		after.CompareLive(before)
		if len(after.Resolved) != 1 || after.Resolved[0].Rule != rule {
			t.Errorf("resolved are %+v, want %s", after.Resolved, rule)
		}
	}
}

func TestFixAddsToAutoModesPolicies(t *testing.T) {
	m := newAutoMode()
	m.AddTemplate("data", "tagged", teamTag)
	var policy strings.Builder
	if err := FixesOf(scan(t, offline(m.Cluster))).Write(&policy, FixFormats()[0]); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(policy.String(), "aws:RequestTag/eks:kubernetes-node-pool-name") {
		t.Fatalf("the fix is not limited to Auto Mode's tags: %s", &policy)
	}
	m.EditRole(m.ClusterRole, func(role *snapshot.Role) {
		role.Inline.Value = []snapshot.Policy{{Name: "fix", Document: policy.String()}}
	})
	wantVerdicts(t, scan(t, offline(m.Cluster)))
}

func TestClusterRoleIsNeverReplaced(t *testing.T) {
	for m, hasKarpenter := range map[autoMode]bool{newAutoMode(): false, newStaging().TurnOnAutoMode(): true} {
		all, _, err := Replace(t.Context(), offline(m.Cluster))
		refused := slices.ContainsFunc(all, func(r Replacement) bool { return r.Role == m.ClusterRole && errors.Is(r.Err, ErrClusterRole) })
		if err != nil || !refused || all.AllProven() != hasKarpenter {
			t.Errorf("replacements are %+v: %v", all, err)
		}
	}
}

func TestExplainAutoModeNode(t *testing.T) {
	m := newAutoMode()
	e, err := Explain(t.Context(), offline(m.Cluster), m.Region.AutoMode.Nodes.Value[0].ID)
	if err != nil || e.Verdict != iam.Allowed || !strings.Contains(e.Notes[0], "service-linked role") {
		t.Errorf("the explanation is %+v: %v", e, err)
	}
}

func TestRedactedAutoModeHasTheSameFindings(t *testing.T) {
	m := newAutoMode()
	m.AddTemplate("data", "tagged", teamTag)
	wantSameFindingsRedacted(t, t, offline(m.Cluster), "key")
}

func TestPlanFollowsAutoMode(t *testing.T) {
	type (
		object  = tfplantest.Object
		entries = []tfplantest.Entry
	)
	compute := func(m autoMode, enabled bool) object {
		return object{"name": m.Name, "role_arn": m.ClusterRole, "compute_config": []any{
			object{"enabled": enabled, "node_pools": []any{"general-purpose"}, "node_role_arn": m.NodeRole},
		}}
	}
	turnOn := func(m autoMode) entries {
		m.EKS.ControlPlane.Value.AutoMode, m.Region.AutoMode = false, snapshot.AutoModeResources{}
		delete(m.EKS.AccessEntries, m.NodeRole)
		return entries{tfplantest.Update("aws_eks_cluster.c", compute(m, false), compute(m, true))}
	}
	entry := func(m autoMode) object {
		return object{"cluster_name": m.Name, "principal_arn": m.NodeRole, "type": "EC2"}
	}
	policy := func(m autoMode) object {
		return object{
			"cluster_name": m.Name, "principal_arn": m.NodeRole, "access_scope": []any{object{"type": "cluster"}},
			"policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy",
		}
	}
	const association = "aws_eks_access_policy_association.p"
	for name, test := range map[string]struct {
		plan func(autoMode) entries
		want []string
	}{
		"turned on": {turnOn, nil},
		"turned on with an older cluster role": {func(m autoMode) entries {
			m.EditRole(m.ClusterRole, func(role *snapshot.Role) { role.Trust = strings.Replace(role.Trust, `,"sts:TagSession"`, "", 1) })
			return turnOn(m)
		}, []string{"fail cannot-assume-role"}},
		"access policy is removed": {func(m autoMode) entries { return entries{tfplantest.Destroy(association, policy(m))} }, []string{"fail node-cannot-join"}},
		"entry without its policy": {func(m autoMode) entries {
			delete(m.EKS.AccessEntries, m.NodeRole)
			return entries{tfplantest.Create("aws_eks_access_entry.e", entry(m))}
		}, []string{"fail node-cannot-join"}},
		"entry with its policy": {func(m autoMode) entries {
			delete(m.EKS.AccessEntries, m.NodeRole)
			return entries{tfplantest.Create("aws_eks_access_entry.e", entry(m)), tfplantest.Create(association, policy(m))}
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newAutoMode()
			plan := tfplantest.JSON(t, "", test.plan(m)...)
			serve(t, m.Cluster)
			r := scan(t, Options{Plan: &File{Name: "plan", Text: plan}})
			wantVerdicts(t, r, test.want...)
			if len(r.Clusters) != 1 || !r.Complete {
				t.Errorf("clusters are %+v, and gaps %v", r.Clusters, r.Gaps)
			}
		})
	}
}
