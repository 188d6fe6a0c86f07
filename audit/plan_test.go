package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/lists"
	tf "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest"
	"github.com/karpaudit/karpaudit/report"
)

// wantNew compares the findings that set the exit code by default.
func wantNew(t *testing.T, r *report.Report, want ...string) {
	t.Helper()
	counted := lists.Filter(r.Findings, func(f report.Finding) bool { return f.Counts() && f.Severity != report.Low })
	if got := lists.Set(verdicts(&report.Report{Findings: counted})); !slices.Equal(got, want) || len(r.Gaps) > 0 {
		t.Fatalf("new findings are %q, want %q; gaps: %v\n%s", got, want, r.Gaps,
			strings.Join(lists.Map(counted, func(f report.Finding) string { return f.Message }), "\n"))
	}
}

func withPlan(t *testing.T, o Options, entries ...tf.Entry) Options {
	t.Helper()
	o.Plan = &File{Name: "plan.json", Text: tf.JSON(t, "", entries...)}
	return o
}

func newRole(name, trust string) tf.Object {
	return tf.Object{"name": name, "arn": tf.Unknown, "assume_role_policy": trust}
}

func inlinePolicy(role, document string) tf.Entry {
	return tf.Create(fmt.Sprintf("aws_iam_role_policy.p[%q]", role), tf.Object{"role": role, "name": "p", "policy": document})
}

func association(cluster, role string) tf.Object {
	return tf.Object{"cluster_name": cluster, "namespace": "kube-system", "service_account": "karpenter", "role_arn": role}
}

// padded returns the controller's policy with a statement that makes it longer than a managed one may be.
func padded(c *accounttest.Cluster) string {
	return strings.Replace(c.Policy, `"Sid":"Read"`, `"Sid":"`+strings.Repeat("x", 4000)+`"`, 1)
}

