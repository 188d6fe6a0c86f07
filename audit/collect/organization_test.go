package collect

import (
	"fmt"
	"slices"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	"github.com/karpaudit/karpaudit/internal/accounttest"
	"github.com/karpaudit/karpaudit/internal/awstest"
	"github.com/karpaudit/karpaudit/internal/lists"
)

const memberA, memberB = "222222222222", "333333333333"

// organizationAccounts returns the management account and two members, each with a cluster.
func organizationAccounts() []*accounttest.Account {
	management := accounttest.New()
	accounts := []*accounttest.Account{management, management.AddAccount(memberA), management.AddAccount(memberB)}
	full := snapshot.Policy{Name: "FullAWSAccess", Document: allowing("*")}
	for _, account := range accounts {
		account.AddCluster(east, "prod")
		account.Name = "account-" + account.ID
		scps := snapshot.Have([]snapshot.PolicyLevel{
			{Target: "r-1", Policies: []snapshot.Policy{full}},
			{Target: "ou-1", Policies: []snapshot.Policy{{Name: "EC2Only", Document: allowing("ec2:*")}}},
			{Target: account.ID, Policies: []snapshot.Policy{full}},
		})
		if account.ID == testAccount {
			scps = snapshot.Missing[[]snapshot.PolicyLevel]()
		}
		account.Organization = snapshot.Have(snapshot.Membership{
			ID: "o-1", ManagementAccount: testAccount, Path: "o-1/r-1/ou-1/",
			SCPs: scps, RCPs: snapshot.Missing[[]snapshot.PolicyLevel](), NoTagPolicies: account.ID != testAccount,
		})
	}
	return accounts
}

func TestOrganizationIsReadOnce(t *testing.T) {
	t.Parallel()
	accounts := organizationAccounts()
	server := serve(t, accounts[0])
	c := newTestCollector(t, server, Options{Org: true, AssumeRole: "audit/reader", ExternalID: "x-1"})
	s := collectWith(t, c)
	for _, account := range accounts {
		wantRead(t, account, s, c)
	}
	same(t, "policies read", 2, len(server.Calls("organizations:DescribePolicy")))
	same(t, "levels read", 4, len(server.Calls("organizations:ListPoliciesForTarget")))
	same(t, "roles assumed", []string{"arn:aws:iam::222222222222:role/audit/reader x-1", "arn:aws:iam::333333333333:role/audit/reader x-1"},
		slices.Sorted(slices.Values(lists.Map(server.Calls("sts:AssumeRole"), func(c awstest.Call) string { return c.Params.Get("RoleArn") + " " + c.Params.Get("ExternalId") }))))
}

func TestClosedAccountIsAGapAndASuspendedOneIsNot(t *testing.T) {
	t.Parallel()
	server := serve(t, organizationAccounts()[0], deny("sts:AssumeRole"))
	server.Suspended = []string{memberB}
	s := mustCollect(t, server, Options{Org: true})
	same(t, "gaps", []string{"sts:AssumeRole"}, gapsOf(s))
	same(t, "its account", memberA, s.Gaps[0].Account)
	same(t, "clusters", []int{1, 0}, lists.Map(s.Accounts, func(a *snapshot.Account) int { return len(resolve(s, a).Installs) }))
}

func TestOrgNeedsTheRightToListAccounts(t *testing.T) {
	t.Parallel()
	_, err := newTestCollector(t, serve(t, organizationAccounts()[0], deny("organizations:List*")), Options{Org: true}).Collect(t.Context(), newPlanner(), nil)
	wantError(t, err, "organizations:ListAccounts")
}

