package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/audit/iam"
	"github.com/karpaudit/karpaudit/audit/karpenter"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/report"
)

const terminateAction = "ec2:TerminateInstances"

type simulator = func(snapshot.Question) snapshot.Simulation

// inOrganization puts the account where it cannot read its SCPs.
func inOrganization(t *testing.T, c *accounttest.Cluster, answer simulator) *awstest.Server {
	t.Helper()
	c.Organization = snapshot.Have(snapshot.Membership{ID: "o-1", ManagementAccount: "999988887777"})
	server := serve(t, c)
	server.Inject(awstest.Fault{Kind: awstest.Deny, Action: "organizations:List*"})
	server.Simulator = answer
	return server
}

func scpDenyingIf(denies func(snapshot.Question) bool) simulator {
	return func(q snapshot.Question) snapshot.Simulation {
		return snapshot.Simulation{Allowed: !denies(q), AllowedByOrganization: !denies(q)}
	}
}

func scpDenying(action string) simulator {
	return scpDenyingIf(func(q snapshot.Question) bool { return q.Action == action })
}

func hasNote(r *report.Report, text string) bool {
	return slices.ContainsFunc(r.NotChecked, func(note report.Note) bool { return strings.Contains(note.Message, text) })
}

func withPools(count int) *accounttest.Cluster {
	c := newStaging()
	setNodes(c, count, func(i int, node *snapshot.Instance) {
		node.Tags[karpenter.NodePoolTag], node.Type = fmt.Sprint("pool-", i), fmt.Sprintf("m%d.large", i)
	})
	return c
}

func TestSimulatorStandsInForUnreadableSCPs(t *testing.T) {
	c := newStaging()
	setNodes(c, 400, func(int, *snapshot.Instance) {})
	inOrganization(t, c, scpDenying(terminateAction))
	live := scan(t, onlyStaging)
	wantVerdicts(t, live, "unknown cannot-terminate")
	if f := live.Findings[0]; len(f.Resources) != 400 || len(f.Fix.Statements) > 0 {
		t.Errorf("want all 400 nodes and no Allow, got %d and %v", len(f.Resources), f.Fix)
	}

	var saved bytes.Buffer
	if gaps, err := Collect(t.Context(), onlyStaging, &saved); err != nil || len(gaps) > 0 {
		t.Fatal(gaps, err)
	}
	fromFile := Options{Snapshot: &File{Text: saved.Bytes()}}
	again := scan(t, fromFile)
	if diff := cmp.Diff(live.Findings, again.Findings); diff != "" {
		t.Errorf("the snapshot gives other findings: %s", diff)
	}

	fromFile.Versions = map[string]string{"": "0.37"}
	if scan(t, fromFile).Complete {
		t.Error("requests that were never simulated left no gap")
	}
	fromFile.Versions, fromFile.SkipSCPs = nil, true
	skipping := scan(t, fromFile)
	wantVerdicts(t, skipping)
	if skipping.CompareBaseline(live); len(skipping.Resolved) > 0 {
		t.Error("skipping SCPs resolved a finding that one of them causes")
	}
}

func TestNetworkPerimeterFailsNothing(t *testing.T) {
	inOrganization(t, newStaging(), scpDenyingIf(func(q snapshot.Question) bool { return q.Context["aws:SourceVpc"] == nil }))
	if r := scan(t, onlyStaging); r.ExitCode(report.Low) != report.ExitIncomplete {
		t.Errorf("got %q", verdicts(r))
	}
	told := onlyStaging
	told.Context = map[string][]string{"aws:SourceVpc": {"vpc-1"}}
	wantVerdicts(t, scan(t, told))
}

func TestOnlyARefusalByAnSCPConfirmsASimulatedDenial(t *testing.T) {
	for layer, want := range map[iam.LayerKind]string{iam.SCP: "fail", "": "fail", iam.Identity: "unknown"} {
		c := newStaging()
		refused := c.AddCall(c.Controller, time.Minute)
		refused.Action, refused.ErrorCode = terminateAction, "Client.UnauthorizedOperation"
		refused.Denial = snapshot.Denial{Action: terminateAction, Layer: layer, Explicit: layer != ""}
		inOrganization(t, c, scpDenying(terminateAction))
		if got := verdicts(scan(t, onlyStaging)); !slices.Contains(got, want+" cannot-terminate") {
			t.Errorf("a refusal by %q: got %q", layer, got)
		}
		for _, name := range []string{c.Nodes()[0].ID, terminateAction} {
			e, err := Explain(t.Context(), onlyStaging, name)
			if err != nil || (e.Verdict == iam.Denied) != (want == "fail") {
				t.Errorf("a refusal by %q: the explanation of %s is %v, %v", layer, name, e, err)
			}
		}
	}
}

func TestSimulatorIsSentASampleOfManyPools(t *testing.T) {
	for pools, limit := range map[int]int{1: 25, 11: 40, 50: 40} {
		server := inOrganization(t, withPools(pools), scpDenying(""))
		r := scan(t, onlyStaging)
		wantVerdicts(t, r)
		if calls := len(server.Calls("iam:Simulate")); calls > limit || !r.Complete {
			t.Errorf("%d pools: %d calls, and the gaps %v", pools, calls, r.Gaps)
		}
		if !hasNote(r, "aws:SourceVpc") || (pools > 1 && !hasNote(r, "was sent a sample")) {
			t.Errorf("%d pools: the notes are %v", pools, r.NotChecked)
		}
	}
}