func TestWhatAPlanPutsAtRisk(t *testing.T) {
	const associationAddress = "aws_eks_pod_identity_association.k"
	setPolicy := func(c *accounttest.Cluster, document string) tf.Entry {
		return tf.Update("aws_iam_policy.k", tf.Object{"arn": c.ARN("iam", "", "policy/"+controller), "name": controller}, tf.Object{"policy": document})
	}
	setTrust := func(c *accounttest.Cluster, trust string) tf.Entry {
		return tf.Update("aws_iam_role.k", tf.Object{"arn": c.Controller, "name": controller}, tf.Object{"assume_role_policy": trust})
	}
	accessEntry := func(c *accounttest.Cluster) tf.Object {
		return tf.Object{"cluster_name": c.Name, "principal_arn": c.NodeRole, "type": "EC2_LINUX"}
	}
	stack := func(resource string) tf.Entry {
		return tf.Update("aws_cloudformation_stack.s", tf.Object{"template_body": "Type: " + resource}, nil)
	}
	retagSubnet := func(c *accounttest.Cluster, tags tf.Object) []tf.Entry {
		c.PutSubnet(c.Subnet, snapshot.Tags{"karpenter.sh/discovery": c.Name})
		return []tf.Entry{tf.Update("aws_subnet.a", tf.Object{"id": c.Subnet, "tags": tf.Object{"karpenter.sh/discovery": c.Name}}, tf.Object{"tags": tags})}
	}
	tests := []struct {
		name string
		plan func(c *accounttest.Cluster) []tf.Entry
		want []string
	}{
		{"a policy outgrows its limit", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{setPolicy(c, padded(c))}
		}, []string{"fail plan-exceeds-limit"}},
		{"a Sid is repeated", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{setPolicy(c, strings.Replace(c.Policy, `"Sid":"Use"`, `"Sid":"Read"`, 1))}
		}, []string{"fail plan-exceeds-limit"}},
		{"IRSA gives way to Pod Identity at once", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{setTrust(c.UseIRSA(), accounttest.PodIdentityTrust), tf.Create(associationAddress, association(c.Name, c.Controller))}
		}, []string{"unknown cannot-assume-role"}},
		{"Pod Identity is added beside IRSA", func(c *accounttest.Cluster) []tf.Entry {
			pods := `{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]},`
			both := strings.Replace(c.IRSATrust(c.Issuer, accounttest.ChartServiceAccount), "[", "["+pods, 1)
			return []tf.Entry{setTrust(c.UseIRSA(), both), tf.Create(associationAddress, association(c.Name, c.Controller))}
		}, nil},
		{"Pod Identity gives way to IRSA", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{setTrust(c, c.IRSATrust(c.Issuer, accounttest.ChartServiceAccount)), tf.Destroy(associationAddress, association(c.Name, c.Controller))}
		}, []string{"unknown cannot-assume-role"}},
		{"the trust moves to another service account", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{setTrust(c.UseIRSA(), c.IRSATrust(c.Issuer, "karpenter:karpenter"))}
		}, []string{"unknown cannot-assume-role"}},
		{"the queue goes along with the grants on it", func(c *accounttest.Cluster) []tf.Entry {
			statements := slices.DeleteFunc(strings.Split(c.Policy, "\n"), func(line string) bool { return strings.Contains(line, "sqs:") })
			return []tf.Entry{setPolicy(c, strings.Join(statements, "")), tf.Destroy("aws_sqs_queue.q", tf.Object{"arn": c.Region.Queues[c.Queue].ARN})}
		}, []string{"unknown interruption-broken"}},
		{"the nodes' profile is made again", func(c *accounttest.Cluster) []tf.Entry {
			profile := tf.Object{"arn": c.Profile, "role": "staging-node"}
			return []tf.Entry{tf.Replace("aws_iam_instance_profile.n", profile, profile)}
		}, []string{"unknown node-cannot-join"}},
		{"the nodes are left to aws-auth", func(c *accounttest.Cluster) []tf.Entry {
			c.EKS.ControlPlane.Value.AuthenticationMode = "API_AND_CONFIG_MAP"
			return []tf.Entry{tf.Destroy("aws_eks_access_entry.n", accessEntry(c))}
		}, []string{"unknown node-cannot-join"}},
		{"the CNI's role is destroyed", func(c *accounttest.Cluster) []tf.Entry {
			c.PutRole("cni", c.IRSATrust(c.Issuer, "kube-system:aws-node"), accounttest.Allowing("ec2:*"))
			return []tf.Entry{tf.Destroy("aws_iam_role.cni", tf.Object{"name": "cni"})}
		}, []string{"unknown node-cannot-network"}},
		{"an access entry changes its address", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{tf.Destroy("aws_eks_access_entry.old", accessEntry(c)), tf.Create("aws_eks_access_entry.new", accessEntry(c))}
		}, []string{"unknown plan-outcome-unknown"}},
		{"a node group with the nodes' role is destroyed", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{tf.Destroy("aws_eks_node_group.g", tf.Object{"node_role_arn": c.NodeRole})}
		}, []string{"unknown plan-outcome-unknown"}},
		{"a stack with a role changes", func(*accounttest.Cluster) []tf.Entry {
			return []tf.Entry{stack("AWS::IAM::Role")}
		}, []string{"unknown plan-outcome-unknown"}},
		{"a stack with a bucket changes", func(*accounttest.Cluster) []tf.Entry { return []tf.Entry{stack("AWS::S3::Bucket")} }, nil},
		{"an SCP changes", func(c *accounttest.Cluster) []tf.Entry {
			c.Organization = snapshot.Have(snapshot.Membership{ID: "o-1", ManagementAccount: "999999999999", SCPs: snapshot.Have([]snapshot.PolicyLevel{})})
			return []tf.Entry{tf.Update("aws_organizations_policy.p", tf.Object{}, nil)}
		}, []string{"unknown plan-outcome-unknown"}},
		{"a subnet loses its discovery tag", func(c *accounttest.Cluster) []tf.Entry {
			return retagSubnet(c, tf.Object{})
		}, []string{"unknown plan-outcome-unknown"}},
		{"a subnet gains a tag that a Deny looks for", func(c *accounttest.Cluster) []tf.Entry {
			c.AddStatements(`{"Effect":"Deny","Action":"ec2:*","Resource":"arn:aws:ec2:*:*:subnet/*","Condition":{"StringEquals":{"aws:ResourceTag/tier":"public"}}}`)
			return retagSubnet(c, tf.Object{"karpenter.sh/discovery": c.Name, "tier": "public"})
		}, []string{"fail cannot-launch"}},
		{"a VPC endpoint's policy is narrowed", func(c *accounttest.Cluster) []tf.Entry {
			snapshot.Put(&c.Region.Endpoints, "vpc-1", snapshot.Have([]snapshot.VPCEndpoint{{ID: "vpce-1", Service: "sqs", Region: c.RegionName}}))
			policy := accounttest.Document(`{"Effect":"Allow","Principal":"*","Action":"sqs:SendMessage","Resource":"*"}`)
			return []tf.Entry{tf.Update("aws_vpc_endpoint.sqs", tf.Object{"id": "vpce-1"}, tf.Object{"policy": policy})}
		}, []string{"fail interruption-broken"}},
		{"a role for Karpenter goes to no pod", func(c *accounttest.Cluster) []tf.Entry {
			return []tf.Entry{tf.Create("aws_iam_role.next", newRole("next", accounttest.PodIdentityTrust)), inlinePolicy("next", c.Policy)}
		}, []string{"unknown plan-outcome-unknown"}},
		{"one statement has an unknown resource", func(*accounttest.Cluster) []tf.Entry {
			const document = "data.aws_iam_policy_document.d"
			return []tf.Entry{
				tf.Create(document, tf.Object{"json": tf.Unknown, "statement": []any{
					tf.Object{"effect": "Deny", "actions": []any{"ec2:TerminateInstances"}, "resources": []any{"*"}},
					tf.Object{"effect": "Deny", "actions": []any{"iam:PassRole"}, "resources": []any{tf.Unknown}},
				}}).WithActions("read"),
				inlinePolicy(controller, tf.Unknown).From("policy", document+".json"),
			}
		}, []string{"fail cannot-terminate", "unknown cannot-pass-role"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := newStaging()
			entries := tt.plan(c)
			wantNew(t, scan(t, withPlan(t, offline(c), entries...)), tt.want...)
		})
	}
}

