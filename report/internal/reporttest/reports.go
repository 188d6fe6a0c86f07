// Package reporttest builds the reports that the tests of several packages share.
package reporttest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/karpaudit/karpaudit/internal/text"
	"github.com/karpaudit/karpaudit/report"
)

// Where the reports are.
const (
	Account = "111122223333"
	Region  = "us-east-1"
	Role    = "arn:aws:iam::111122223333:role/KarpenterController-prod"
)

// Time is when the reports were scanned.
var Time = time.Date(2027, 1, 2, 10, 30, 0, 0, time.UTC)

// Finding has no evidence or fix.
func Finding(rule string, severity report.Severity, status report.Status, cluster, message string) report.Finding {
	role := "arn:aws:iam::" + Account + ":role/KarpenterController-" + cluster
	return report.Finding{
		ID:   report.FindingID(rule, Account, Region, cluster, role, ""),
		Rule: rule, Severity: severity, Status: status,
		Account: Account, Region: Region, Cluster: cluster, Role: role, Message: message,
	}
}

// Instances returns n instance IDs.
func Instances(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("i-%017x", 0xa1b2c3d4e5f60000+uint64(i))
	}
	return ids
}

// CannotTerminate is the failure that karpaudit exists for.
func CannotTerminate(nodes int) report.Finding {
	f := Finding("cannot-terminate", report.Critical, report.Fail, "prod",
		fmt.Sprintf("Karpenter cannot terminate %d of its %[1]d nodes. They keep running, and billing.", nodes))
	f.Resources = Instances(nodes)
	f.Evidence = report.Evidence{
		Actions: []string{"ec2:TerminateInstances"},
		Statements: []report.Citation{{
			Kind: "no-allow", Layer: "identity", Policy: "karpenter-irsa", Statement: 7,
			Resource: f.Resources[0], Alike: nodes - 1,
			Tests: []report.Test{{
				Operator: "StringLike", Key: "ec2:ResourceTag/Name", Outcome: "fails",
				Wanted: []string{"*karpenter*", "*compute.internal"}, Found: []string{"ip-10-0-1-17.ec2.internal"},
			}},
		}},
		Hints:    []string{"Nodes in us-east-1 are named *.ec2.internal, not *.compute.internal."},
		Refusals: []report.Refusal{{Action: "ec2:TerminateInstances", At: Time.Add(-time.Hour), Code: "Client.UnauthorizedOperation"}},
	}
	f.Fix = report.Fix{
		Summary: "Allow on the tags that every node has from launch: kubernetes.io/cluster/prod=owned and karpenter.sh/nodepool.",
		Statements: []report.Statement{{
			Effect: "Allow", Action: []string{"ec2:TerminateInstances"}, Resource: []string{"arn:aws:ec2:us-east-1:111122223333:instance/*"},
			Condition: map[string]map[string][]string{
				"StringEquals": {"aws:ResourceTag/kubernetes.io/cluster/prod": {"owned"}},
				"StringLike":   {"aws:ResourceTag/karpenter.sh/nodepool": {"*"}},
			},
		}},
	}
	return f
}

var testRules = []report.Rule{
	{ID: "cannot-terminate", Title: "Karpenter cannot terminate its nodes", Severity: report.Critical,
		Description: "A node that cannot be\nterminated keeps running.", Remedy: "Allow ec2:TerminateInstances on the ownership tags.",
		Controls: []string{"CM-6", "OPS 4.2"}},
	{ID: "cannot-launch", Title: "Karpenter cannot launch nodes", Severity: report.Critical},
	{ID: "cannot-tag", Title: "Karpenter cannot tag its nodes", Severity: report.Medium},
	{ID: "can-pass-any-role", Title: "Karpenter can pass any role", Severity: report.High},
	{ID: "plan-may-detach-policy", Title: "The plan may detach a policy", Severity: report.Medium},
}

