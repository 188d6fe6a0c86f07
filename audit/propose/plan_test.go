package propose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/karpaudit/karpaudit/audit/snapshot"
	. "github.com/karpaudit/karpaudit/internal/tfplan/tfplantest" //nolint:revive // the tables read as plans without the prefix
)

func TestPlanAccount(t *testing.T) {
	const other = "210987654321"
	caller := `"prior_state": {"values": {"root_module": {"child_modules": [{"address": "module.m", "resources": [
		{"type": "aws_caller_identity", "name": "me", "values": {"account_id": "` + other + `"}}]}]}}}`
	assumed := `"configuration": {"provider_config": {"aws": {"expressions": {"assume_role": [
		{"role_arn": {"constant_value": "arn:aws:iam::` + other + `:role/ci"}}]}}}}`
	own := Unchanged("aws_iam_role.c", liveController)
	foreign := Unchanged("aws_vpc.v", Object{"arn": "arn:aws:ec2:eu-west-1:" + other + ":vpc/vpc-1"}).With("provider_config_key", "aws.other")

	for name, plan := range map[string]*Plan{
		"caller": mustParse(t, caller), "assumed role": mustParse(t, assumed), "resource": mustParse(t, "", foreign),
	} {
		t.Run("another account's "+name, func(t *testing.T) {
			_, err := plan.Apply(liveSnapshot())
			assertError(t, err, "plan is for account "+other, accountID)
		})
	}

	organization := liveSnapshot()
	organization.Accounts = append([]*snapshot.Account{{ID: other}}, organization.Accounts...)
	if id, err := mustParse(t, "", own).Account(organization); id != accountID {
		t.Errorf("Account = %q, %v; want %s", id, err, accountID)
	}
	for _, plan := range []*Plan{mustParse(t, ""), mustParse(t, "", own, foreign)} {
		_, err := plan.Account(organization)
		assertError(t, err, "--account")
	}

	shared := Unchanged("aws_ram_resource_share_accepter.s", Object{"arn": "arn:aws:ram:eu-west-1:" + other + ":resource-share/1"})
	inline := func(policies ...snapshot.Policy) func(*snapshot.Account, *outcome) {
		return func(a *snapshot.Account, _ *outcome) {
			edit(a, controller, func(r *snapshot.Role) { r.Inline.Value = policies })
		}
	}
	runScenarios(t, []scenario{{
		name: "a namesake under another provider is another role",
		entries: []Entry{own, foreign, Create("aws_iam_role_policy_attachment.a", Object{"role": "controller", "policy_arn": ssm}).
			With("provider_config_key", "aws.other")},
		notes: []string{nothingChanges},
	}, {
		name:    "a resource that another account shares does not move the rest there",
		entries: []Entry{shared, own, Create("aws_iam_role_policy.p", Object{"role": "controller", "name": "extra", "policy": "new"})},
		want:    inline(snapshot.Policy{Name: "extra", Document: "new"}),
	}, {
		name: "a removed resource of a module that spans accounts may be this account's",
		entries: []Entry{
			Unchanged("aws_iam_role.a", Object{"arn": "arn:aws:iam::" + other + ":role/a"}).With("provider_config_key", "aws.other"),
			own, Destroy("aws_iam_role_policy.p", Object{"role": "controller", "name": "extra"}),
		},
		want: inline(),
	}})

	elsewhere := Unchanged("aws_iam_role.c", Object{"arn": "arn:aws:iam::" + other + ":role/controller"})
	_, err := mustParse(t, "", Unchanged(shared.Address, Object{"arn": "arn:aws:ram:eu-west-1:" + accountID + ":resource-share/1"}), elsewhere).
		Apply(liveSnapshot())
	assertError(t, err, "plan is for account "+other)
}

func TestUnsupportedTypesAreInDoubt(t *testing.T) {
	runScenarios(t, []scenario{{
		name: "only those that change",
		entries: []Entry{
			Destroy("aws_cloudformation_stack.karpenter", Object{}), Create("awscc_iam_role_policy.karpenter", Object{}),
			Unchanged("aws_organizations_policy.p", Object{}), Create("aws_s3_bucket.b", Object{}),
		},
		notes: []string{"aws_cloudformation_stack.karpenter changes", "awscc_iam_role_policy.karpenter changes"},
	}})
}

func FuzzPlan(f *testing.F) {
	f.Add(JSON(f, "",
		Replace("module.m[0].aws_iam_role.n", liveNodeRole, newRole(Unknown)),
		Create("module.m[0].aws_iam_role_policy_attachment.a", Object{"role": Unknown, "policy_arn": ssm}).From("role", "aws_iam_role.n.id"),
		Create("aws_cloudwatch_event_target.t", Object{"arn": queueARN, "rule": Unknown}).From("rule", "module.m[0].out", "each.value"),
	))
	f.Fuzz(func(t *testing.T, data []byte) {
		plan, err := ParsePlan(data)
		if err != nil {
			return
		}
		live := liveSnapshot()
		if _, err := plan.Apply(live); err == nil {
			assertSame(t, "input", liveSnapshot(), live)
		}
	})
}

// BenchmarkPlan reads and applies a plan of 5,000 resources, a tenth of them IAM.
func BenchmarkPlan(b *testing.B) {
	bucket := Object{}
	for i := range 40 {
		bucket[fmt.Sprint("attribute_", i)] = strings.Repeat("x", 30)
	}
	var entries []Entry
	for i := range 5000 {
		e := Update(fmt.Sprintf("module.m%d.aws_s3_bucket.b[%d]", i/50, i), bucket, nil)
		if i%10 == 0 {
			e = Create(fmt.Sprintf("module.m%d.aws_iam_role.r[%d]", i/50, i), newRole(fmt.Sprint("role", i)))
		}
		entries = append(entries, e)
	}
	data, live := JSON(b, "", entries...), liveSnapshot()
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		plan, err := ParsePlan(data)
		if err == nil {
			_, err = plan.Apply(live)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