func TestAFirstInstallIsJudgedByItsNextNode(t *testing.T) {
	c := newStaging()
	fresh := accounttest.New().AddCluster(accounttest.East, "fresh")
	firstInstall := func(policy string) []tf.Entry {
		return []tf.Entry{
			tf.Create("aws_eks_cluster.c", tf.Object{"name": "fresh", "access_config": []any{tf.Object{"authentication_mode": "API"}}}),
			tf.Create("aws_iam_role.k", newRole("fresh-karpenter", accounttest.PodIdentityTrust)),
			inlinePolicy("fresh-karpenter", policy),
			tf.Create("aws_eks_pod_identity_association.k", association("fresh", fresh.Controller)),
			tf.Create("aws_iam_role.n", newRole("fresh-node", accounttest.EC2Trust)),
			inlinePolicy("fresh-node", fresh.Policies[fresh.Roles[fresh.NodeRole].Value.Attached.Value[0]].Value.Document),
			tf.Create("aws_eks_access_entry.n", tf.Object{"cluster_name": "fresh", "principal_arn": fresh.NodeRole, "type": "EC2_LINUX"}),
		}
	}
	serve(t, c)
	o := Options{Regions: []string{accounttest.East}}
	wantNew(t, scan(t, withPlan(t, o, firstInstall(fresh.Policy)...)))
	broken := strings.ReplaceAll(fresh.Policy, "ec2:TerminateInstances", "ec2:DescribeTags")
	wantNew(t, scan(t, withPlan(t, o, firstInstall(broken)...)), "fail cannot-terminate-new-node")
}

func TestNamingTheRoleThatAPlanMovesToHidesNoFault(t *testing.T) {
	c := newStaging()
	next := c.PutRole("next", accounttest.PodIdentityTrust, strings.ReplaceAll(c.Policy, "ec2:TerminateInstances", "ec2:DescribeTags"))
	serve(t, c)
	move := tf.Update("aws_eks_pod_identity_association.k", association(c.Name, c.Controller), tf.Object{"role_arn": next})
	wantNew(t, scan(t, withPlan(t, Options{ControllerRoles: map[string]string{c.Name: "next"}}, move)), "fail cannot-terminate")
}

func TestAPolicyFileHasTheLimitOfThePolicyThatItReplaces(t *testing.T) {
	c := newStaging()
	propose := func() *report.Report {
		o := offline(c)
		o.Policies = []RoleFile{{controller, File{"long.json", []byte(padded(c))}}}
		return scan(t, o)
	}
	wantNew(t, propose(), "fail plan-exceeds-limit")
	c.EditRole(c.Controller, func(role *snapshot.Role) {
		role.Attached.Value, role.Inline.Value = nil, []snapshot.Policy{{Name: "karpenter", Document: c.Policy}}
	})
	wantNew(t, propose())
}

func TestATemplateIsFilledInForTheRolesCluster(t *testing.T) {
	c := newStaging()
	general := strings.NewReplacer(c.Name, "${ClusterName}", c.ID, "${AWS::AccountId}", c.RegionName, "${AWS::Region}").Replace(c.Policy)
	template := fmt.Sprintf("Parameters: {ClusterName: {Type: String}}\nResources:\n  P: {Type: AWS::IAM::ManagedPolicy, Properties: {PolicyDocument: !Sub %q}}", general)
	o := offline(c)
	o.Policies = []RoleFile{{controller, File{"template.yaml", []byte(template)}}}
	wantNew(t, scan(t, o))
}