func TestSampleTriesTheLaunchOfEachPool(t *testing.T) {
	for _, pool := range []int{0, 5, 10} {
		inOrganization(t, withPools(11), scpDenyingIf(func(q snapshot.Question) bool {
			return q.Action == "ec2:RunInstances" && slices.Contains(q.Context["ec2:InstanceType"], fmt.Sprintf("m%d.large", pool))
		}))
		r := scan(t, onlyStaging)
		if wantVerdicts(t, r, "unknown cannot-launch"); !strings.Contains(r.Findings[0].Message, fmt.Sprintf("pool pool-%d:", pool)) {
			t.Errorf("pool %d: %s", pool, r.Findings[0].Message)
		}
	}
}

func TestThrottleDoesNotEndTheAsking(t *testing.T) {
	c := newStaging()
	server := inOrganization(t, c, scpDenying(""))
	server.Inject(awstest.Fault{Kind: awstest.Throttle, Action: "iam:Simulate*", Mentions: "ssm:GetParameter", Times: 1})
	r := scan(t, onlyStaging)
	if wantVerdicts(t, r); !r.Complete {
		t.Errorf("gaps: %v", r.Gaps)
	}
}

func TestNoWordOnSCPsIsNoPass(t *testing.T) {
	omitting := func(snapshot.Question) snapshot.Simulation {
		return snapshot.Simulation{Allowed: true, OrganizationOmitted: true}
	}
	for name, answer := range map[string]simulator{"refused": nil, "no detail": omitting} {
		inOrganization(t, newStaging(), answer)
		r := scan(t, onlyStaging)
		if r.ExitCode(report.Medium) != report.ExitIncomplete || r.Clusters[0].Checks["cannot-terminate"] != report.Unknown {
			t.Errorf("%s: exit %d, checks %v", name, r.ExitCode(report.Medium), r.Clusters[0].Checks)
		}
	}
}

func TestFixIsNotCheckedWhileAnotherLayerDenies(t *testing.T) {
	missingAllow := func(r *report.Report) report.Fix {
		return r.Findings[slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Evidence.Statements[0].Kind == iam.NoAllow })].Fix
	}
	c := newStaging()
	c.ReplaceInPolicy(terminateAction, "ec2:DeleteLaunchTemplate")
	inOrganization(t, c, scpDenying(terminateAction))
	r := scan(t, onlyStaging)
	wantVerdicts(t, r, "fail cannot-terminate", "unknown cannot-terminate")
	if fix := missingAllow(r); len(fix.Statements) == 0 || !strings.HasSuffix(fix.Summary, "the SCP may still deny the call.") {
		t.Errorf("under a simulated denial: %+v", fix)
	}

	c.Organization = snapshot.Missing[snapshot.Membership]()
	c.AddStatements(`{"Effect":"Deny","Action":"ec2:TerminateInstances","Resource":"*"}`)
	if fix := missingAllow(scan(t, offline(c))); len(fix.Statements) > 0 || !strings.Contains(fix.Summary, "would still deny the call") {
		t.Errorf("under a Deny: %+v", fix)
	}
}

func TestFormat1GetsNoGapForRequestsThatItDidNotSimulate(t *testing.T) {
	for _, allowed := range []bool{true, false} {
		s, err := snapshot.Read(readFile(t, "../testdata/formats/snapshot-1-demo.json").Text)
		if err != nil {
			t.Fatal(err)
		}
		s.Accounts[0].Organization = snapshot.Have(snapshot.Membership{ID: "o-1", ManagementAccount: "999988887777"})
		// No rule asks this question any more. If it was denied, any of the new ones may be.
		snapshot.Put(&s.Accounts[0].Simulations, "0123", snapshot.Have(snapshot.Simulation{AllowedByOrganization: allowed}))
		var saved bytes.Buffer
		if err := s.Write(&saved); err != nil {
			t.Fatal(err)
		}
		r := scan(t, Options{Snapshot: &File{Text: saved.Bytes()}})
		if !r.Complete || !hasNote(r, "did not simulate") || !slices.Contains(verdicts(r), "fail cannot-terminate") ||
			slices.Contains(verdicts(r), "unknown cannot-launch") == allowed {
			t.Errorf("allowed %t: got %q and the gaps %v", allowed, verdicts(r), r.Gaps)
		}
	}
}

func TestRefusalOfLaterTaggingConfirmsNothingOfALaunch(t *testing.T) {
	c := newStaging()
	refused := c.AddCall(c.Controller, time.Minute)
	refused.Action, refused.ErrorCode = "ec2:CreateTags", "Client.UnauthorizedOperation"
	inOrganization(t, c, scpDenying(refused.Action))
	wantVerdicts(t, scan(t, onlyStaging), "fail cannot-tag", "unknown cannot-launch", "unknown node-cannot-network")
}
