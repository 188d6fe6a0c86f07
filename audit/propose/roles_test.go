package propose

import (
	"testing"

	"github.com/karpaudit/karpaudit/audit/install"
	"github.com/karpaudit/karpaudit/audit/snapshot"
)

func TestFindRole(t *testing.T) {
	const namesake = "arn:aws:iam::210987654321:role/node"
	live := liveSnapshot()
	live.Accounts = append(live.Accounts, &snapshot.Account{ID: "210987654321", Roles: map[string]snapshot.Lookup[snapshot.Role]{namesake: freshRole()}})

	for given, want := range map[string]string{
		"controller": controller, "Controller": controller, iamPrefix + "role/controller": controller, namesake: namesake,
	} {
		if account, arn, err := FindRole(live, given); arn != want || !account.Roles[arn].Found() {
			t.Errorf("FindRole(%q) = %q, %v; want %q", given, arn, err, want)
		}
	}
	_, _, err := FindRole(live, "node")
	assertError(t, err, nodeRole, namesake)
	_, _, err = FindRole(live, "contoller")
	assertError(t, err, "controller, node")
}

func TestProposedPolicies(t *testing.T) {
	const first, second = iamPrefix + "policy/proposed/new.json", iamPrefix + "policy/proposed/2/new.json"
	inline := snapshot.Policy{Name: "inline.json", Document: "inline", Inline: true}
	proposed := []snapshot.Policy{{Name: "a/new.json", Document: "a"}, {Name: "b/new.json", Document: "b"}, inline}
	tests := map[string]struct {
		propose func(*snapshot.Snapshot, string, []snapshot.Policy) (*snapshot.Snapshot, error)
		want    func(*snapshot.Role)
	}{
		"replace": {ReplacePolicies, func(r *snapshot.Role) {
			r.Attached.Value, r.Inline.Value = []string{first, second}, []snapshot.Policy{inline}
		}},
		"add": {AddPolicies, func(r *snapshot.Role) {
			r.Attached.Value, r.Inline.Value = append(r.Attached.Value, first, second), append(r.Inline.Value, inline)
		}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			live, want := liveSnapshot(), liveSnapshot()
			edit(want.Accounts[0], controller, tt.want)
			want.Accounts[0].Policies[first], want.Accounts[0].Policies[second] = snapshot.Have(proposed[0]), snapshot.Have(proposed[1])
			got, err := tt.propose(live, "controller", proposed)
			if err != nil {
				t.Fatal(err)
			}
			assertSame(t, "result", want, got)
			assertSame(t, "input", liveSnapshot(), live)
			if got.Accounts[0].Regions[region] != live.Accounts[0].Regions[region] {
				t.Error("the regions were copied")
			}
		})
	}
}

func TestAPolicyThatNamesAnotherQueueLeavesItUnknown(t *testing.T) {
	for name, live := range map[string]*snapshot.Snapshot{"format 2": liveSnapshot(), "format 1": asFormat1(liveSnapshot())} {
		t.Run(name, func(t *testing.T) {
			got, err := ReplacePolicies(live, "controller", []snapshot.Policy{{Name: "new.json", Document: controllerPolicy(queueARN + "-v2")}})
			if err != nil {
				t.Fatal(err)
			}
			queue := outcomeOf(resolve(got, &install.Change{Before: live.Accounts[0]})).Queue.Value
			assertSame(t, "queue", queueARN+"-v2", queue.ARN)
			assertSame(t, "its state", snapshot.Unread, queue.Attributes.State)
		})
	}
}

func TestAddingToUnreadPoliciesLeavesThemUnread(t *testing.T) {
	live := liveSnapshot()
	live.Accounts[0].Roles[controller] = snapshot.Unknown[snapshot.Role]()
	proposed := []snapshot.Policy{{Name: "new.json", Document: "new"}}
	got, err := AddPolicies(live, "controller", proposed)
	if err != nil {
		t.Fatal(err)
	}
	assertSame(t, "role", snapshot.Role{Attached: snapshot.Lookup[[]string]{Value: []string{iamPrefix + "policy/proposed/new.json"}}}, got.Accounts[0].Roles[controller].Value)
}
