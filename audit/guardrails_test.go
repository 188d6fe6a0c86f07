package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/report"
)

// guardrailCase is a change to a healthy cluster, its verdicts, and a text in the findings.
type guardrailCase struct {
	change func(*accounttest.Cluster)
	want   []string
	says   string
}

func runGuardrailCases(t *testing.T, cases map[string]guardrailCase) {
	t.Helper()
	for name, tt := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newStaging()
			tt.change(c)
			r := scan(t, offline(c))
			findings, err := json.Marshal(r.Findings)
			if err != nil || !slices.Equal(slices.Compact(verdicts(r)), tt.want) || !strings.Contains(string(findings), tt.says) || len(r.Gaps) > 0 {
				t.Errorf("want %q saying %q, got the gaps %v and %s (%v)", tt.want, tt.says, r.Gaps, findings, err)
			}
		})
	}
}

func denyingAnyone(actions, conditions string) string {
	return `{"Effect":"Deny","Principal":"*","Action":` + actions + `,"Resource":"*","Condition":{` + conditions + `}}`
}

func allowingAnyone(actions string) string {
	return `{"Effect":"Allow","Principal":"*","Action":` + actions + `,"Resource":"*"}`
}

func TestResourceControlPolicies(t *testing.T) {
	type cluster = *accounttest.Cluster
	const (
		all         = `["sts:*","sqs:*","kms:*"]`
		outsiders   = `"StringNotEqualsIfExists":{"aws:PrincipalOrgID":"` + accounttest.Organization + `","aws:ResourceTag/exempt":"true"}`
		notServices = `,"BoolIfExists":{"aws:PrincipalIsAWSService":"false"}`
		deputies    = `"StringNotEqualsIfExists":{"aws:SourceOrgID":"` + accounttest.Organization + `"},
			"Null":{"aws:SourceAccount":"false"},"Bool":{"aws:PrincipalIsAWSService":"true"}`
		outsideVPC = `"StringNotEqualsIfExists":{"aws:SourceVpc":"vpc-2"}` + notServices
	)
	runGuardrailCases(t, map[string]guardrailCase{
		"perimeter spares Pod Identity": {func(c cluster) { c.Join(denyingAnyone(all, outsiders+notServices), denyingAnyone(all, deputies)) }, nil, ""},
		"perimeter shuts out IRSA": {
			func(c cluster) { c.UseIRSA().Join(denyingAnyone(all, outsiders+notServices)) }, []string{"fail cannot-assume-role"}, "perimeter",
		},
		"role is exempt by its tag": {func(c cluster) {
			c.UseIRSA().Join(denyingAnyone(all, outsiders+notServices))
			c.EditRole(c.Controller, func(role *snapshot.Role) { role.Tags.Value["exempt"] = "true" })
		}, nil, ""},
		"services are not exempt": {
			func(c cluster) {
				c.Join(denyingAnyone(all, `"StringNotEquals":{"aws:PrincipalOrgID":"`+accounttest.Organization+`"}`))
			},
			[]string{"fail cannot-assume-role", "fail interruption-broken", "fail node-cannot-join"}, "the organization's RCPs must let",
		},
		"queue is polled from another network": {func(c cluster) {
			c.AddEndpoint("sqs", allowingAnyone(`"*"`))
			c.Join(denyingAnyone(`"sqs:*"`, outsideVPC))
		}, []string{"fail interruption-broken"}, "sqs:ReceiveMessage"},
		"perimeter closes an open queue": {func(c cluster) {
			queue := c.Region.Queues[c.Queue]
			queue.Attributes.Value.Policy = accounttest.Document(allowingAnyone(`"sqs:SendMessage"`))
			c.Region.Queues[c.Queue] = queue
			c.Join(denyingAnyone(all, `"StringNotEqualsIfExists":{"aws:PrincipalOrgID":"`+accounttest.Organization+`"}`+notServices), denyingAnyone(all, deputies))
		}, nil, ""},
	})
}