// Scan is a complete scan of the cluster prod, on which every rule passes but
// those of the given findings.
func Scan(findings ...report.Finding) *report.Report {
	r := &report.Report{
		ToolVersion: "1.0.0", ScannedAt: Time, Findings: findings,
		Scope: report.Scope{Accounts: []report.Account{{ID: Account, Name: "platform", Partition: "aws", Regions: []string{Region, "eu-west-1"}}}},
		Rules: append([]report.Rule(nil), testRules...),
	}
	AddCluster(r, "prod", 14, "pod-identity", report.Version{Judged: "1.7", Source: "tags"})
	r.Finish()
	return r
}

// AddCluster adds a cluster whose checks agree with the findings that r has.
func AddCluster(r *report.Report, name string, nodes int, foundBy string, version report.Version) {
	checks := map[string]report.Status{}
	for _, rule := range r.Rules {
		checks[rule.ID] = report.Pass
	}
	for _, f := range r.Findings {
		if f.Cluster == name && checks[f.Rule] != report.Fail {
			checks[f.Rule] = f.Status
		}
	}
	r.Clusters = append(r.Clusters, report.Cluster{
		Account: Account, Region: Region, Name: name, Instances: nodes, Version: version, Checks: checks,
		Controller: "arn:aws:iam::" + Account + ":role/KarpenterController-" + name, ControllerFoundBy: foundBy,
	})
}

// Mixed has something for every section but those of a comparison.
func Mixed(tb testing.TB) *report.Report {
	tb.Helper()
	denied := Finding("cannot-tag", report.Medium, report.Fail, "prod", "Karpenter cannot tag its nodes after launch.")
	denied.Evidence = report.Evidence{Actions: []string{"ec2:CreateTags"}, Statements: []report.Citation{
		{Kind: "no-allow", Layer: "boundary", Policy: "arn:aws:iam::111122223333:policy/platform-boundary"},
		{Kind: "deny", Layer: "scp", Target: "ou-ab12-cd34ef56", Policy: "require-team", Statement: 2, Sid: "TeamTag", Tests: []report.Test{
			{Operator: "Null", Key: "aws:RequestTag/team", Wanted: []string{"true"}, Outcome: "holds"},
			{Operator: "StringNotEquals", Key: "aws:RequestedRegion", Wanted: []string{"eu-west-1"}, Found: []string{Region}, Outcome: "holds"},
		}},
	}}
	denied.Fix.Summary = "Exempt the controller from statement 2 of the SCP require-team."
	broad := Finding("can-pass-any-role", report.High, report.Fail, "staging", "Karpenter can give an instance any role.")
	broad.Evidence.Statements = []report.Citation{{Kind: "grant", Layer: "identity", Policy: "karpenter", Statement: 3}}

	r := Scan(CannotTerminate(14), denied, broad)
	for _, rule := range testRules[:3] {
		f := Finding(rule.ID, rule.Severity, report.Unknown, "batch", "A policy of the controller could not be read.")
		f.Evidence.Statements = []report.Citation{{Kind: "unread", Layer: "identity", Policy: "karpenter-batch"}}
		r.Findings = append(r.Findings, f)
	}
	AddCluster(r, "staging", 3, "irsa", report.Version{Judged: "1.8.2", Source: "cloudtrail"})
	AddCluster(r, "batch", 120, "grants", report.Version{Judged: "1.0", Source: "assumed"})
	r.Gaps = []report.Gap{
		{Account: Account, Operation: "iam:GetPolicyVersion", Error: "AccessDenied: not authorized to read karpenter-batch", Denied: true},
		{Account: Account, Region: "ap-south-1", Operation: "ec2:DescribeInstances", Error: "timed out"},
		{Account: Account, Region: "ap-east-1", Operation: "ec2:DescribeInstances", Error: "timed out"},
	}
	for _, c := range r.Clusters {
		r.NotChecked = append(r.NotChecked, report.Note{Account: c.Account, Region: c.Region, Cluster: c.Name, Message: "The aws-auth ConfigMap, which AWS cannot show."})
	}
	Must(tb, r.Waive(report.Waivers{
		{Rule: "can-pass-any-role", Cluster: "staging", Reason: "Shared node roles, PLAT-412", Expires: "2027-03-31", Line: 2},
		{Rule: "cannot-tag", Reason: "SCP under review", Expires: "2026-12-01", Line: 6},
	}, Time))
	return r
}

