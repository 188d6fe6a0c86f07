package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/access"
	"github.com/karpaudit/karpaudit/audit/fix"
	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/propose"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/report"
)

const allowEverything = `{"Effect":"Allow","Action":"*","Resource":"*"}`

// replaced is a replacement with the file that fix --replace would write for it.
type replaced struct {
	Replacement
	file []byte
}

func replace(t *testing.T, o Options) replaced {
	t.Helper()
	all, _, err := Replace(t.Context(), o)
	if err != nil || len(all) != 1 {
		t.Fatalf("got %d replacements and the error %v, want one", len(all), err)
	}
	var file bytes.Buffer
	if err := all.Fixes().Write(&file, fix.JSON); err != nil {
		t.Fatal(err)
	}
	return replaced{all[0], file.Bytes()}
}

// in returns the options that scan with the replacement in place.
func (r replaced) in(t *testing.T, o Options) Options {
	t.Helper()
	if r.Err != nil {
		t.Fatal(r.Err)
	}
	o.Policies = []RoleFile{{r.Role, File{"whole.json", r.file}}}
	return o
}

func (r replaced) want(t *testing.T, verdict iam.Verdict, request iam.Request) {
	t.Helper()
	policies, err := propose.ParsePolicies("whole.json", r.file, r.Role)
	if err != nil {
		t.Fatal(err, r.Err)
	}
	role := new(access.Parser).Session(access.Session{ARN: r.Role, Layers: []access.Layer{{Kind: iam.Identity, Policies: policies}}}).Principal
	request.Region = accounttest.East
	if got := iam.Decide(role, request).Verdict; got != verdict {
		t.Errorf("%s on %s is %s, want %s", request.Action, request.Resource, got, verdict)
	}
}

func (r replaced) wantChange(t *testing.T, change string) {
	t.Helper()
	if !slices.ContainsFunc(r.Changes, func(line string) bool { return strings.Contains(line, change) }) {
		t.Errorf("no change says %q: %q", change, r.Changes)
	}
}

// wantRights is wantVerdicts, but for the size of the policy.
func wantRights(t *testing.T, r *report.Report, want ...string) {
	t.Helper()
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Rule == "policy-near-limit" })
	wantVerdicts(t, r, want...)
}

func TestReplacementLeavesNoFinding(t *testing.T) {
	for _, version := range []string{"1.0", "1.14"} {
		for name, policy := range map[string]string{"everything": accounttest.Document(allowEverything), "too little": accounttest.UnscopedPolicy} {
			t.Run(version+" "+name, func(t *testing.T) {
				c := newStaging()
				c.AddCluster(accounttest.East, "edge")
				c.PutPolicy(controller, policy)
				o := offline(c)
				o.Versions = map[string]string{"": version}
				r := replace(t, o)
				wantRights(t, scan(t, r.in(t, o)))
				if bytes.Contains(r.file, []byte("OtherRequests")) {
					t.Errorf("package least does not know one of Karpenter's calls, and the proof had to add it: %s", r.file)
				}
			})
		}
	}
}

func TestReplacementKeepsIdleFeaturesAndLaterVersions(t *testing.T) {
	c := newStaging().RemoveActivity() // only tags now show the version
	c.AddStatements(allowEverything)
	r := replace(t, offline(c))

	node := c.AddNode(0)
	node.Spot, node.CapacityReservation, node.PlacementGroup = true, "cr-1", "group"
	o := offline(c)
	o.Versions = map[string]string{"": "1.14"}
	wantRights(t, scan(t, r.in(t, o)))

	r.want(t, iam.Allowed, iam.Request{Action: "ec2:RunInstances", Resource: "arn:aws:ec2:us-east-1::snapshot/snap-1"})
	r.want(t, iam.Allowed, iam.Request{Action: "arc-zonal-shift:GetManagedResource", Resource: "*", Context: iam.Context{
		"arc-zonal-shift:ResourceIdentifier": {c.ARN("eks", accounttest.East, "cluster/staging")},
	}})
	key := c.ARN("kms", accounttest.East, "key/1")
	r.want(t, iam.Allowed, iam.Request{Action: "kms:CreateGrant", Resource: key, Context: iam.Context{"kms:ViaService": {"ec2.us-east-1.amazonaws.com"}}})
	r.want(t, iam.Denied, iam.Request{Action: "kms:Decrypt", Resource: key, Context: iam.Context{"kms:ViaService": nil}})
	r.wantChange(t, "drops * (but for what Karpenter calls), from statement 1 of extra-0")
	r.wantChange(t, "check: if a node class without nodes has a role of its own")
}