func TestEndpointPolicies(t *testing.T) {
	type cluster = *accounttest.Cluster
	const anyIAMPrincipal = `{"Effect":"Allow","Principal":{"AWS":"*"},"Action":"*","Resource":"*"}`
	const otherOrganization = `"StringNotEqualsIfExists":{"aws:ResourceOrgID":"` + accounttest.Organization + `"`
	onlyFromVPC := `{"Effect":"Deny","Action":"ec2:TerminateInstances","Resource":"*","Condition":{"StringNotEquals":{"aws:SourceVpc":"` + accounttest.VPC + `"}}}`
	runGuardrailCases(t, map[string]guardrailCase{
		"termination is left out": {
			func(c cluster) {
				c.AddEndpoint("ec2", allowingAnyone(`["ec2:Describe*","ec2:Create*","ec2:Run*","ec2:Delete*"]`))
			},
			[]string{"fail cannot-terminate"}, "Allow ec2:TerminateInstances in the VPC endpoint policy (vpce-ec2)",
		},
		"Amazon's image is outside the organization": {func(c cluster) {
			c.Join()
			c.AddEndpoint("ec2", allowingAnyone(`"*"`), denyingAnyone(`"ec2:RunInstances"`, otherOrganization+`}`))
		}, []string{"fail cannot-launch"}, "aws:ResourceOrgID"},
		"Amazon's image is exempt": {func(c cluster) {
			c.Join()
			c.AddEndpoint("ec2", allowingAnyone(`"*"`), denyingAnyone(`"ec2:RunInstances"`, otherOrganization+`,"ec2:Owner":"amazon"}`))
		}, nil, ""},
		"public parameter is outside the organization": {func(c cluster) {
			c.Join()
			c.AddEndpoint("ssm", allowingAnyone(`"*"`), denyingAnyone(`"ssm:*"`, otherOrganization+`}`))
		}, []string{"fail cannot-read"}, "aws:ResourceOrgID"},
		"endpoint tells the network": {func(c cluster) { c.AddEndpoint("ec2", anyIAMPrincipal); c.AddStatements(onlyFromVPC) }, nil, ""},
		"no endpoint proves nothing": {func(c cluster) { c.AddStatements(onlyFromVPC) }, []string{"unknown cannot-terminate"}, "aws:SourceVpc"},
		"endpoint excuses no excess": {func(c cluster) {
			c.AddEndpoint("ec2", allowingAnyone(`"*"`), denyingAnyone(`"ec2:TerminateInstances"`, `"Null":{"aws:ResourceTag/kubernetes.io/cluster/staging":"true"}`))
			c.AddStatements(`{"Effect":"Allow","Action":"ec2:TerminateInstances","Resource":"*"}`)
		}, []string{"fail can-terminate-others"}, "any instance"},
		"STS admits a web identity":    {func(c cluster) { c.UseIRSA().AddEndpoint("sts", allowingAnyone(`"*"`)) }, nil, ""},
		"STS admits only IAM's own":    {func(c cluster) { c.UseIRSA().AddEndpoint("sts", anyIAMPrincipal) }, []string{"fail cannot-assume-role"}, "vpce-sts"},
		"Pod Identity does not use it": {func(c cluster) { c.AddEndpoint("sts", allowingAnyone(`"sts:GetCallerIdentity"`)) }, nil, ""},
		"EKS Auth admits a node role":  {func(c cluster) { c.AddEndpoint("eks-auth", strings.Replace(anyIAMPrincipal, "*", c.NodeRole, 1)) }, nil, ""},
		"EKS Auth admits nobody": {
			func(c cluster) { c.AddEndpoint("eks-auth", allowingAnyone(`"eks:*"`)) }, []string{"fail cannot-assume-role"}, "vpce-eks-auth",
		},
	})
}

func TestTagPolicyAndMetadataDefaults(t *testing.T) {
	type cluster = *accounttest.Cluster
	costCenter := func(key, value string) func(cluster) {
		return func(c cluster) {
			c.Join()
			c.TagPolicy = snapshot.Have(`{"tags":{"costcenter":{"tag_key":"CostCenter","tag_value":["2*"],"enforced_for":["ec2:instance"]}}}`)
			c.RemoveTemplates().AddTemplate(c.Controller, accounttest.Day).Tags[key] = value
			for _, node := range c.Nodes() {
				node.Tags[key] = value
			}
		}
	}
	enforceTokens := func(c cluster) {
		c.Region.MetadataDefaults = snapshot.Have(snapshot.MetadataDefaults{TokensEnforced: true})
	}
	runGuardrailCases(t, map[string]guardrailCase{
		"value complies":  {costCenter("CostCenter", "2024"), nil, ""},
		"tag is missing":  {costCenter("team", "core"), nil, ""},
		"value is wrong":  {costCenter("CostCenter", "4711"), []string{"fail cannot-launch"}, "Give the tag CostCenter"},
		"case is wrong":   {costCenter("costcenter", "2024"), []string{"fail cannot-launch"}, "Give the tag CostCenter"},
		"tokens required": {enforceTokens, nil, ""},
		"tokens optional": {func(c cluster) {
			enforceTokens(c)
			c.AddTemplateFor(time.Minute, func(data *snapshot.TemplateData) { data.Metadata.Tokens = "optional" })
		}, []string{"fail cannot-launch"}, "allows IMDSv1"},
	})
}

