package audit

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/karpaudit/karpaudit/internal/accounttest"
)

func TestAccountsJudgedAsTheyAreReadGiveTheReportOfTheirSnapshot(t *testing.T) {
	c := newStaging()
	broken := c.AddAccount("444455556666").AddCluster(accounttest.West, "prod")
	broken.ReplaceInPolicy("ec2:TerminateInstances", "ec2:StopInstances")
	empty := c.AddAccount("777788889999")
	serve(t, c)
	o := Options{Accounts: []string{c.ID, broken.ID, empty.ID}}
	var saved bytes.Buffer
	if _, err := Collect(t.Context(), o, &saved); err != nil {
		t.Fatal(err)
	}
	live, want := scan(t, o), scan(t, Options{Snapshot: &File{Text: saved.Bytes()}})
	if len(live.Clusters) != 2 || live.Summary.Failed == 0 {
		t.Errorf("%d clusters give %q", len(live.Clusters), verdicts(live))
	}
	if diff := cmp.Diff(want.Findings, live.Findings) + cmp.Diff(want.Clusters, live.Clusters); diff != "" {
		t.Errorf("(-snapshot +live):\n%s", diff)
	}
}