// Planned is a plan that adds, widens, leaves and cures a finding.
func Planned() *report.Report {
	old := Finding("can-pass-any-role", report.High, report.Fail, "prod", "Karpenter can give an instance any role.")
	moved := Finding("plan-may-detach-policy", report.Medium, report.Fail, "prod", "The plan destroys and creates one attachment under two addresses.")
	moved.Fix = report.Fix{
		Summary: "Tell Terraform that it moved.",
		Snippet: "moved {\n  from = aws_iam_role_policy_attachment.node[0]\n  to   = aws_iam_role_policy_attachment.node[\"ssm\"]\n}\n",
	}
	r := Scan(CannotTerminate(14), old, moved)
	r.Scope.Proposed = true
	r.CompareLive(Scan(CannotTerminate(2), old, Finding("cannot-tag", report.Medium, report.Fail, "prod", "Karpenter cannot tag its nodes after launch.")))
	return r
}

// WithTextEverywhere has the given text everywhere that AWS or a rule can put one.
func WithTextEverywhere(content string) *report.Report {
	f := CannotTerminate(3)
	f.Cluster, f.Role, f.Message = content, "arn:aws:iam::111122223333:role/"+content, "Tagged "+content
	f.Resources = append(f.Resources, content)
	f.Evidence.Hints, f.Evidence.Actions = []string{content}, []string{content}
	f.Evidence.Refusals[0].Code = content
	f.Evidence.Statements[0] = report.Citation{
		Kind: "deny", Layer: "scp", Target: content, Policy: content, Statement: 1, Sid: content, Resource: content,
		Tests: []report.Test{{Operator: "StringEquals", Key: "aws:ResourceTag/" + content, Wanted: []string{content}, Found: []string{content}, Outcome: "holds"}},
	}
	f.Fix.Summary = content
	waived := f
	waived.ID, waived.Status, waived.Waiver = "0123456789abcdef", report.Waived, report.Exemption{Reason: content, Expires: "2027-03-31", Covers: report.Fail}

	r := Scan(f, waived)
	AddCluster(r, content, 100_000, "launch-template", report.Version{Judged: "1.7", Source: "tags"})
	r.Scope.Accounts[0].Name, r.Scope.Clusters = content, []string{content}
	r.Gaps = []report.Gap{{Account: Account, Operation: "ec2:DescribeInstances", Error: content}}
	r.NotChecked = []report.Note{{Account: Account, Region: Region, Cluster: content, Message: content}}
	r.Warnings = []string{content}
	r.Finish()
	return r
}

// ManyFindings has a cluster for every 30 findings, each of which differs.
func ManyFindings(findings int) *report.Report {
	r := Scan()
	for i := range findings {
		f := CannotTerminate(1)
		f.ID, f.Cluster = fmt.Sprintf("%016x", i), fmt.Sprintf("cluster-%d", i/30)
		f.Evidence.Statements[0].Sid = fmt.Sprint("Statement", i)
		r.Findings = append(r.Findings, f)
		if i%30 == 0 {
			AddCluster(r, f.Cluster, 30, "irsa", report.Version{Judged: "1.7", Source: "tags"})
		}
	}
	r.Finish()
	return r
}

// JSON is the report as --format json writes it.
func JSON(t Fataler, r *report.Report) string {
	var out strings.Builder
	if err := text.WriteJSON(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Saved is the report as the next run would read it.
func Saved(t Fataler, r *report.Report) *report.Report {
	read, err := report.Read([]byte(JSON(t, r)))
	if err != nil {
		t.Fatal(err)
	}
	return read
}
