package audit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	tf "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

// module is the input of a Terraform module that installs Karpenter in newStaging's cluster.
// It has two independent readings: the resources in a plan, and the account after the apply.
type module struct {
	// Edit is an index of policyEdits, and Holder is "inline" or a managed policy's name.
	Edit   int
	Holder string
	// Identity is pod-identity, irsa or none, and EntryType is empty for no access entry.
	Identity, EntryType, NodeRole       string
	Boundary, NodePolicy                bool
	QueuePolicy, HealthRule, QueueInKMS bool
}

var policyEdits = [][2]string{
	{"", ""},
	{"ec2:TerminateInstances", "ec2:RebootInstances"},
	{"ec2:CreateFleet", "ec2:DescribeFleets"},
	{"pricing:GetProducts", "iam:PutRolePolicy"},
	{"sqs:ReceiveMessage", "sqs:GetQueueAttributes"},
	{"ResourceTag/karpenter.sh/nodepool", "ResourceTag/karpenter.sh/provisioner-name"},
}

var boundary = accounttest.Allowing("ec2:*", "sqs:*")

// vary returns the module with a few inputs drawn anew.
func (m module) vary(t *rapid.T) module {
	for _, draw := range []func(){
		func() { m.Edit = rapid.IntRange(0, len(policyEdits)-1).Draw(t, "edit") },
		func() { m.Holder = rapid.SampledFrom([]string{"inline", "one", "two"}).Draw(t, "holder") },
		func() { m.Identity = rapid.SampledFrom([]string{"pod-identity", "irsa", "none"}).Draw(t, "identity") },
		func() { m.EntryType = rapid.SampledFrom([]string{"EC2_LINUX", "STANDARD", ""}).Draw(t, "entry") },
		func() { m.NodeRole = rapid.SampledFrom([]string{"staging-node", "workers"}).Draw(t, "node role") },
		func() { m.Boundary = !m.Boundary },
		func() { m.NodePolicy = !m.NodePolicy },
		func() { m.QueuePolicy = !m.QueuePolicy },
		func() { m.HealthRule = !m.HealthRule },
		func() { m.QueueInKMS = !m.QueueInKMS },
	} {
		if rapid.IntRange(0, 2).Draw(t, "vary") == 2 {
			draw()
		}
	}
	return m
}

func (m module) policy(c *accounttest.Cluster) string {
	edit := policyEdits[m.Edit]
	return strings.ReplaceAll(strings.ReplaceAll(c.Policy, c.NodeRole, c.RoleARN(m.NodeRole)), edit[0], edit[1])
}