func TestMembersSpareALaterScanTheOrganization(t *testing.T) {
	t.Parallel()
	accounts := organizationAccounts()
	first, second := serve(t, accounts[0]), serve(t, accounts[0])
	members, err := newTestCollector(t, first, Options{Org: true}).Members(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	same(t, "roles assumed", 0, len(first.Calls("sts:AssumeRole")))
	c := newTestCollector(t, second, Options{Members: members[1:]})
	s := collectWith(t, c)
	same(t, "accounts", 2, len(s.Accounts))
	for _, account := range accounts[1:] {
		wantRead(t, account, s, c)
	}
	same(t, "calls", 0, len(second.Calls("organizations:")))
}

func TestNamedAccounts(t *testing.T) {
	t.Parallel()
	accounts := organizationAccounts()
	accounts[2].Organization = snapshot.Missing[snapshot.Membership]()
	s := mustCollect(t, serve(t, accounts[0]), Options{Accounts: []string{memberB, memberA, memberB}})
	same(t, "a member, then a stranger", []snapshot.Lookup[snapshot.Membership]{accounts[1].Organization, accounts[2].Organization},
		lists.Map(s.Accounts, func(a *snapshot.Account) snapshot.Lookup[snapshot.Membership] { return a.Organization }))
}

// newMember returns a cluster in an account that may not read its SCPs.
func newMember() *cluster {
	c := newProd()
	c.Organization = snapshot.Have(snapshot.Membership{ID: "o-1", ManagementAccount: memberA})
	return c
}

func TestSkipSCPs(t *testing.T) {
	t.Parallel()
	server := serve(t, newMember().Account)
	s := mustCollect(t, server, Options{SkipSCPs: true})
	same(t, "SCPs", snapshot.Skipped, s.Accounts[0].Organization.Value.SCPs.State)
	same(t, "scope", true, s.Scope.SkipsSCPs)
	same(t, "calls", 0, len(server.Calls("organizations:List")))
}

func questionsFor(prod *cluster) []snapshot.Question {
	context := map[string][]string{"aws:RequestedRegion": {east}, "aws:TagKeys": {"Name"}, "aws:RequestTag/a": {"true"}, "aws:SourceVpc": nil, "aws:ViaAWSService": {"false"}}
	role := prod.Controller
	return []snapshot.Question{
		{Role: role, Action: "ec2:TerminateInstances", Resource: "arn:aws:ec2:us-east-1:123456789012:instance/i-1", Context: context},
		{Role: role, Action: "ec2:CreateTags", Resource: "arn:aws:ec2:us-east-1:123456789012:instance/i-1", Context: context},
		{Role: role, Action: "ec2:DescribeImages", Resource: "*", Context: context},
	}
}

func TestSimulate(t *testing.T) {
	t.Parallel()
	prod := newMember()
	server := serve(t, prod.Account)
	server.Simulator = func(q snapshot.Question) snapshot.Simulation {
		allowed := q.Action != "ec2:TerminateInstances"
		return snapshot.Simulation{Allowed: allowed, AllowedByOrganization: allowed}
	}
	c := newTestCollector(t, server, Options{})
	s := collectWith(t, c)
	same(t, "SCPs are unread", true, s.Accounts[0].SCPsUnread())
	questions := questionsFor(prod)
	c.Simulate(t.Context(), s, s.Accounts[0], QuestionSet{Questions: questions})
	for _, q := range questions {
		same(t, q.Action, snapshot.Have(server.Simulator(q)), s.Accounts[0].Simulations[q.Key()])
	}
	same(t, "gaps", nil, s.Gaps)

	calls := server.Calls("iam:Simulate")
	same(t, "batches", 2, len(calls))
	sent := map[string]string{}
	for n := range 9 {
		entry := fmt.Sprintf("ContextEntries.member.%d.ContextKey", n+1)
		sent[calls[0].Params.Get(entry+"Name")] = calls[0].Params.Get(entry + "Type")
	}
	same(t, "keys", map[string]string{
		"aws:CurrentTime": "date", "aws:EpochTime": "numeric", "aws:TokenIssueTime": "date", "aws:RequestTag/a": "string",
		"aws:RequestedRegion": "string", "aws:TagKeys": "stringList", "aws:ViaAWSService": "boolean", "": "",
	}, sent)
}

func TestRefusedSimulatorIsAskedOnceAndMakesSCPsAGap(t *testing.T) {
	t.Parallel()
	prod := newMember()
	server := serve(t, prod.Account)
	c := newTestCollector(t, server, Options{})
	s := collectWith(t, c)
	c.Simulate(t.Context(), s, s.Accounts[0], QuestionSet{Questions: questionsFor(prod)})
	same(t, "calls", 1, len(server.Calls("iam:Simulate")))
	same(t, "gaps", []string{"iam:SimulatePrincipalPolicy", "organizations:ListParents", "organizations:ListRoots"}, gapsOf(s))
	unread := map[string]snapshot.Lookup[snapshot.Simulation]{}
	for _, q := range questionsFor(prod) {
		unread[q.Key()] = snapshot.Lookup[snapshot.Simulation]{}
	}
	same(t, "answers", unread, s.Accounts[0].Simulations)
}