func TestMetadataTagsStopOnlyOlderVersions(t *testing.T) {
	c := newStaging()
	c.Region.MetadataDefaults = snapshot.Have(snapshot.MetadataDefaults{Tags: true})
	for version, want := range map[string][]string{"1.0": {"fail cannot-launch"}, "1.1": nil} {
		options := offline(c)
		options.Versions = map[string]string{"": version}
		got := slices.DeleteFunc(verdicts(scan(t, options)), func(v string) bool { return !strings.HasSuffix(v, "cannot-launch") })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}

func TestGuardrailsReadTheSameThroughTheSDK(t *testing.T) {
	c := newStaging()
	c.Join(denyingAnyone(`"sqs:SendMessage"`, ""))
	c.TagPolicy = snapshot.Have(`{"tags":{"name":{"tag_key":"Name","tag_value":[],"enforced_for":["ec2:instance"]}}}`)
	c.AddEndpoint("ssm", allowingAnyone(`"ssm:GetParameter"`))
	c.AddEndpoint("ec2", allowingAnyone(`"*"`), denyingAnyone(`"ec2:DeleteLaunchTemplate"`, ""))
	c.Region.MetadataDefaults = snapshot.Have(snapshot.MetadataDefaults{TokensEnforced: true, Declarative: true})
	c.AddTemplateFor(time.Minute, func(data *snapshot.TemplateData) { data.Metadata.Tokens = "optional" })
	encryptImage(c, "444455556666", c.PutKey(c.RegionName, "image"))
	grant := snapshot.KeyGrant{ID: "1", Operations: []string{"CreateGrant"}, EncryptionContext: map[string]string{"aws:ebs:id": "vol-1"}}
	c.Region.Encryption.PutGrants(setDefaultKey(c), c.Controller, snapshot.Have([]snapshot.KeyGrant{grant}))
	c.AddFailedLaunch(snapshot.InvalidKeyReason, time.Minute)

	want := scan(t, offline(c))
	rules := slices.Compact(verdicts(want))
	if !slices.Equal(rules, []string{"fail cannot-delete-launch-template", "fail cannot-launch", "fail cannot-tag", keyClosed, "fail interruption-broken"}) {
		t.Errorf("the findings are %q", rules)
	}
	serve(t, c).TinyPages = true
	if diff := cmp.Diff(want.Findings, scan(t, Options{Regions: []string{c.RegionName}}).Findings); diff != "" {
		t.Error(diff)
	}
}

func TestGuardrailThatCannotBeRead(t *testing.T) {
	for _, action := range []string{
		"ec2:DescribeVpcEndpoints", "ec2:GetEbsDefaultKmsKeyId", "ec2:GetInstanceMetadataDefaults", "organizations:DescribeEffectivePolicy",
	} {
		for kind, complete := range map[awstest.Kind]bool{awstest.Deny: true, awstest.Expired: false} {
			t.Run(action, func(t *testing.T) {
				c := newStaging()
				c.Join()
				c.TagPolicy = snapshot.Have(`{"tags":{}}`)
				serve(t, c).Inject(awstest.Fault{Action: action, Kind: kind})
				r := scan(t, Options{Regions: []string{c.RegionName}})
				noted := slices.ContainsFunc(r.NotChecked, func(n report.Note) bool { return strings.Contains(n.Message, action) })
				if r.Complete != complete || noted != complete || (complete && len(r.Findings) > 0) {
					t.Errorf("gaps %v, notes %v, findings %q", r.Gaps, r.NotChecked, verdicts(r))
				}
			})
		}
	}
}
