package audit

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/report"
)

// call has CloudTrail show a call of the controller's.
func call(c *accounttest.Cluster, action string, ago time.Duration) *snapshot.Event {
	event := c.AddCall(c.Controller, ago)
	event.Action = action
	return event
}

func refuse(c *accounttest.Cluster, action string, ago time.Duration) *snapshot.Event {
	event := call(c, action, ago)
	event.ErrorCode = "AccessDenied"
	return event
}

func denyToController(c *accounttest.Cluster, action string) {
	c.AddStatements(`{"Effect":"Deny","Action":"` + action + `","Resource":"*"}`)
}

func refusePassing(c *accounttest.Cluster, ago time.Duration) {
	refuse(c, "ec2:RunInstances", ago).Denial = snapshot.Denial{Action: "iam:PassRole", Resource: c.RoleARN("gpu-node"), Layer: iam.Identity}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const unexplained = "unknown unexplained-refusal"
	for name, test := range map[string]struct {
		change   func(c *accounttest.Cluster)
		want     []string
		severity report.Severity
		mentions string
	}{
		"a launch that the policies allow": {
			change: func(c *accounttest.Cluster) { refuse(c, "ec2:CreateFleet", time.Hour) },
			want:   []string{unexplained}, severity: report.Critical, mentions: "ec2:CreateFleet",
		},
		"a call that only degrades Karpenter": {
			change: func(c *accounttest.Cluster) { refuse(c, "sqs:ReceiveMessage", time.Hour) },
			want:   []string{unexplained}, severity: report.Medium,
		},
		"the key of a volume, which EC2 asks for": {
			change: func(c *accounttest.Cluster) {
				event := refuse(c, "kms:CreateGrant", time.Hour)
				event.UserAgent, event.InvokedBy = "", "ec2.amazonaws.com"
			},
			want: []string{unexplained}, severity: report.Critical,
		},
		"the pod's token": {
			change: func(c *accounttest.Cluster) {
				event := refuse(c.UseIRSA(), "sts:AssumeRoleWithWebIdentity", time.Minute)
				event.UserAgent, event.ServiceAccount = "", accounttest.ChartServiceAccount
			},
			want: []string{unexplained}, severity: report.Critical,
		},
		"a denial that a finding accounts for": {
			change: func(c *accounttest.Cluster) {
				denyToController(c, "ec2:RunInstances")
				refuse(c, "ec2:CreateFleet", time.Hour)
			},
			want: []string{"fail cannot-launch"},
		},
		"a finding that blames another policy than AWS does": {
			change: func(c *accounttest.Cluster) {
				denyToController(c, "ec2:DescribeSubnets")
				refuse(c, "ec2:DescribeSubnets", time.Hour).Denial = snapshot.Denial{Action: "ec2:DescribeSubnets", Layer: iam.EndpointPolicy}
			},
			want: []string{"fail cannot-read", unexplained}, mentions: "because of the VPC endpoint policy",
		},
		"tagging after launch does not account for a launch": {
			change: func(c *accounttest.Cluster) {
				c.AddStatements(`{"Effect":"Deny","Action":"ec2:CreateTags","Resource":"*","Condition":{"Null":{"ec2:CreateAction":"true"}}}`)
				refuse(c, "ec2:CreateFleet", time.Hour)
			},
			want: []string{"fail cannot-tag", unexplained},
		},
		"a feature that no node shows": {
			change: func(c *accounttest.Cluster) {
				denyToController(c, "arc-zonal-shift:*")
				refuse(c, "arc-zonal-shift:GetManagedResource", time.Hour)
			},
			want: []string{"fail cannot-read"}, mentions: "arc-zonal-shift:GetManagedResource",
		},
		"a queue, where the policies name none": {
			change: func(c *accounttest.Cluster) {
				c.PutQueue("spot-events")
				c.ReplaceInPolicy(c.ARN("sqs", c.RegionName, c.Queue), c.ARN("sns", c.RegionName, c.Queue))
				refuse(c, "sqs:GetQueueUrl", time.Hour).Denial = snapshot.Denial{Action: "sqs:GetQueueUrl", Resource: c.ARN("sqs", c.RegionName, "spot-events")}
			},
			want: []string{"fail interruption-broken"}, mentions: "spot-events",
		},
		"a role that no node has": {
			change: func(c *accounttest.Cluster) { refusePassing(c, time.Hour) },
			want:   []string{"fail cannot-pass-role"}, mentions: "gpu-node",
		},
		"a role that was refused just before another class's launch": {
			change: func(c *accounttest.Cluster) {
				refusePassing(c, 10*time.Minute)
				call(c, "ec2:RunInstances", time.Minute)
			},
			want: []string{"unknown cannot-pass-role"}, mentions: "gpu-node",
		},
		"a role that has not been asked for since": {change: func(c *accounttest.Cluster) {
			refusePassing(c, 10*time.Hour)
			call(c, "ec2:RunInstances", time.Minute)
		}},
		"a dry run that would have passed": {change: func(c *accounttest.Cluster) {
			refuse(c, "ec2:RunInstances", time.Hour)
			call(c, "ec2:RunInstances", time.Minute).ErrorCode = "Client.DryRunOperation"
		}},
		"a fleet that could not launch, whatever its dry run says": {
			change: func(c *accounttest.Cluster) {
				refuse(c, "ec2:CreateFleet", time.Hour).InFleet = true
				call(c, "ec2:CreateFleet", time.Minute).ErrorCode = "Client.DryRunOperation"
			},
			want: []string{unexplained},
		},
		"a class that is refused while another launches": {
			change: func(c *accounttest.Cluster) {
				refuse(c, "ec2:CreateFleet", 10*time.Minute).Subject = "gpu/training"
				call(c, "ec2:CreateFleet", time.Minute).Subject = "default/default"
			},
			want: []string{unexplained},
		},
		"a class that has since launched": {change: func(c *accounttest.Cluster) {
			refuse(c, "ec2:CreateFleet", 10*time.Minute).Subject = "gpu/training"
			call(c, "ec2:CreateFleet", time.Minute).Subject = "gpu/training"
		}},
		"a class that stopped asking hours ago": {change: func(c *accounttest.Cluster) {
			refuse(c, "ec2:CreateFleet", 5*time.Hour).Subject = "gpu/training"
			call(c, "ec2:CreateFleet", time.Minute).Subject = "default/default"
		}},
		"a fleet that since lacked only capacity": {change: func(c *accounttest.Cluster) {
			refuse(c, "ec2:CreateFleet", time.Hour)
			later := call(c, "ec2:CreateFleet", time.Minute)
			later.InFleet, later.ErrorCode = true, "InsufficientInstanceCapacity"
		}},
		"a spot launch without EC2's role for it": {
			change: func(c *accounttest.Cluster) {
				c.SpotRole = snapshot.Missing[struct{}]()
				event := refuse(c, "ec2:CreateFleet", time.Hour)
				event.ErrorCode, event.Denial.Action = "AuthFailure.ServiceLinkedRoleCreationNotPermitted", "iam:CreateServiceLinkedRole"
			},
			want: []string{"fail spot-role-missing"}, severity: report.High,
		},
		"a node that is gone": {change: func(c *accounttest.Cluster) { refuse(c, "ec2:TerminateInstances", time.Hour).Target = "i-0123" }},
		"a node that is left, though another was terminated": {
			change: func(c *accounttest.Cluster) {
				refuse(c, "ec2:TerminateInstances", time.Hour).Target = c.Nodes()[0].ID
				call(c, "ec2:TerminateInstances", time.Minute).Target = "i-0123"
			},
			want: []string{unexplained},
		},
		"another program with the role": {change: func(c *accounttest.Cluster) { refuse(c, "ec2:CreateFleet", time.Hour).UserAgent = "" }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newStaging()
			test.change(c)
			r := scan(t, offline(c))
			wantVerdicts(t, r, test.want...)
			if test.severity != "" && r.Findings[0].Severity != test.severity {
				t.Errorf("the severity is %s, want %s", r.Findings[0].Severity, test.severity)
			}
			if test.mentions != "" && !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return strings.Contains(f.Message, test.mentions) }) {
				t.Errorf("no finding mentions %q: %v", test.mentions, r.Findings)
			}
		})
	}
}