func TestReplacementAddsNothingForAnIdleFeature(t *testing.T) {
	c := newStaging()
	c.ReplaceInPolicy(`,"arc-zonal-shift:GetManagedResource"`, "")
	c.ReplaceInPolicy(`"ec2:DescribeSubnets",`, "")
	r := replace(t, offline(c))
	r.want(t, iam.Denied, iam.Request{Action: "arc-zonal-shift:GetManagedResource"})
	r.wantChange(t, "adds ec2:DescribeSubnets")
}

func TestReplacementKeepsNamedGrants(t *testing.T) {
	c := newStaging()
	gpu, lambda := c.ARN("iam", "", "role/gpu-node"), c.ARN("iam", "", "role/function")
	parameter := func(name string) string { return c.ARN("ssm", accounttest.East, "parameter/"+name) }
	key := c.ARN("kms", accounttest.East, "key/1")
	c.AddStatements(
		fmt.Sprintf(`{"Effect":"Allow","Action":"iam:PassRole","Resource":%q}`, gpu),
		fmt.Sprintf(`{"Effect":"Allow","Action":"iam:PassRole","Resource":%q,"Condition":{"StringEquals":{"iam:PassedToService":"lambda.amazonaws.com"}}}`, lambda),
		fmt.Sprintf(`{"Effect":"Allow","Action":"ssm:Get*","Resource":[%q,%q]}`, parameter("images/*"), parameter("*")),
		fmt.Sprintf(`{"Effect":"Allow","Action":"kms:*","Resource":%q}`, key),
	)
	r := replace(t, offline(c))
	wantRights(t, scan(t, r.in(t, offline(c))))

	toEC2 := iam.Context{"iam:PassedToService": {"ec2.amazonaws.com"}}
	viaEC2 := iam.Context{"kms:ViaService": {"ec2.us-east-1.amazonaws.com"}}
	r.want(t, iam.Allowed, iam.Request{Action: "iam:PassRole", Resource: gpu, Context: toEC2})
	r.want(t, iam.Denied, iam.Request{Action: "iam:PassRole", Resource: lambda, Context: toEC2})
	r.want(t, iam.Allowed, iam.Request{Action: "ssm:GetParameter", Resource: parameter("images/gpu")})
	r.want(t, iam.Denied, iam.Request{Action: "ssm:GetParameter", Resource: parameter("password")})
	r.want(t, iam.Allowed, iam.Request{Action: "kms:GenerateDataKeyWithoutPlaintext", Resource: key, Context: viaEC2})
	r.want(t, iam.Denied, iam.Request{Action: "kms:PutKeyPolicy", Resource: key, Context: viaEC2})
	r.wantChange(t, "check: if a node class selects its AMI by a parameter of your own")
}

func TestReplacementKeepsEachDenyThatSparesKarpenter(t *testing.T) {
	c := newStaging()
	c.AddStatements(
		`{"Effect":"Deny","NotAction":"ec2:Describe*","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/keep":"yes"}}}`,
		`{"Sid":"NoTags","Effect":"Deny","Action":"ec2:CreateTags","Resource":"*"}`,
	)
	r := replace(t, offline(c))
	r.wantChange(t, "lifts the Deny in statement NoTags of extra-0")

	terminate := iam.Request{Action: "ec2:TerminateInstances", Resource: c.ARN("ec2", accounttest.East, "instance/i-1"), ResourceTags: c.LaunchTags()}
	r.want(t, iam.Allowed, terminate)
	terminate.ResourceTags["keep"] = "yes"
	r.want(t, iam.Denied, terminate)
}

// launchesWith moves a type of resource from the Allow that launches use to one with these elements.
func launchesWith(c *accounttest.Cluster, pattern, elements string) {
	c.ReplaceInPolicy(fmt.Sprintf("%q,", pattern), "")
	c.AddStatements(`{"Effect":"Allow","Action":["ec2:CreateFleet","ec2:RunInstances"],` + elements + `}`)
}

