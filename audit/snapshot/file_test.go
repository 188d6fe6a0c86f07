package snapshot_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/karpaudit/karpaudit/audit/gap"
	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
)

// versionOne was written by the first release. Never change it: it stands for
// the snapshots that users have kept.
func versionOne(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("../../testdata/formats/snapshot-1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func mustRead(tb testing.TB, data []byte) *snapshot.Snapshot {
	tb.Helper()
	s, err := snapshot.Read(data)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func written(tb testing.TB, s *snapshot.Snapshot) []byte {
	tb.Helper()
	var out bytes.Buffer
	if err := s.Write(&out); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func TestFormatOneOpensThroughTheMigration(t *testing.T) {
	t.Parallel()
	const controller, node = "arn:aws:iam::123456789012:role/controller", "arn:aws:iam::123456789012:role/node"
	s := mustRead(t, []byte(versionOne(t)))
	account := s.Accounts[0]
	region := account.Regions["us-east-1"]
	eks, saved := region.EKS["prod"], region.Format1Clusters[0]
	for what, pair := range map[string][2]any{
		"format":       {snapshot.SchemaVersion, s.SchemaVersion},
		"policy":       {"controller", account.Policies[account.Roles[controller].Value.Attached.Value[0]].Value.Name},
		"unread role":  {snapshot.Unknown[snapshot.Role](), account.Roles[node]},
		"SCPs":         {"r-1", account.Organization.Value.SCPs.Value[0].Target},
		"role list":    {snapshot.Skipped, account.RoleList.State},
		"spot role":    {snapshot.Found, account.SpotRole.State},
		"EKS clusters": {snapshot.Have([]string{"prod"}), region.ClusterNames},
		"issuer":       {"oidc.eks.us-east-1.amazonaws.com/id/PROD", eks.ControlPlane.Value.Issuer},
		"association":  {controller, eks.Associations["kube-system:karpenter"].Value.Role},
		"access entry": {snapshot.Have("EC2_LINUX"), eks.AccessEntries[node]},
		"queue":        {true, region.Queues[saved.QueueName.Value].Rules.Value[0].Enabled},
		"controller":   {controller + " pod-identity", saved.Controller.Value.Role + " " + saved.Controller.Value.FoundBy},
		"node":         {"default", saved.Nodes.Value[0].Tags["karpenter.sh/nodepool"]},
		"states":       {[]snapshot.State{snapshot.Unread, snapshot.Absent}, []snapshot.State{saved.Images.State, saved.CNIRole.State}},
		"events": {[]snapshot.Event{
			{Role: controller, UserAgent: "karpenter.sh-1.8.0"},
			{Role: controller, Action: "ec2:TerminateInstances", At: time.Date(2026, 5, 4, 3, 0, 0, 0, time.UTC), ErrorCode: "Client.UnauthorizedOperation"},
		}, saved.Events},
		"gap": {gap.Gap{Kind: gap.Read, Account: account.ID, Operation: "iam:GetRole", Error: "AccessDenied", Denied: true}, s.Gaps[0]},
	} {
		if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
}

func TestWriteIsRepeatableAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]*snapshot.Snapshot{"current": withNodes(50), "migrated": mustRead(t, []byte(versionOne(t)))} {
		first := written(t, s)
		again := mustRead(t, first)
		if diff := cmp.Diff(s, again, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if !bytes.Equal(first, written(t, again)) {
			t.Errorf("%s: the same snapshot was written in two ways", name)
		}
	}
}

func TestEmptySnapshotOpens(t *testing.T) {
	t.Parallel()
	if s := mustRead(t, written(t, &snapshot.Snapshot{SchemaVersion: snapshot.SchemaVersion, TakenAt: time.Unix(1, 0)})); len(s.Accounts) != 0 {
		t.Errorf("got accounts %v", s.Accounts)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	t.Parallel()
	good := versionOne(t)
	with := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	current := string(written(t, withNodes(0)))
	inCurrent := func(old, replacement string) string { return strings.Replace(current, old, replacement, 1) }
	for name, test := range map[string]struct{ data, want string }{
		"empty":             {" \n", "is empty"},
		"text":              {"CRITICAL cannot-terminate", "not a snapshot"},
		"null":              {"null", "not a snapshot"},
		"a policy":          {`{"Version":"2012-10-17","Statement":[]}`, "not a snapshot"},
		"a report":          {`{"schemaVersion":1,"complete":true,"findings":[],"gaps":[]}`, "a report"},
		"a dated report":    {`{"schemaVersion":1,"takenAt":"2026-01-01T00:00:00Z","accounts":[],"findings":[]}`, "a report"},
		"cut short":         {good[:len(good)/2], "cut short"},
		"two in a row":      {good + good, "bad JSON at byte"},
		"newer":             {`{"schemaVersion":3,"accounts":{"a":1}}`, "upgrade karpaudit"},
		"a wrong type":      {with(`"name": "prod"`, `"name": 7`), "/accounts/0/clusters/0/name"},
		"an unknown state":  {with(`"state": "found"`, `"state": "fine"`), "/accounts/0/organization/state"},
		"a null account":    {with(`"accounts": [`, `"accounts": [null,`), "account 1 is null"},
		"a null cluster":    {with(`"clusters": [{`, `"clusters": [null, {`), "lacks its name"},
		"a node with no ID": {with(`"id": "i-01"`, `"id": null`), "lacks its ID"},
		"no time":           {with(`"takenAt"`, `"when"`), "lacks its time"},

		"format 2 cut short":           {current[:len(current)/2], "cut short"},
		"format 2 with a wrong type":   {inCurrent(`"ipFamily":"ipv4"`, `"ipFamily":4`), "/eksClusters/prod/controlPlane/value/ipFamily"},
		"format 2 with a null region":  {inCurrent(`"regions":{`, `"regions":{"eu-west-1":null,`), "is null"},
		"format 2 with a null cluster": {inCurrent(`"eksClusters":{`, `"eksClusters":{"dev":null,`), "is null"},
		"format 2 with a null node":    {inCurrent(`"value":[{"id":"i-`, `"value":[null,{"id":"i-`), "lacks its ID"},
	} {
		if _, err := snapshot.Read([]byte(test.data)); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", name, err, test.want)
		}
	}
}

// withNodes returns a snapshot with a look-up in each state.
func withNodes(count int) *snapshot.Snapshot {
	c := accounttest.New().AddCluster(accounttest.East, "prod")
	for range count {
		node := c.AddNode(time.Hour)
		for tag := range 6 {
			node.Tags[fmt.Sprint("example.com/tag-", tag)] = "a value"
		}
	}
	c.Organization = snapshot.WithoutSCPs(snapshot.Have(snapshot.Membership{ID: "o-1"}))
	c.SpotRole = snapshot.Missing[struct{}]()
	c.Deny("ec2:DescribeImages", "")
	c.Snapshot.Accounts[0] = c.Observed()
	return c.Snapshot
}

func BenchmarkRead(b *testing.B) {
	data := written(b, withNodes(10_000))
	for b.Loop() {
		mustRead(b, data)
	}
}

func BenchmarkWrite(b *testing.B) {
	s := withNodes(10_000)
	for b.Loop() {
		written(b, s)
	}
}
