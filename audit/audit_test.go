package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/report"
)

var onlyStaging = Options{Clusters: []string{"staging"}}

func TestDemo(t *testing.T) {
	r := scan(t, Options{Snapshot: Demo()})
	wantVerdicts(t, r, "fail can-terminate-others", "fail cannot-manage-instance-profile", "fail cannot-terminate", "fail node-cannot-network")
	if !r.Complete || slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Cluster == "staging" }) {
		t.Errorf("staging is not healthy, or the scan is incomplete: %v", r.Gaps)
	}
}

func TestConfirmReportsDisagreement(t *testing.T) {
	serve(t, newStaging()).Simulator = func(snapshot.Question) snapshot.Simulation { return snapshot.Simulation{Allowed: true} }
	r := scan(t, Options{Clusters: onlyStaging.Clusters, Confirm: true})
	var disputed []string
	for _, gap := range r.Gaps {
		disputed = append(disputed, gap.Operation)
	}
	if !slices.Contains(disputed, "confirm ec2:TerminateInstances") || slices.Contains(disputed, "confirm ec2:CreateFleet") {
		t.Errorf("want only what karpaudit denies disputed, got %v", disputed)
	}
}

func TestUnparsablePolicyIsAGap(t *testing.T) {
	c := newStaging()
	c.AddStatements(`{"Effect":"Deny","Action":"*","Resource":"*","Condition":{"StringEqual":{"a:b":"c"}}}`)
	r := scan(t, offline(c))
	if len(r.Gaps) != 1 || !strings.Contains(r.Gaps[0].Error, "StringEqual") || r.Clusters[0].Checks["cannot-terminate"] != report.Unknown {
		t.Errorf("gaps %v, checks %v", r.Gaps, r.Clusters[0].Checks)
	}
}

func TestNewerVersionIsJudgedAsTheNewest(t *testing.T) {
	o := offline(newStaging())
	o.Versions = map[string]string{"staging": "9.1"}
	r := scan(t, o)
	if got := r.Clusters[0].Version; got.Judged == "9.1" || r.Clusters[0].Checks["cannot-launch"] != report.Pass {
		t.Errorf("judged at %v", got)
	}
	wantVerdicts(t, r, "unknown later-version-needs")
}

func TestMisspeltClusterIsNoPass(t *testing.T) {
	o := offline(newStaging())
	o.Versions = map[string]string{"stagign": "1.14"}
	if r := scan(t, o); len(r.Gaps) != 1 || !strings.Contains(r.Gaps[0].Error, "stagign") {
		t.Errorf("gaps are %v", r.Gaps)
	}
}

func TestFindingKeepsItsID(t *testing.T) {
	id := func(nodes int, sid string) string {
		c := newStaging()
		c.ReplaceInPolicy(`"Sid":"Terminate","Effect":"Allow","Action":"ec2:TerminateInstances"`, `"Sid":"`+sid+`","Effect":"Allow","Action":"ec2:TerminateInstances"`)
		setNodes(c, nodes, func(i int, node *snapshot.Instance) { node.Tags["kubernetes.io/cluster/staging"] = sid[i:] })
		return scan(t, offline(c)).Findings[0].ID
	}
	if a, b := id(1, "One"), id(3, "Another"); a != b {
		t.Errorf("%s became %s", a, b)
	}
}

func TestPoliciesForOneRoleAddUp(t *testing.T) {
	c := newStaging()
	o := offline(c)
	o.Policies = []RoleFile{
		{controller, File{"a.json", []byte(c.Policy)}},
		{c.Controller, File{"b.json", []byte(accounttest.Document(`{"Effect":"Allow","Action":"iam:PassRole","Resource":"*"}`))}},
	}
	wantVerdicts(t, scan(t, o), "fail can-pass-any-role")
}

func TestPlanThatMovesTheControllerToAnUnreadRole(t *testing.T) {
	c := newStaging()
	spare := c.PutRole("spare", accounttest.PodIdentityTrust, accounttest.Allowing("s3:GetObject"))
	serve(t, c)
	association := `{"cluster_name":"staging","namespace":"kube-system","service_account":"karpenter","role_arn":"%s"}`
	plan := fmt.Sprintf(`{"format_version":"1.2","planned_values":{},"resource_changes":[{"address":"aws_eks_pod_identity_association.a",
		"mode":"managed","type":"aws_eks_pod_identity_association","name":"a",
		"change":{"actions":["update"],"before":`+association+`,"after":`+association+`}}]}`, c.Controller, spare)

	r := scan(t, Options{Clusters: onlyStaging.Clusters, Plan: &File{"plan.json", []byte(plan)}})
	if !slices.Contains(verdicts(r), "fail cannot-terminate") || r.ExitCode(report.Medium) != report.ExitFailed {
		t.Errorf("exit %d with %v", r.ExitCode(report.Medium), verdicts(r))
	}
}

func TestGivenContextWinsOverWhatTheNodesSuggest(t *testing.T) {
	c := newStaging()
	setNodes(c, 1, func(_ int, node *snapshot.Instance) { node.Metadata.Tokens = "required" })
	guard := accounttest.Document(`{"Effect":"Deny","Action":"ssm:*","Resource":"*","Condition":{"NumericLessThan":{"ec2:RoleDelivery":"2.0"}}}`)
	o := offline(c)
	o.AddedPolicies = []RoleFile{{"staging-node", File{"guard.json", []byte(guard)}}}
	wantVerdicts(t, scan(t, o))
	o.Context = map[string][]string{"ec2:RoleDelivery": {"1.0"}}
	wantVerdicts(t, scan(t, o), "fail node-lacks-ssm")
}

func TestMisspeltControllerRoleIsRefused(t *testing.T) {
	serve(t, newStaging())
	_, err := Scan(t.Context(), Options{ControllerRoles: map[string]string{"staging": "typo"}})
	if err == nil || !strings.Contains(err.Error(), `no role "typo"`) {
		t.Errorf("got %v", err)
	}
}
