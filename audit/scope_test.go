package audit

import (
	"bytes"
	"strings"
	"testing"
)

func TestSnapshotOfSomeAccountsDoesNotPassForTheOrganization(t *testing.T) {
	c := newStaging()
	other := c.AddAccount("444455556666")
	serve(t, c)
	for _, accounts := range [][]string{nil, {c.ID, other.ID}} {
		var saved bytes.Buffer
		if _, err := Collect(t.Context(), Options{Accounts: accounts}, &saved); err != nil {
			t.Fatal(err)
		}
		_, err := Scan(t.Context(), Options{Org: true, Snapshot: &File{Text: saved.Bytes()}})
		if err == nil || !strings.Contains(err.Error(), "whole organization") {
			t.Errorf("a snapshot of %v gave %v", accounts, err)
		}
	}
}