func (m module) trust(c *accounttest.Cluster) string {
	return either(m.Identity == "irsa", c.IRSATrust(c.Issuer, accounttest.ChartServiceAccount), accounttest.PodIdentityTrust)
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// resources returns the module's attributes by address.
func (m module) resources() map[string]tf.Object {
	c := newStaging()
	policyARN := func(name string) string { return c.ARN("iam", "", "policy/"+name) }
	queue := c.Region.Queues[c.Queue]
	health := queue.Rules.Value[1]
	all := map[string]tf.Object{
		"aws_iam_role.controller": {
			"arn": c.Controller, "name": controller, "assume_role_policy": m.trust(c), "permissions_boundary": either(m.Boundary, policyARN("boundary"), ""),
		},
		"aws_iam_role.node": {"arn": c.RoleARN(m.NodeRole), "name": m.NodeRole, "assume_role_policy": accounttest.EC2Trust},
		"aws_sqs_queue.q":   {"arn": queue.ARN, "name": c.Queue, "kms_master_key_id": either(m.QueueInKMS, "alias/aws/sqs", "")},
		"aws_cloudwatch_event_rule.health": {
			"arn": health.ARN, "name": iam.NameOf(health.ARN), "event_pattern": health.Pattern, "state": either(m.HealthRule, "ENABLED", "DISABLED"),
		},
	}
	add := func(wanted bool, address string, attributes tf.Object) {
		if wanted {
			all[address] = attributes
		}
	}
	inline := m.Holder == "inline"
	add(inline, "aws_iam_role_policy.controller", tf.Object{"name": "karpenter", "role": controller, "policy": m.policy(c)})
	add(!inline, "aws_iam_policy.controller", tf.Object{"arn": policyARN(m.Holder), "name": m.Holder, "policy": m.policy(c)})
	add(!inline, "aws_iam_role_policy_attachment.controller", tf.Object{"role": controller, "policy_arn": policyARN(m.Holder)})
	add(m.Boundary, "aws_iam_policy.boundary", tf.Object{"arn": policyARN("boundary"), "name": "boundary", "policy": boundary})
	add(m.NodePolicy, "aws_iam_role_policy_attachment.node", tf.Object{"role": m.NodeRole, "policy_arn": policyARN("staging-node")})
	add(m.EntryType != "", "aws_eks_access_entry.node", tf.Object{"cluster_name": c.Name, "principal_arn": c.RoleARN(m.NodeRole), "type": m.EntryType})
	add(m.Identity == "pod-identity", "aws_eks_pod_identity_association.controller",
		tf.Object{"cluster_name": c.Name, "namespace": "kube-system", "service_account": "karpenter", "role_arn": c.Controller})
	add(m.QueuePolicy, "aws_sqs_queue_policy.q",
		tf.Object{"queue_url": "https://sqs.us-east-1.amazonaws.com/" + c.ID + "/" + c.Queue, "policy": queue.Attributes.Value.Policy})
	return all
}

// account returns the cluster with the module applied. Karpenter put the node role in its
// profile when the module was as in first.
func (m module) account(first module) *accounttest.Cluster {
	c := newStaging()
	nodeRole, node := c.RoleARN(m.NodeRole), c.Roles[c.NodeRole]
	delete(c.Roles, c.NodeRole)
	node.Value.Attached.Value = either(m.NodePolicy, node.Value.Attached.Value, nil)
	c.Roles[nodeRole] = node
	profile := c.Profiles[c.Profile]
	profile.Value.Role = either(m.NodeRole == first.NodeRole, nodeRole, "")
	c.Profiles[c.Profile] = profile
	if clear(c.EKS.AccessEntries); m.EntryType != "" {
		c.EKS.AccessEntries[nodeRole] = snapshot.Have(m.EntryType)
	}

	c.EditRole(c.Controller, func(role *snapshot.Role) {
		role.Trust, role.Attached.Value = m.trust(c), nil
		if m.Holder == "inline" {
			role.Inline.Value = []snapshot.Policy{{Name: "karpenter", Document: m.policy(c)}}
		} else {
			role.Attached.Value = []string{c.PutPolicy(m.Holder, m.policy(c))}
		}
		if m.Boundary {
			role.Boundary = snapshot.Have(c.PutPolicy("boundary", boundary))
		}
	})
	if m.Identity != "pod-identity" {
		c.RemoveAssociation()
	}

	queue := c.Region.Queues[c.Queue]
	queue.Attributes.Value.Policy = either(m.QueuePolicy, queue.Attributes.Value.Policy, "")
	queue.Attributes.Value.KMSKey = either(m.QueueInKMS, "alias/aws/sqs", "")
	queue.Rules.Value[1].Enabled = m.HealthRule
	c.Region.Queues[c.Queue] = queue
	return c
}

// planBetween compares resources as Terraform does. It hides the ARN of each new one, also
// where another refers to it.
func planBetween(before, after map[string]tf.Object) []tf.Entry {
	replaces := func(address string) bool {
		return before[address] != nil && slices.ContainsFunc([]string{"name", "role", "policy_arn", "principal_arn", "type"}, func(attribute string) bool {
			return before[address][attribute] != after[address][attribute]
		})
	}
	newARNs := map[any]string{}
	for address, attributes := range after {
		if arn, hasARN := attributes["arn"]; hasARN && (before[address] == nil || replaces(address)) {
			newARNs[arn] = address
		}
	}
	return lists.Map(lists.Set(slices.Concat(lists.Keys(before), lists.Keys(after))), func(address string) tf.Entry {
		was, planned, references := before[address], tf.Merge(after[address]), tf.Object{}
		for attribute, value := range planned {
			if source, isNew := newARNs[value]; isNew {
				planned[attribute], references[attribute] = tf.Unknown, tf.Refs(source+".arn")
			}
		}
		delete(references, "arn")
		entry := tf.Update(address, was, planned)
		switch {
		case after[address] == nil:
			return tf.Destroy(address, was)
		case was == nil:
			entry = tf.Create(address, planned)
		case replaces(address):
			entry = tf.Replace(address, was, planned)
		case reflect.DeepEqual(was, planned):
			entry = tf.Unchanged(address, was)
		}
		return entry.With("expressions", references)
	})
}

// standingFindings leaves out what is only about the passage from one state to the next,
// which a scan after the apply cannot see.
func standingFindings(r *report.Report, isTransition func(report.Finding) bool) []string {
	findings := lists.Filter(r.Findings, func(f report.Finding) bool { return f.Change != report.Carried && !isTransition(f) })
	return lists.Set(lists.Map(findings, func(f report.Finding) string { return fmt.Sprint(f.Status, " ", f.Rule, " ", f.ID, f.Resources) }))
}

func TestAPlansVerdictIsThatOfAScanAfterTheApply(t *testing.T) {
	healthy := module{Holder: "one", Identity: "pod-identity", EntryType: "EC2_LINUX", NodeRole: "staging-node", NodePolicy: true, QueuePolicy: true, HealthRule: true}
	rapid.Check(t, func(rt *rapid.T) {
		before := healthy.vary(rt)
		after := before.vary(rt)
		rt.Logf("from %+v\nto %+v", before, after)

		planned := scan(t, withPlan(t, offline(before.account(before)), planBetween(before.resources(), after.resources())...))
		applied := scan(t, offline(after.account(before)))

		isTransition := func(f report.Finding) bool {
			return f.Status == report.Unknown && (f.Rule == "cannot-assume-role" && before.Identity != after.Identity ||
				f.Rule == "node-cannot-join" && before.NodeRole != after.NodeRole)
		}
		if diff := cmp.Diff(standingFindings(applied, isTransition), standingFindings(planned, isTransition)); diff != "" || !planned.Complete {
			rt.Fatalf("gaps %v, and findings (-after the apply +of the plan):\n%s", planned.Gaps, diff)
		}
	})
}