func TestRefusalUnderASharedRoleIsOneClusters(t *testing.T) {
	t.Parallel()
	c := newStaging()
	dev := c.AddCluster(c.RegionName, "dev").RemoveResources().RemoveController()
	dev.AddNode(accounttest.Day)
	dev.Associate(accounttest.ChartServiceAccount, c.Controller)
	refuse(c, "ec2:DescribeSubnets", 2*time.Minute).Cluster = dev.Name
	call(c, "ec2:DescribeSubnets", time.Minute).Cluster = c.Name

	for _, clusters := range [][]string{nil, {c.Name}, {dev.Name}} {
		o := offline(c)
		o.Clusters = clusters
		var got, want []string
		for _, finding := range scan(t, o).Findings {
			if finding.Rule == "unexplained-refusal" {
				got = append(got, finding.Cluster)
			}
		}
		if !slices.Contains(clusters, c.Name) {
			want = []string{dev.Name}
		}
		if !slices.Equal(got, want) {
			t.Errorf("a scan of %q has a refusal in %q, want %q", clusters, got, want)
		}
	}
}

func TestMoreRecentCallsThanAScanReadsAreNoPass(t *testing.T) {
	t.Parallel()
	o := offline(newStaging())
	o.Snapshot.Text = regexp.MustCompile(`(?s)"roleEvents":.*?"value":\s*\{`).ReplaceAll(o.Snapshot.Text, []byte(`$0"cutShort":true,`))
	r := scan(t, o)
	if wantVerdicts(t, r, "unknown unexplained-refusal"); r.ExitCode(report.Medium) != report.ExitIncomplete {
		t.Errorf("the exit code is %d", r.ExitCode(report.Medium))
	}
}