func TestReplacementKeepsTodaysLimits(t *testing.T) {
	c := newStaging()
	ec2 := func(resource string) string { return c.ARN("ec2", accounttest.East, resource) }
	launchesWith(c, "arn:aws:ec2:us-east-1::image/*", `"Resource":"arn:aws:ec2:*::image/*","Condition":{"StringNotEquals":{"ec2:Owner":"999988887777"}}`)
	launchesWith(c, ec2("capacity-reservation/*"), `"Resource":"arn:aws:ec2:*:*:capacity-reservation/cr-1"`)
	c.ReplaceInPolicy(`"StringLike":{"aws:RequestTag/karpenter.sh/nodepool":"*"}`, `"StringLike":{"aws:RequestTag/karpenter.sh/nodepool":["default",""]}`)
	r := replace(t, offline(c))
	wantRights(t, scan(t, r.in(t, offline(c))))

	run := func(arn string) iam.Request { return iam.Request{Action: "ec2:RunInstances", Resource: arn} }
	r.want(t, iam.Allowed, run(ec2("capacity-reservation/cr-1")))
	r.want(t, iam.Denied, run(ec2("capacity-reservation/cr-2")))
	r.want(t, iam.Denied, run("arn:aws:ec2:us-east-1::snapshot/snap-1"))
	r.want(t, iam.Denied, run("arn:aws:ec2:us-east-1:999988887777:subnet/subnet-1"))

	image := run("arn:aws:ec2:us-east-1::image/ami-1")
	image.Context = iam.Context{"ec2:Owner": {"999988887777"}}
	r.want(t, iam.Denied, image)

	launch := run(ec2("instance/*"))
	launch.RequestTags = c.LaunchTags()
	r.want(t, iam.Allowed, launch)
	launch.RequestTags["karpenter.sh/nodepool"] = "other"
	r.want(t, iam.Denied, launch)
}

func TestReplacementLiftsOnlyTheLimitThatStopsKarpenter(t *testing.T) {
	c := newStaging()
	c.ReplaceInPolicy(`"Sid":"Images",`, `"Sid":"Images","Condition":{"Bool":{"aws:SecureTransport":true}},`)
	c.ReplaceInPolicy(`"StringLike":{"aws:ResourceTag/karpenter.sh/nodepool":"*"}`, `"StringLike":{"aws:ResourceTag/Name":"*karpenter*"}`)
	r := replace(t, offline(c))
	wantRights(t, scan(t, r.in(t, offline(c))))
	r.wantChange(t, "without the condition on aws:ResourceTag/Name, since today's limits stop Karpenter")
	r.want(t, iam.Denied, iam.Request{
		Action: "ssm:GetParameter", Resource: "arn:aws:ssm:us-east-1::parameter/aws/service/eks", Context: iam.Context{"aws:SecureTransport": {"false"}},
	})
}

func TestReplacementCoversANodeThatLostOneTag(t *testing.T) {
	c := newStaging()
	c.AddStatements(allowEverything)
	delete(c.AddNode(3*accounttest.Day).Tags, "kubernetes.io/cluster/staging")
	wantRights(t, scan(t, replace(t, offline(c)).in(t, offline(c))))
}

func TestReplacementOfASharedRoleIsSplitAndServesEveryCluster(t *testing.T) {
	c := newStaging()
	c.AddStatements(allowEverything)
	c.AddCluster(accounttest.East, "edge").RemoveController().Associate(accounttest.ChartServiceAccount, c.Controller)
	r := replace(t, offline(c))
	if !bytes.Contains(r.file, []byte("RolePolicies")) {
		t.Errorf("want several policies, got %s", r.file)
	}
	both := offline(c)
	both.Clusters = nil
	wantRights(t, scan(t, r.in(t, both)), "fail can-terminate-others", "fail can-terminate-others")
}

func TestReplacementIsWithheld(t *testing.T) {
	for reason, change := range map[string]func(*accounttest.Cluster){
		"could not be read": func(c *accounttest.Cluster) {
			c.EditRole(c.Controller, func(role *snapshot.Role) { role.Inline.State = snapshot.Unread })
		},
		"more than a controller's role": func(c *accounttest.Cluster) {
			c.AddNode(3 * accounttest.Day).Profile = c.PutProfile("shared", c.Controller, accounttest.Day, nil)
		},
		"would lose a right": func(c *accounttest.Cluster) {
			c.AddStatements(allowEverything)
			c.AddNode(3 * accounttest.Day).Tags = snapshot.Tags{"karpenter.sh/nodepool": "default", "aws:eks:cluster-name": "staging"}
		},
	} {
		c := newStaging()
		change(c)
		if r := replace(t, offline(c)); r.Err == nil || !strings.Contains(r.Err.Error(), reason) {
			t.Errorf("the error is %v, want %q", r.Err, reason)
		}
	}
}
