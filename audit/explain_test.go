package audit

import (
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/report"
)

func explain(t *testing.T, o Options, name string) (e *report.Explanation, notes string) {
	t.Helper()
	e, err := Explain(t.Context(), o, name)
	if err != nil {
		t.Fatal(err)
	}
	return e, strings.Join(e.Notes, "\n")
}

func TestExplainTakesEveryNameOfANode(t *testing.T) {
	c := newStaging()
	node := c.Nodes()[0]
	claim := node.Tags["karpenter.sh/nodeclaim"]
	for _, name := range []string{
		node.ID, node.PrivateDNSName, node.ID + ".ec2.internal", "aws:///us-east-1a/" + node.ID,
		c.ARN("ec2", c.RegionName, "instance/"+node.ID), claim, "nodeclaim.karpenter.sh/" + claim,
	} {
		e, notes := explain(t, offline(c), name)
		if !strings.HasSuffix(e.Resource, node.ID) || e.Verdict != "allowed" || !strings.Contains(notes, "do-not-disrupt") {
			t.Errorf("%s: got %+v", name, e)
		}
	}
}

func TestExplainRefusesWhatItCannotTell(t *testing.T) {
	for name, want := range map[string]string{
		"ip-10-0-1-17.eu-west-1.compute.internal": "matches 3", "i-0123456789abcdef0": "is no Karpenter node", "ec2:CreateFleet": "--cluster",
	} {
		if _, err := Explain(t.Context(), Options{Snapshot: Demo()}, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestExplainLive(t *testing.T) {
	c := newStaging()
	id := c.Nodes()[0].ID
	serve(t, c).Protected = []string{id}
	if _, notes := explain(t, onlyStaging, id); !strings.Contains(notes, "Termination protection is on") {
		t.Errorf("a protected node: %s", notes)
	}
	if _, notes := explain(t, onlyStaging, "i-0123456789abcdef0"); !strings.Contains(notes, "already gone") {
		t.Errorf("a missing node: %s", notes)
	}
}

func TestExplainTracesATrustPolicy(t *testing.T) {
	c := newStaging()
	c.EditRole(c.Controller, func(role *snapshot.Role) {
		role.Trust = accounttest.Document(`{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":"sts:AssumeRole"}`)
	})
	e, _ := explain(t, offline(c), "cannot-assume-role")
	if e.Action != "sts:TagSession" || e.Verdict != "denied" || len(e.Layers) != 1 || e.Layers[0].Kind != "trust" {
		t.Errorf("got %+v", e)
	}
}