func TestPolicyThatCuresARefusalPasses(t *testing.T) {
	t.Parallel()
	c := newStaging()
	refusePassing(c, time.Hour)
	o := offline(c)
	o.AddedPolicies = []RoleFile{{Role: controller, File: File{Name: "pass.json", Text: []byte(accounttest.Document(
		`{"Effect":"Allow","Action":"iam:PassRole","Resource":"` + c.RoleARN("gpu-node") + `"}`))}}}
	wantVerdicts(t, scan(t, o))
}

func TestCloudTrailIsAGapUnlessItIsDenied(t *testing.T) {
	for kind, want := range map[awstest.Kind]int{awstest.Deny: report.ExitClean, awstest.ServerError: report.ExitIncomplete} {
		serve(t, newStaging()).Inject(awstest.Fault{Kind: kind, Action: "cloudtrail:*"})
		if r := scan(t, Options{}); r.ExitCode(report.Medium) != want {
			t.Errorf("with the fault %q the exit code is not %d; gaps: %v", kind, want, r.Gaps)
		}
	}
}

func TestClosedRegionIsAGapWhileTheBaselineKnowsOfACluster(t *testing.T) {
	c := newStaging()
	// Nothing of this cluster is left in IAM to point to its region.
	c.Regions[accounttest.West] = new(snapshot.Region)
	baseline := scan(t, offline(c))
	baseline.Clusters = append(baseline.Clusters, report.Cluster{Account: c.ID, Region: accounttest.West, Name: "western"})
	serve(t, c).Inject(awstest.Fault{Kind: awstest.DenyBySCP, Region: accounttest.West})

	for run := range 2 {
		r := scan(t, Options{})
		if !r.Complete {
			t.Fatalf("without a baseline there are gaps: %v", r.Gaps)
		}
		r.CompareBaseline(baseline)
		if r.Complete || len(r.Gaps) != 1 || r.Gaps[0].Cluster != "western" {
			t.Fatalf("in run %d the gaps are %v", run, r.Gaps)
		}
		baseline = r
	}
}