func TestAnAWSCCResourceIsInDoubtOnlyIfKarpenterMayUseIt(t *testing.T) {
	c := newStaging()
	queue := c.Region.Queues[c.Queue]
	policyFor := func(role string) tf.Entry { return tf.Create("awscc_iam_role_policy.p", tf.Object{"role_name": role}) }
	ruleFor := func(arn string) tf.Entry {
		return tf.Create("awscc_events_rule.r", tf.Object{"arn": tf.Unknown, "targets": []any{tf.Object{"arn": arn, "input": tf.Unknown}}})
	}
	entryFor := func(role string) tf.Entry {
		return tf.Destroy("awscc_eks_access_entry.e", tf.Object{"cluster_name": c.Name, "principal_arn": role})
	}
	addon := func(name string) tf.Entry { return tf.Destroy("awscc_eks_addon.a", tf.Object{"addon_name": name}) }
	newRole := tf.Create("awscc_iam_role.app", tf.Object{"role_name": tf.Unknown})
	for name, tt := range map[string]struct {
		plan    []tf.Entry
		doubted bool
	}{
		"a user":                      {[]tf.Entry{tf.Create("awscc_iam_user.u", tf.Object{"user_name": "ann"})}, false},
		"a policy of the nodes' role": {[]tf.Entry{policyFor("staging-node")}, true},
		"a policy of another role":    {[]tf.Entry{policyFor("app")}, false},
		"a policy of a new role":      {[]tf.Entry{newRole, policyFor(tf.Unknown).From("role_name", "awscc_iam_role.app.id")}, false},
		"a policy of a hidden role":   {[]tf.Entry{policyFor(tf.Unknown).From("role_name", "local.role")}, true},
		"a role for a new Karpenter":  {[]tf.Entry{tf.Create("awscc_iam_role.r", tf.Object{"role_name": "KarpenterNew"})}, true},
		"a rule for the queue":        {[]tf.Entry{ruleFor(queue.ARN)}, true},
		"a rule for another":          {[]tf.Entry{ruleFor(queue.ARN + "-other")}, false},
		"the queue":                   {[]tf.Entry{tf.Destroy("awscc_sqs_queue.q", tf.Object{"queue_name": c.Queue})}, true},
		"the nodes' access entry":     {[]tf.Entry{entryFor(c.NodeRole)}, true},
		"an administrator's entry":    {[]tf.Entry{entryFor(c.RoleARN("admin"))}, false},
		"the VPC CNI":                 {[]tf.Entry{addon("vpc-cni")}, true},
		"another add-on":              {[]tf.Entry{addon("adot")}, false},
		"another key":                 {[]tf.Entry{tf.Destroy("awscc_kms_key.k", tf.Object{"arn": c.ARN("kms", c.RegionName, "key/logs")})}, false},
	} {
		t.Run(name, func(t *testing.T) {
			if r := scan(t, withPlan(t, offline(c), tt.plan...)); tt.doubted {
				wantNew(t, r, outcomeUnknown)
			} else {
				wantNew(t, r)
			}
		})
	}
}

func TestAPolicyFromADocumentThatIsReadDuringApply(t *testing.T) {
	const document = "data.aws_iam_policy_document.d"
	c := newStaging()
	planned := func(module, source string, references ...string) *report.Report {
		o := offline(c)
		o.Plan = &File{Name: "plan.json", Text: tf.JSON(t, `"configuration": {"root_module": {"module_calls": {"m": {"source": "`+source+`"}}}}`,
			tf.Create(module+document, tf.Object{"json": tf.Unknown, "source_policy_documents": []any{c.Policy}}).WithActions("read"),
			tf.Update(module+"aws_iam_policy.k", tf.Object{"arn": c.ARN("iam", "", "policy/"+controller), "name": controller},
				tf.Object{"policy": tf.Unknown}).From("policy", references...))}
		return scan(t, o)
	}
	// A function around the reference would leave the plan as it is.
	for _, r := range []*report.Report{planned("", "", document+".json"), planned("module.m.", "./own", document+".json")} {
		wantVerdicts(t, r, outcomeUnknown)
		if got := []int{r.ExitCode(report.Medium), r.ExitCode(report.Low)}; !slices.Equal(got, []int{0, 3}) {
			t.Errorf("the exit codes at medium and low are %v", got)
		}
	}
	wantVerdicts(t, planned("module.m.", "terraform-aws-modules/eks/aws//modules/karpenter", document+".json"))
	wantExit(t, planned("", "", document+".json", document+".json"), 3)
}
